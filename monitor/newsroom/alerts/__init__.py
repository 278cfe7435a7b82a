"""Alerts: which proposals are worth one, what it says, and getting it delivered."""
