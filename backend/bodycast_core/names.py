"""Names that come from the file system, as text that any file can hold."""


def as_text(name: str) -> str:
    """Put a question mark for each byte of a name that was in another encoding than UTF-8."""
    return name.encode(errors="replace").decode()
