"""The inputs of "Updated Headline Generation". Loaded only for a model that reads them."""
