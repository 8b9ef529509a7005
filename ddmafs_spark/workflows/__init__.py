"""The home of `in_process`, which programs import by that name."""
