# SPDX-License-Identifier: MIT
"""--slurm, against a real Slurm of one node that the test starts."""

import getpass
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import pinfold
from pinfold.spec.experiment import load_experiment
from pinfold.sweep.run import sweep
from pinfold.sweep.slurm import Slurm

# It claims room for two jobs whatever the host has, and schedules them at once.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=short Nodes=node Default=YES State=UP
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.split()


@pytest.fixture
def slurm(monkeypatch, wait_until):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    if not shutil.which("slurmctld"):
        pytest.skip("needs Debian's slurm-wlm and munge")

    with ExitStack() as stack:
        # A socket's path must be short.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        values = {"host": host, "user": getpass.getuser(), "ports": free_ports(), "home": home}
        (home / "slurm.conf").write_text(CONFIGURATION.format(**values))
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        # Debian 13's Slurm would need cgroups, which a container may lack. Debian 12's does not
        # know this setting.
        if ask("sinfo", "--version")[-1] >= "24":
            (home / "cgroup.conf").write_text("CgroupPlugin=disabled\n")

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, cwd=home))
            stack.callback(daemon.terminate)

        subprocess.run(["mungekey", "--create", f"--keyfile={home}/key"], check=True)
        files = [f"--{name}-file={home}/{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == ["idle"])
        yield
        ask("scancel", "--me")
        wait_until(lambda: not ask("squeue", "--noheader"))


@pytest.mark.full
def test_only_a_cancelled_job_reruns_and_the_table_is_the_local_one(
    slurm, cli, program, runs, wait_until, tmp_path
):
    program(f'puts("{secrets.token_hex(8)}"); shred_enter(0); spool_alloc(1); shred_exit();')
    policies = ["none", "eager", "lazy"]
    (tmp_path / "e.toml").write_text(f'workload = "program.c"\ncores = 1\naxes.policy = {policies}')
    folder = tmp_path / "on the cluster"
    command = ["sweep", "e.toml", "-o", folder.name, "--slurm"]

    refused = cli(*command, "--sbatch", "partition=long")
    assert (refused.returncode, "nvalid partition" in refused.stderr) == (2, True)

    # Held, so that the second can be cancelled while it runs, however quick a point is.
    held = [sys.executable, "-m", "pinfold", *command, "--sbatch", "begin=now+1hour"]
    with subprocess.Popen(held, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        try:
            array = wait_until(lambda: ask("squeue", "--noheader", "--format=%F"))[0]
            assert f"scancel {array}" in cli(*command).stderr
            ask("scontrol", "update", f"job={array}_1", "starttime=now")
            wait_until(lambda: ask("squeue", "--noheader", "--states=running"))
            ask("scancel", f"{array}_1")
            ask("scontrol", "update", f"job={array}_[0,2]", "starttime=now")
            said = first.communicate(timeout=300)[1]
        finally:
            first.terminate()
    assert first.returncode == 3
    assert f"policy=eager: error: the Slurm job {array}_1 ended early (cancelled" in said
    assert list(pinfold.load(folder).verdict) == ["pass", "error", "pass"]

    before = runs(folder)
    again = cli(*command)
    assert (again.returncode, "Submitted 1 job" in again.stderr) == (0, True)
    assert [name for name, host in runs(folder).items() if host != before[name]] == ["policy=eager"]

    assert cli("sweep", "e.toml", "-o", "here", "--fresh").returncode == 0
    assert (folder / "results.csv").read_bytes() == (tmp_path / "here/results.csv").read_bytes()


@pytest.mark.full
def test_the_manuals_command(slurm, cli, tmp_path):
    page = (Path(__file__).parents[2] / "docs/guide/sweeps.md").read_text()
    command = re.findall(r"(?m)^pinfold (sweep .*--slurm.*)", page)[0].split()
    assert "Submitted 60 job" in cli(*command, "--fresh").stderr
    here = pinfold.run_sweep("quickstart", tmp_path / "here", fresh=True)
    assert pinfold.load(tmp_path / "quickstart-results").equals(here)


@pytest.mark.full
def test_points_share_jobs_when_an_array_cannot_hold_them(slurm, monkeypatch, tmp_path):
    monkeypatch.setattr("pinfold.sweep.slurm.MAX_JOBS", 2)
    (tmp_path / "e.toml").write_text('workload = "empty"\ncores = 1\naxes.seed = [1, 2, 3]')
    runner = Slurm.parse(["time=5", "mem=1G"], tmp_path / "out")
    results = sweep(
        load_experiment(tmp_path / "e.toml"), runner.folder, 2, fresh=True, runner=runner
    )

    assert [record.verdict for _, record in results] == ["pass"] * 3
    assert len(list(tmp_path.glob("out/slurm/*.out"))) == 2
