"""Errors whose text is written for the user."""


class BodycastError(Exception):
    """A failure that the user can act on. Interfaces show its text and no traceback."""


class CancelledError(BodycastError):
    """The user stopped the job."""
