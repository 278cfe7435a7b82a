"""Build pairs from revision histories, as in section 3 of "Updated Headline Generation"."""
