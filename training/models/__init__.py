"""Fit the models that the monitor serves."""
