"""Named entity recognition with feature reduction, for spaCy."""
