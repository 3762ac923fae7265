"""Checking the arguments of the Python interface, so that a wrong type is named where it enters."""

from collections.abc import Hashable
from reprlib import repr as shortened

from hyperboard.runtime.errors import InputError


def wrong_argument(name: str, wanted: str, value: object) -> InputError:
    shown = " ".join(shortened(value).split())
    return InputError(f"{name} must be {wanted}, not {shown}")


def check_texts(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise wrong_argument(name, "text", value)


def flag(name: str, value: object) -> bool | None:
    """Refuse such as "no", which Python takes for true."""
    if not isinstance(value, Hashable) or value not in (None, False, True):
        raise wrong_argument(name, "True or False", value)
    return None if value is None else bool(value)
