"""What a cluster offers and asks for, and the job file that says so."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.text import lines_of, plain
from hyperboard.runtime.units import parse_bytes, parse_count, parse_seconds

LEAST_SECONDS = 300  # Slurm's signal may come a minute early, and a job must get something done

# The settings that an option or a job file can give, and how each is read.
READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("partition", "account", "qos", "launcher"), str),
    "memory": parse_bytes,
    "time": parse_seconds,
    "ranks": parse_count,
}
_MODULE_VERBS = (
    *("load", "add", "try-load", "unload", "rm", "del", "swap", "switch", "purge", "reset"),
    *("restore", "reload", "refresh", "update", "use", "unuse", "list", "avail", "show"),
)
_SHORT = {"p": "partition", "A": "account", "q": "qos", "t": "time"}  # as sbatch has them


def _check_name(kind: str, name: str, first: str = r"\w") -> None:
    """sbatch reads its lines by rules of its own, and `module` evaluates what it prints. No
    quoting is safe in both, so names are limited to what needs none.
    """
    if not re.fullmatch(rf"{first}[\w.,/+:@-]*", name, re.ASCII):
        raise InputError(
            f"the {kind} {quoted(name)} may have only letters, digits and . , / + : @ - _"
        )


def module_commands(text: str) -> tuple[str, ...]:
    """Read a list of modules to load, or another of `module`'s commands, such as `purge`."""
    words = re.findall(r"[^\s,\"'\[\]]+", text)
    verb = next((word for word in words if not word.startswith("-")), "")
    is_list = verb not in _MODULE_VERBS or words[0] in ("load", "add")
    for word in words or [text]:
        _check_name("module", word, r"\w" if is_list else r"[\w/-]")
    if is_list:
        return tuple(f"load {name}" for name in words[verb in _MODULE_VERBS :])
    return (" ".join(words),)


@dataclass(frozen=True)
class Site:
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    modules: tuple[str, ...] = ()  # what follows `module` on each line, from `module_commands`
    launcher: str = "srun --kill-on-bad-exit=1"
    memory: int = 4 << 30  # bytes for each rank
    time: float = 86400  # seconds for each job
    ranks: int | None = None

    def __post_init__(self) -> None:
        for kind in ("partition", "account", "qos"):
            if (name := getattr(self, kind)) is not None:
                _check_name(kind, name)
        if self.time < LEAST_SECONDS:
            raise InputError(f"a job needs at least {LEAST_SECONDS // 60} minutes")
        self.launcher_words()

    def launcher_words(self) -> list[str]:
        try:
            return shlex.split(self.launcher)
        except ValueError as error:
            raise InputError(f"the launcher {quoted(self.launcher)}: {error}") from None


def read_job_file(path: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"modules": ()}
    for number, line in lines_of(path, comments=("//", ";")):
        # The head of a batch script will do as well, so #SBATCH does not start a comment.
        line = re.sub(r'(^"?|\s)#.*', "", plain(line).removeprefix("#SBATCH")).strip()
        if re.fullmatch(r"\[.*\]|---|", line):
            continue
        match = re.fullmatch(r"-{0,2}([A-Za-z]+)(?:\s*[=:]\s*|\s+)([^=:\s].*)", line)
        key, text = (_SHORT.get(match[1], match[1].lower()), match[2]) if match else ("", "")
        text = re.sub(r"^([\"'])([^\"']*)\1$", r"\2", text)
        try:
            if key in ("module", "modules"):
                settings["modules"] += module_commands(text)
            elif key not in READERS:
                raise InputError(f"{quoted(line)} does not set any of module, {', '.join(READERS)}")
            elif settings.setdefault(key, READERS[key](text)) != READERS[key](text):
                raise InputError(f"{key} is set twice")
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if settings == {"modules": ()}:
        raise InputError(f"{path} sets nothing")
    return settings
