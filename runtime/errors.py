"""The errors that users meet. Each message is one line that names the cause."""


class HyperboardError(Exception):
    """Base of the errors that Hyperboard raises on purpose."""

    exit_status = 1


class InputError(HyperboardError, ValueError):
    """The material, position, option or file given cannot be used."""

    exit_status = 2


class FaultError(HyperboardError):
    """A result fails a check that only faulty hardware, or a bug, can make it fail."""


class MissingTableError(HyperboardError, LookupError):
    """The folder does not hold the table. The message names the command that makes it."""

    exit_status = 2


class DamagedTableError(HyperboardError):
    """A table file fails a check. No value from the damaged part is ever returned."""

    exit_status = 2


class IncompleteTableError(DamagedTableError):
    """A table lacks a shard."""


class StorageError(HyperboardError):
    """The file system failed or is full. That says nothing against the files in it."""


class DamagedWorkError(StorageError):
    """A file in a work folder fails a check, or is gone. The argument is its path."""

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged"


def quoted(text: str, limit: int = 90) -> str:
    """Quote a user's text for a message: on one line, and cut if it is long."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
