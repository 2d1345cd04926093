"""The data owner's site: datasets, training, publishing and partners."""
