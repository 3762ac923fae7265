"""Counts, sizes and durations, read and written the way that people and Slurm write them."""

import re
import sys

_NUMBER = r"([0-9]{1,15}(?:\.[0-9]*)?(?:e[-+]?[0-9]{1,2})?|\.[0-9]+)"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_WORDS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}


def parse_count(text: str) -> int:
    if not re.fullmatch("[0-9][0-9,_]{0,20}", text) or not int(digits := re.sub("[,_]", "", text)):
        raise ValueError(f"{text[:40]!r} is not a whole number above 0")
    return min(int(digits), sys.maxsize)  # as good as more, and every library takes it


def parse_bytes(text: str) -> int:
    """Read a size. `4GB` is decimal; `4GiB` and, as in Slurm, `4G` are binary."""
    match = re.fullmatch(rf"{_NUMBER} *(?:([kmgtp])(i?)(b?)|b?)", text.strip().lower())
    if not match:
        raise ValueError(f"{text[:40]!r} is not a size: write it like 500MB or 4G")
    number, prefix, binary, byte = match.groups()
    base = 1000 if byte and not binary else 1024
    return int(float(number) * base ** ("kmgtp".index(prefix) + 1 if prefix else 0))


def parse_seconds(text: str) -> float:
    """Read `90s`, `1h30m`, or Slurm's `MM:SS`, `HH:MM:SS` and `D-HH[:MM[:SS]]`.

    A bare number other than 0 is refused, because Slurm reads minutes where others read seconds.
    """
    compact = text.replace(" ", "").lower()
    if re.fullmatch(r"[0-9]{1,6}-[0-9]{1,2}(:[0-9]{1,2}){0,2}", compact):
        fields = map(int, re.split("[-:]", compact))
        return sum(n * unit for n, unit in zip(fields, (86400, 3600, 60, 1), strict=False))
    if re.fullmatch(r"[0-9]{1,6}(:[0-9]{1,2}){1,2}|0", compact):
        return sum(int(n) * 60.0**place for place, n in enumerate(reversed(compact.split(":"))))
    for word, unit in reversed(_WORDS.items()):
        compact = re.sub(f"{word}s?", unit, compact)
    part = rf"{_NUMBER}({'|'.join(_SECONDS)})"
    if len(compact) > 40 or not re.fullmatch(f"(?:{part})+", compact):
        raise ValueError(f"{text[:40]!r} is not a duration: write it like 90s, 30m, 12h or 1:30:00")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, compact))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def format_bytes(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} PB"


def format_seconds(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
