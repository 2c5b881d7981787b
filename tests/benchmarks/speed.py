"""Times the collection beside its peers on the lab, and prints medians and ratios. See docs/reference/speed.md."""

import sys
from contextlib import redirect_stdout

from benchmarks.adoption import adoption
from benchmarks.first_deploy import first_deploy
from benchmarks.no_change import fleet, live_setting, shard_counts, ten_shards
from benchmarks.percona import percona
from benchmarks.restore import restore
from benchmarks.rollout import rollout
from benchmarks.switchover import switchover
from lab.paths import HOME

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        ten_shards,
        live_setting,
        shard_counts,
        fleet,
        first_deploy,
        rollout,
        percona,
        restore,
        adoption,
        switchover,
    )
}

if __name__ == "__main__":
    with (HOME / "bench.log").open("w") as log, redirect_stdout(log):
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name]()
