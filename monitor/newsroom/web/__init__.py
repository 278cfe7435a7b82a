"""The desk's pages and routes, and who may use them."""
