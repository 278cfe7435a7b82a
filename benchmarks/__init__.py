"""`make bench`: the generator beside its peers, the detector's stages, and the whole path through Kafka."""
