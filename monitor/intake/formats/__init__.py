"""One reader for each newsroom format. Each yields articles as the monitor's own fields, not yet validated."""
