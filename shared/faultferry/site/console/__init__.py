"""What the two sites' web consoles share."""
