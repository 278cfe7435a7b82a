"""A made-up news day, and the command that plays it."""
