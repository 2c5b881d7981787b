"""What the benchmarks share: sites that clean up after themselves, interleaved timing, and the printed rows."""

import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from arguments import count
from integration.harness import Site, eventually, kubectl, replset

SMALL = {"size": 1, "storage": {"size": "400Mi"}}
LONG_ROUNDS = count(os.environ.get("BENCH_ROUNDS") or "3")
REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def new_site(**variables):
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder), **variables)
        try:
            yield site
        finally:
            site.remove()
            eventually(lambda: site.namespace not in kubectl("get", "namespaces"), 300)


def sharded(shards):
    listed = [replset(name=f"rs{number}", **SMALL) for number in range(shards)]
    return {"replsets": listed, "config_server": SMALL, "mongos": {"size": 1}}


def timed(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def interleaved(contenders, rounds):
    """Each runs once unmeasured. Taking turns spreads the machine's moods over all of them."""
    turns = [{name: timed(work) for name, work in contenders.items()} for _ in range(rounds + 1)]
    return {name: [turn[name] for turn in turns[1:]] for name in contenders}


def peak_megabytes(site, *arguments, **options):
    """The largest of the playbook's processes. A child's peak starts at its parent's, so a small process starts it."""
    output = site.finish(site.start(*arguments, launcher=[sys.executable, "-c", REPORT_PEAK], **options)).output
    return int(output.split()[-1]) / 1024


def show(name, values, component="s", beside=None):
    middle = statistics.median(values)
    ratio = f"  {middle / statistics.median(beside[1]):.2f} x {beside[0]}" if beside else ""
    say(f"{name:66} {middle:7.2f} {component:2} ({min(values):.2f} to {max(values):.2f}, n={len(values)}){ratio}")


def say(line):
    print(line, file=sys.__stdout__, flush=True)
