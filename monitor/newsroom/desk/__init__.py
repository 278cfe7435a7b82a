"""The editors' desk: open proposals, verdicts, and what can be learned from them."""
