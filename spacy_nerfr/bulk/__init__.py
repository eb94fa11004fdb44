"""Tagging files and streams of any length, on one core or many."""
