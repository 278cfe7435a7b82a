"""`make bench`: the models beside their peers, the detector beside the first release, and the service under load."""
