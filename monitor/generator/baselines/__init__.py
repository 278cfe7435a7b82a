"""The generators beside BART: rules, the HMM and the pointer network."""
