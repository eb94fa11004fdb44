"""The tokenizer that is fitted to training data: `nerfr.tokenizer.v2` and `v3`."""
