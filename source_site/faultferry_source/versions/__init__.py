"""Model versions: training, disclosure, signing and publishing."""
