"""Errors whose text is written for the user."""


class BodycastError(Exception):
    """A failure that the user can act on. Interfaces show its text and no traceback."""


class CancelledError(BodycastError):
    """The user stopped the job."""


def explain(error: Exception) -> str:
    """What to tell the user of a job that failed, expectedly or not."""
    if isinstance(error, BodycastError):
        return str(error)
    return (
        f"The backend failed unexpectedly ({type(error).__name__}: {error!s:.500}). "
        "`bodycast doctor` tests the installation."
    )
