"""Selectors and clusterers: each fits a table from value to value."""
