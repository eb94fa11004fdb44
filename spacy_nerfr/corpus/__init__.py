"""Labelled files: readers, writers, tag schemes and data checks."""
