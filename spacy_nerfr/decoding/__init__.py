"""Models, constraints, searches and marginals."""
