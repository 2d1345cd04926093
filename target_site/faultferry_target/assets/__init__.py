"""Assets, with their recordings and models."""
