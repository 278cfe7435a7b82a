"""From a stale headline to a proposal: candidates from BART and from rules, the guard, and the ranking."""
