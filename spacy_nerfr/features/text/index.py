"""The earlier place of `support.index`."""

from spacy_nerfr.support.index import MIX, KeyIndex, gather

__all__ = ["MIX", "KeyIndex", "gather"]
