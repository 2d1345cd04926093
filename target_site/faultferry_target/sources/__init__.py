"""The source sites, and the models pulled from them."""
