"""Fit the models that judge a headline: the gate, the reader and the score that joins them."""
