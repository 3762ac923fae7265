"""Installed outside the checkout, the project does its main job."""

import os
import sysconfig

import pytest

from tests.helpers.endings import digest_of, right_digest, solving
from tests.helpers.installing import AWAY, built_wheel, install, new_environment
from tests.helpers.running import ROOT, execute

NAME = "KRBvKR.5x5.dtm"


def sources(package):
    """List the files that a package must have. In the checkout its folders are links."""
    return {
        os.path.relpath(os.path.join(folder, name), package)
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if "__pycache__" not in folder
    }


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_solves_and_reads_a_table(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    programs = new_environment(tmp_path / "venv")
    wanted = built_wheel(tmp_path) if source == "wheel" else f"git+file://{ROOT}"
    install(programs, "--no-deps", wanted, "mpich")
    # The libraries are borrowed, to save time. The tests in `cluster/` install them afresh.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if source == "wheel":
        assert sources(packages / "hyperboard") == sources(ROOT / "hyperboard")

    def hyperboard(*words, launcher=()):
        return execute([*launcher, programs / "hyperboard", *words], env=AWAY)

    backend = "numba" if source == "wheel" else "numpy"  # compiling once is enough
    words = solving(NAME, "tables", "--backend", backend)
    assert digest_of(hyperboard(*words, launcher=[programs / "mpiexec", "-n", 2])) == right_digest(
        NAME
    )
    assert hyperboard("probe", "k4/5/1K3/5/4R w", "--json").rows[0]["plies"] == 1
    assert "known" in hyperboard("verify").out
