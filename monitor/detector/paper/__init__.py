"""The features of the classifier in "Updated Headline Generation". Loaded only for a model that uses them."""
