"""The methods that the two papers compare with. They need the source's recordings, so they are not private."""
