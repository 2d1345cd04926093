"""Diagnosing recordings as they appear in a folder or on an MQTT broker."""
