"""The errors that users meet. Each message is one line that names the cause."""


class HyperboardError(Exception):
    """Base of the errors that Hyperboard raises on purpose."""

    exit_status = 1


class InputError(HyperboardError, ValueError):
    """The material, position, option or file given cannot be used."""

    exit_status = 2


class FaultError(HyperboardError):
    """A result fails a check that only faulty hardware, or a bug, can make it fail."""


def quoted(text: str, limit: int = 90) -> str:
    """Quote a user's text for a message: on one line, and cut if it is long."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
