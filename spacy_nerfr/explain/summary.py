"""A released import path."""

from spacy_nerfr.evaluation.explain.summary import explain_model

__all__ = ["explain_model"]
