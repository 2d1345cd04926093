"""The commands."""

COMMANDS: list[object] = []
