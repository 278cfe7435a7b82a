"""Fine-tune BART, and fit the ranking of its candidates."""
