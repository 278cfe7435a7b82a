"""Score models, and reproduce the papers' tables and figures."""
