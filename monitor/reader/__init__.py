"""The model that says whether a headline is wrong, behind or fits. The detector and the generator both ask it."""
