"""Score the product, and check an export against transformers."""
