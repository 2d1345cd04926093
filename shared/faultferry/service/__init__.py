"""What both sites share, and the client that calls them."""
