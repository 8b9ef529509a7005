"""The commands, each a short list of steps."""
