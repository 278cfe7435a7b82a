"""Make labelled examples of the kinds that real revisions have too few of."""
