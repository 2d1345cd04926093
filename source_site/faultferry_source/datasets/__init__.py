"""Datasets of labelled recordings."""
