"""Corpora, training and evaluation. Nothing here runs in production."""
