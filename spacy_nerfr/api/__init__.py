"""What `import spacy_nerfr` gives, and the commands call."""
