"""The operator's site: pulling models, adapting them to assets, and diagnosing."""
