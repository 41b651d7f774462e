"""Showing a user's text in an error message."""


def quoted(text: str) -> str:
    """A user's text for a message: in backticks, on one line, and not too long."""
    return f"`{visible(text if len(text) <= 160 else text[:160] + '…')}`"


def visible(text: str) -> str:
    """The text with an escape in place of each character that cannot be printed."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
