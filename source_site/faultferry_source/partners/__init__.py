"""The partners that may pull models."""
