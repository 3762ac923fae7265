"""What can go wrong with table files."""

from hyperboard.runtime.errors import HyperboardError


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
    """A file in a work folder fails a check, or is gone."""

    def __init__(self, path: object) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged"
