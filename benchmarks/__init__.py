"""`make bench`: the models beside their peers, the detector beside the last release, and the service under load."""
