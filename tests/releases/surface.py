"""The commands, flags, JSON keys and signatures of the installed release, as users see them.

`python -m tests.releases.surface` prints them. Each release's are kept beside its other fixtures.
"""

import inspect
import json
import re
import tempfile
from contextlib import chdir
from pathlib import Path

import hyperboard
from tests.helpers.running import call

STUDIES = """
[Result "1-0"]
[FEN "6k1/8/6K1/6P1/8/8/8/8 w - - 0 1"]

1. Kf5 Kg7 1-0

[Result "1-0"]
[FEN "4k3/8/8/4K3/4P3/8/8/8 w - - 0 1"]

1. Ke6 1-0

[Result "1-0"]
[FEN "8/8/8/8/8/4k3/4P3/4K3 w - - 0 1"]

1. Kd1 1-0

[Result "1-0"]
[FEN "8/8/8/4k3/8/8/8/KRR5 w - - 0 1"]

1. Rb4 1-0

[Result "1-0"]
[FEN "8/8/8/4k3/8/8/8/KR6 w - - 0 1"]

1. Qh8 1-0
"""
FAIRY = "2k1/4/4/KX2_w"
# In this order, in one folder.
COMMANDS = [
    "solve KPvK",
    "solve KPvK --metric dtz50",
    "solve KXvK --piece X=BN --board 4x4",
    f"probe 6k1/8/6K1/6P1/8/8/8/8_w {FAIRY} nonsense",
    f"line {FAIRY}",
    "cook studies.pgn",
    "report KQvK",
    "stats KPvK --row",
    "maximals KQvK",
    "zugzwangs KPvK",
    "mine KPvK --only-move --limit 1",
    "mine KQvK --total",
    "verify KQvK --sample 10",
    "manifest",
    "crosscheck KRvK --board 3x3",
    "dry-run KQvKR --memory 1MB",
    "submit KQvKR",
    "status KQvKR",
    "selftest",
    "layouts",
]


def flags():
    """Return each command's options, each with the choices that its help lists."""
    found = {}
    for name in re.findall(r"(?m)^    ([a-z-]+)", call("--help").out):
        usage = call(name, "--help").out.partition("\n\n")[0]
        options = re.findall(r"(--[a-z-]+)(?:\s+\{([^}]*)\}|\s+(\w+(?:\|\w+)+))?", usage)
        found[name] = sorted(
            f"{option} {choice}".strip()
            for option, *choices in options
            for choice in re.split("[,|]", "".join(choices))
        )
    return found


def _key_paths(item, path=""):
    if isinstance(item, list):
        return {found for one in item for found in _key_paths(one, path)}
    if not isinstance(item, dict):
        return set()
    named = {f"{path}{key}": value for key, value in item.items() if not key.isdigit()}
    return {*named, *(one for key, value in named.items() for one in _key_paths(value, key + "."))}


def json_keys():
    """Run the commands in the current folder, and return the keys that each prints."""
    Path("studies.pgn").write_text(STUDIES)
    return {
        line: sorted(_key_paths(call(*line.split(), "--json", status=None).rows))
        for line in COMMANDS
    }


def _parameters(function):
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def signatures():
    """Return each public name's parameters, as name, kind and default, or else its bases."""
    found = {}
    for name in hyperboard.__all__:
        item = getattr(hyperboard, name)
        if inspect.isclass(item) and issubclass(item, Exception):
            found[name] = {"bases": [base.__name__ for base in item.__mro__]}
            continue
        found[name] = {"parameters": _parameters(item)} if callable(item) else {}
        for member, value in vars(item).items() if inspect.isclass(item) else ():
            if not member.startswith("_") or member in ("__enter__", "__exit__"):
                is_method = inspect.isfunction(value)
                found[f"{name}.{member}"] = {"parameters": _parameters(value)} if is_method else {}
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        surface = {"flags": flags(), "json_keys": json_keys(), "signatures": signatures()}
    print(json.dumps(surface, indent=1))
