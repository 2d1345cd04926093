"""Recordings: reading them, matching them to a model, and cutting them into windows."""
