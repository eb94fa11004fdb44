"""Compares features, reductions and learners, and reports on them."""
