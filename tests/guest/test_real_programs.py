# SPDX-License-Identifier: MIT
"""The built-in real programs compute in a protected guest what they compute on the host."""

import platform

import pytest

ARM, X86, ARM64 = "cortex-a7", "cascadelake", "cortex-a53-poe"
WITH_POOLS = [
    "lua-tenants --threads 2 --tenants 20 --requests 100",
    "sqlite-connections --threads 2 --connections 10 --transactions 50",
    "memcached-clients --threads 2 --clients 20 --requests 100",
    *(f"{name}-steps --steps 4" for name in ("bzip2", "hmmer", "libquantum", "sjeng", "x264")),
]
THREADED = [
    "debian-xz --size 300K",
    "debian-zstd --size 1M",
    "debian-pbzip2 --size 250K",
    "debian-x264 --frames 3",
    "debian-memcached --requests 50",
    "pigz --size 300K",
    "spidermonkey --workers 0 --rounds 1",
]
QUICK = {("lua-tenants", ARM), ("sqlite-connections", X86), ("debian-xz", ARM)}

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="native needs an x86 host")


def cases(commands, machines):
    return [
        pytest.param(
            command,
            machine,
            marks=[] if (name, machine) in QUICK else pytest.mark.full,
            id=f"{name}-{machine}",
        )
        for command in commands
        for name in command.split()[:1]
        for machine in machines
    ]


@pytest.fixture
def on_host(run):
    def output(command, **options):
        native = {"backend": "native", "policy": "none", "cores": 1, "host_runs": 1}
        found = run(command, machine=X86, **native, **options).stdout
        assert "checksum" in found
        return found

    return output


@pytest.mark.parametrize(("command", "machine"), cases(WITH_POOLS, [ARM, X86, ARM64]))
def test_pools_change_no_result(run, on_host, command, machine):
    record = run(command, machine=machine, policy="eager", seed=2)
    assert record.stdout == on_host(command, seed=2)
    assert record.regions["program"].retags >= 8


@pytest.mark.parametrize(("command", "machine"), cases(THREADED, [ARM, X86]))
def test_views_change_no_result(run, on_host, command, machine):
    record = run(command, machine=machine, thread_views="on", share="main,heaps")
    assert (record.stdout, record.private) == (on_host(command), ["stacks"])


@pytest.mark.full
@pytest.mark.parametrize("machine", [ARM, X86])
def test_spidermonkeys_workers_run_in_views(run, on_host, machine):
    command = "spidermonkey --rounds 1"
    record = run(command, machine=machine, thread_views="on", share="main,heaps,stacks")
    assert record.stdout == on_host(command)
    assert record.regions["scripts"].view_switches > 4


@pytest.mark.full
@pytest.mark.parametrize("command", WITH_POOLS[:3], ids=lambda command: command.split()[0])
@pytest.mark.parametrize("machine", [X86, ARM64])
def test_keys_in_user_mode_change_no_result(run, on_host, command, machine):
    assert run(command, machine=machine, mechanism="pkeys").stdout == on_host(command)


def test_another_seed_gives_another_result(on_host):
    assert on_host(WITH_POOLS[0], seed=2) != on_host(WITH_POOLS[0], seed=3)
