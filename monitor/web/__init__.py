"""The HTTP side: the API, the desk's page, metrics and health."""
