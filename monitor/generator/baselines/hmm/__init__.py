"""The noisy-channel headline writer of Zajic, Dorr and Schwartz (2002), for stories that have no headline."""
