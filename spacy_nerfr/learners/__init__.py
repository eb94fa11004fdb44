"""Learners: each turns integer features into a model."""
