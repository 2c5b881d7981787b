"""Times the collection beside its peers on the lab, and prints medians and ratios. See docs/reference/speed.md."""

import argparse
from contextlib import redirect_stdout

from benchmarks.adoption import adoption
from benchmarks.first_deploy import first_deploy
from benchmarks.no_change import fleet, live_setting, shard_counts, ten_shards
from benchmarks.percona import NEEDS, percona
from benchmarks.restore import restore
from benchmarks.rollout import rollout
from benchmarks.switchover import switchover
from integration.percona_operator import is_brought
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chosen", nargs="*", metavar="NAME", help=f"by default all: {', '.join(BENCHMARKS)}")
    chosen = parser.parse_args().chosen
    if unknown := [name for name in chosen if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {', '.join(unknown)}. There are {', '.join(BENCHMARKS)}.")
    if "percona" in chosen and not is_brought("LAB_PERCONA_DIR"):
        parser.error(f"percona needs {NEEDS}")
    with (HOME / "bench.log").open("w") as log, redirect_stdout(log):
        for name in chosen or BENCHMARKS:
            BENCHMARKS[name]()


if __name__ == "__main__":
    main()
