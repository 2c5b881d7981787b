"""What a namespace's containers use beside their mongod processes, as the host's kernel counts it."""

import os
import statistics
import time
from contextlib import suppress
from pathlib import Path

_CGROUPS, _TICKS = Path("/sys/fs/cgroup"), os.sysconf("SC_CLK_TCK")


def _cgroups(site):
    statuses = [status for pod in site.all("pod").values() for status in pod["status"]["containerStatuses"]]
    root = _CGROUPS / "cpuacct" if (_CGROUPS / "cpuacct").exists() else _CGROUPS
    found = [next(root.resolve().glob(f"**/{status['containerID'].rpartition('/')[2]}")) for status in statuses]
    return found


def _seconds(cgroup):
    if (first_version := cgroup / "cpuacct.usage").exists():
        return int(first_version.read_text()) / 1e9
    return int((cgroup / "cpu.stat").read_text().split()[1]) / 1e6


def _processes(cgroups):
    return [Path("/proc", pid) for one in cgroups for pid in (one / "cgroup.procs").read_text().split()]


def _own_seconds(process):
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / _TICKS


def _megabytes(process):
    """Its share of the pages that it has in common with others. A probe may end at any moment."""
    with suppress(OSError, IndexError):
        return int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    return 0


def idle_use(site, seconds):
    """Millicores beside the servers, megabytes beside them, and the servers' own millicores."""
    cgroups, samples = _cgroups(site), []
    servers = [one for one in _processes(cgroups) if (one / "exe").resolve().name == "mongod"]
    assert len(servers) == 3

    def spent():
        return time.monotonic(), sum(map(_seconds, cgroups)), sum(map(_own_seconds, servers))

    before = spent()
    while time.monotonic() - before[0] < seconds:
        samples.append(sum(_megabytes(one) for one in _processes(cgroups) if one not in servers))
        time.sleep(0.23)  # Out of step with every probe.
    elapsed, whole, own = (end - start for start, end in zip(before, spent(), strict=True))
    return 1000 * (whole - own) / elapsed, statistics.mean(samples), 1000 * own / elapsed
