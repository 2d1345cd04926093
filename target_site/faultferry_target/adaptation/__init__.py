"""Adapting models to assets, one by one, in batches or as pools."""
