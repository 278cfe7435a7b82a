"""Reproduce the two papers: their own models, tables, ratings and figures."""
