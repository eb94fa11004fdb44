"""Tokenizer rules, sentence rules, normalisation and language data."""
