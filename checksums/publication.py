"""Making files appear whole or not at all, on local and shared file systems."""

import errno
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hyperboard.checksums.digest import canonical_json
from hyperboard.checksums.errors import StorageError

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


def new_token() -> str:
    return secrets.token_hex(8)


@contextmanager
def storing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a one-line error."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error).splitlines()[0]
        raise StorageError(f"cannot write {path}: {cause}") from error


def sync(path: Path) -> None:
    """Force a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(os, "posix_fadvise"):  # so that reading it back reads the disk
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError as error:
        if not (error.errno == errno.EINVAL and path.is_dir()):  # some cannot sync folders
            raise
    finally:
        os.close(descriptor)


def publish(draft: Path, path: Path) -> bool:
    """Give a finished, synced file its public name. Return False if that name is taken."""
    try:
        os.link(draft, path)
    except OSError as error:
        if path.exists():
            if not path.samefile(draft):  # NFS may report a failure after succeeding
                return False
        elif error.errno in _NO_HARD_LINKS:
            os.rename(draft, path)
        else:
            raise
    sync(path.parent)
    return True


def write_sealed(path: Path, item: Any) -> None:
    """Write JSON and its checksum, atomically."""
    text = canonical_json(item).encode()
    draft = path.with_suffix(f".{new_token()}.tmp")
    with storing(path):
        draft.write_bytes(text + b"\n" + hashlib.sha256(text).hexdigest().encode() + b"\n")
        sync(draft)
        os.replace(draft, path)
        sync(path.parent)


def read_sealed(path: Path) -> Any:
    """Return what `write_sealed` wrote, or None if the file is missing or damaged."""
    try:
        text, _, checksum = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return (
        json.loads(text) if checksum == hashlib.sha256(text).hexdigest().encode() + b"\n" else None
    )
