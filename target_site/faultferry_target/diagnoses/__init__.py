"""Diagnosing recordings, and each asset's history."""
