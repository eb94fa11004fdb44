"""A released import path."""

from spacy_nerfr.evaluation.explain.decisions import explain_text

__all__ = ["explain_text"]
