"""Keep each article's state, and decide what each new revision means for its headline."""
