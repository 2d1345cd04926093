"""How an asset's severity and indicators change over its life."""
