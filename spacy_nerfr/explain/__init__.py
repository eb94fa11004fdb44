"""Released import paths. The code is in `evaluation.explain`."""
