"""The one error that reaches users as a message instead of a traceback."""


class InputError(Exception):
    """Something the user gave cannot be used. The text names the cause and the remedy."""
