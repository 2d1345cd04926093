"""Notifiers, and the delivery of alarms to them."""
