"""The limits of control groups, on mock folders."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from fastfair._base import cgroups
from fastfair._base.runtime import require_memory, thread_count

GB = 10**9
UNLIMITED = 2**63 - 4096  # as version 1 writes it


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lays out a machine of 64 cores and 100 GB, given its groups, mounts and their files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)

    def lay_out(groups, mounts, files):
        lines = [
            f"1 0 0:1 {root} {tmp_path / point} rw shared:9 - {kind} cgroup {options}"
            for root, point, kind, options in mounts
        ]
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


def assert_limits(cores, gigabytes):
    assert thread_count(None) == cores
    require_memory(gigabytes * GB, "a job", "")
    with pytest.raises(ValueError, match=f" {gigabytes}.0 GB is available"):
        require_memory(gigabytes * GB + 1, "a job", "")


def test_version_2_takes_the_tightest_of_nested_limits(machine):
    files = {
        "fs/pod/cpu.max": "250000 100000",
        "fs/pod/memory.max": 8 * GB,
        "fs/pod/memory.current": 7 * GB,
        "fs/pod/memory.stat": f"anon {5 * GB}\nactive_file {GB}\ninactive_file {GB}",
        "fs/pod/job/cpu.max": "800000 100000",
        "fs/pod/job/memory.max": 6 * GB,
        "fs/pod/job/step/cpu.max": "max 100000",
        "fs/pod/job/step/memory.max": "max",
        "fs/other/memory.max": GB,
    }
    machine("0::/pod/job/step", [("/", "fs", "cgroup2", "rw")], files)
    assert_limits(cores=3, gigabytes=3)


@pytest.mark.parametrize(("root", "top"), [("/", "docker/abc"), ("/docker/abc", ".")])
def test_version_1_is_found_from_the_host_and_from_inside_a_container(machine, root, top):
    files = {
        f"cpu/{top}/cpu.cfs_quota_us": -1,
        f"cpu/{top}/cpu.cfs_period_us": 100_000,
        f"cpu/{top}/job/cpu.cfs_quota_us": 50_000,
        f"cpu/{top}/job/cpu.cfs_period_us": 100_000,
        f"memory/{top}/memory.limit_in_bytes": 4 * GB,
        f"memory/{top}/memory.usage_in_bytes": 3 * GB,
        f"memory/{top}/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
        f"memory/{top}/step/memory.limit_in_bytes": UNLIMITED,
        f"memory/{top}/job/memory.limit_in_bytes": GB,  # its group for processor time only
    }
    mounts = [(root, "cpu", "cgroup", "rw,cpu,cpuacct"), (root, "memory", "cgroup", "rw,memory")]
    machine("4:memory:/docker/abc/step\n2:cpu,cpuacct:/docker/abc/job\n0::/", mounts, files)
    assert_limits(cores=1, gigabytes=2)


def test_without_control_groups_the_machine_is_the_limit(machine):
    assert_limits(cores=64, gigabytes=100)


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce the limit")
def test_a_limit_on_addresses_counts():
    code = (
        "import resource; from fastfair._base.runtime import require_memory\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n"
        "require_memory(2**30 - 1, 'a job', '')"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert b"a job needs about 1.1 GB" in ended.stderr
