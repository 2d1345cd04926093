"""Comparing methods on transfer tasks between labelled domains, and the figures that show the results."""
