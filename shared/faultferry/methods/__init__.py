"""Source training and source-free adaptation."""
