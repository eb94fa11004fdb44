"""Looking at what a model does: its errors, its reasons, and how far to trust its score."""
