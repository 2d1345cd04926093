"""Starting, serving and backing up a site."""
