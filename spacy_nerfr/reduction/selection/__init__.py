"""Keeps the values that score best."""
