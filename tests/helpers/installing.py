"""Installing the project outside the checkout."""

import sys

from tests.helpers.running import ROOT, execute

AWAY = {"PYTHONPATH": ""}  # the environment in which nothing of the checkout is seen


def built_wheel(folder):
    """Build the source archive, and from that the wheel."""
    execute([sys.executable, "-m", "build", "--outdir", folder, ROOT], env=AWAY)
    (wheel,) = folder.glob("*.whl")
    return wheel


def new_environment(folder):
    """Make an empty virtual environment, and return its folder of programs."""
    execute([sys.executable, "-m", "venv", "--without-pip", folder])
    return folder / "bin"


def install(programs, *words):
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    execute([*pip, "install", "--quiet", *words], env=AWAY, timeout=900)
