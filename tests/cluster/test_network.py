"""Ranks on two hosts, which are network namespaces that one virtual cable joins."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest

from tests.helpers.endings import digest_of, prepare, right_digest, solving
from tests.helpers.running import MPIEXEC, command, execute

NAME = "KRBvKR.5x5.dtm"
ADDRESSES = "192.0.2.1", "192.0.2.2"  # known only inside the namespaces
PREFIX = f"hyperboard-{os.getpid()}-"

pytestmark = pytest.mark.skipif(os.getuid() or not shutil.which("ip"), reason="needs root and ip")


def ip(text):
    return execute(["ip", *text.split()]).out


@pytest.fixture
def hosts():
    first, second = names = [PREFIX + address for address in ADDRESSES]
    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"link add name cable netns {first} type veth peer name cable netns {second}")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip(f"-n {name} address add {address}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        yield names


def test_one_digest_over_tcp(hosts, tmp_path):
    remote_shell = tmp_path / "rsh"
    remote_shell.write_text(f'#!/bin/sh\nhost=$1; shift; ip netns exec {PREFIX}$host sh -c "$*"\n')
    remote_shell.chmod(0o755)
    launcher = ["ip", "netns", "exec", hosts[0], MPIEXEC, "-iface", "cable", "-n", 3]
    launcher += ["-launcher", "rsh", "-launcher-exec", remote_shell, "-hosts", ",".join(ADDRESSES)]
    only_tcp = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "cable", "UCX_TLS": "tcp,self"}
    only_tcp["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"  # the two hosts share this machine's cores
    prepare(NAME, tmp_path)
    outcome = execute([*launcher, *command(*solving(NAME, tmp_path))], env=only_tcp)
    assert digest_of(outcome) == right_digest(NAME) and "on 3 ranks" in outcome.err
    (cable,) = json.loads(ip(f"-n {hosts[1]} -json -stats link show cable"))
    assert min(cable["stats64"][way]["bytes"] for way in ("rx", "tx")) > 1_000_000
