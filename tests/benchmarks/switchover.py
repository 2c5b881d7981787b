"""How long writes stall while the primary moves between two Kubernetes clusters."""

import os
import tempfile
from pathlib import Path

from arguments import count
from benchmarks.measuring import say, show
from integration.harness import replset
from integration.sites import on_two_clusters

ROUNDS = count(os.environ.get("BENCH_ROUNDS") or "5")


def switchover():
    say("two sites of two members")
    stalls = []
    with tempfile.TemporaryDirectory() as folder, on_two_clusters(Path(folder)) as both:
        both.add("east", second=True, replsets=[replset(size=2)])
        west = both.add("west", replsets=[replset(size=2)])
        both.run()
        for host in ("west", "east") * ROUNDS:
            with west.writer() as tally:
                assert both.run(playbook="switchover", members=host).named("step down")
            stalls.append(tally["longest_stall"])
    show("  longest write stall", stalls)
