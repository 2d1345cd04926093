"""A site's state: its database, its files and the rules that guard them."""
