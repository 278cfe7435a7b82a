"""The embedded runtime: the core in one process, over SQLite."""
