"""What can go wrong."""


class UserError(ValueError):
    """A mistake in the input or the settings. The message names the cause and the cure."""
