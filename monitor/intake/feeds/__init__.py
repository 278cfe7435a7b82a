"""Poll feeds, and keep watching their stories."""
