"""The live loop of `nerfr label`: its pile, answers and learner, its page and Label Studio."""
