"""Runs the collection against models, with seeded faults. See docs/development/faults.md."""

import argparse
import gc
import os
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from arguments import count
from simulation.plants import PLANTS


def outcome_of(seed):
    from simulation.rules import Violation
    from simulation.story import story_of

    story, problem = None, ""
    try:
        story = story_of(seed)
        story.tell()
    except Violation as violation:
        problem = str(violation)
    except Exception:
        problem = f"the simulation itself failed: {traceback.format_exc()}"
    if story is None:  # Its cluster could not even be deployed.
        return seed, problem, [], []
    lines = list(story.lines)
    story.close()
    return seed, problem, story.happened, lines


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=count, default=10_000, help="how many")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--replay", type=int, metavar="SEED", help="print all that happens with this seed")
    parser.add_argument("--plant", choices=PLANTS, help="put this fault into the collection, and stop once it is found")
    parser.add_argument("--processes", type=count, default=os.cpu_count())
    arguments = parser.parse_args()
    if arguments.plant:
        PLANTS[arguments.plant].plant()
    from simulation import wiring  # Only now, since it imports the collection.

    wiring.connect()
    gc.freeze()
    gc.set_threshold(50_000)
    if arguments.replay is not None:
        _seed, problem, _happened, lines = outcome_of(arguments.replay)
        print(*lines, f"Broken: {problem}" if problem else "Every rule held.", sep="\n")
        return bool(problem)
    counts, failures, seeds = Counter(), 0, range(arguments.first, arguments.first + arguments.seeds)
    with ProcessPoolExecutor(arguments.processes, get_context("fork")) as pool:
        for seed, problem, happened, _lines in pool.map(outcome_of, seeds):
            counts.update(happened)
            if (seed + 1) % 1000 == 0:
                print(f"Up to seed {seed}, {failures} failed.", flush=True)
            if problem:
                failures += 1
                print(f"Seed {seed}: {problem}", flush=True)
                if arguments.plant and problem.startswith(PLANTS[arguments.plant].rule):
                    pool.shutdown(cancel_futures=True)
                    print("The planted fault was found.")
                    return False
    if arguments.plant:
        print(f"The planted fault was not found in {len(seeds)} seeds.")
        return True
    print(f"Operations and faults: {dict(sorted(counts.items()))}")
    print(f"{len(seeds) - failures} of {len(seeds)} seeds passed.")
    return bool(failures)


if __name__ == "__main__":
    # The order of a set of strings depends on it, and with that the order of a run's requests.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    sys.exit(main())
