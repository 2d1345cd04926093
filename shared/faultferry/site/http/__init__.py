"""The REST application that both sites are built on."""
