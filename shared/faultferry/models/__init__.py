"""Networks, the model that wraps one, and its file."""
