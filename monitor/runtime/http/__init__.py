"""The HTTP server of a process: the routes that take articles, metrics and health."""
