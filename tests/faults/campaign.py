"""Breaks runs on the lab in seeded ways, and checks that nothing was lost. See docs/development/faults.md."""

import argparse
import fcntl
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
import traceback
from contextlib import redirect_stdout

import pytest

from arguments import count
from faults import clusters, operations
from faults.checker import set_ids, violations
from faults.parts import PARTS
from faults.stream import Stream
from integration.harness import kubectl
from lab.paths import HOME

PROOF = "proof"


def run_case(stream, name, operation, fault, seed, log):
    started = time.monotonic()
    with log.open("w", buffering=1) as file, redirect_stdout(file):
        try:
            account, found = stream.case(operation, fault, random.Random(f"{seed} {name}"))
        except (Exception, pytest.fail.Exception) as error:
            traceback.print_exc(file=file)
            account, found = (
                "stopped",
                [f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}"],
            )
            print(stream.site.kubectl("get", "pods,jobs", check=False))
    writes = len(stream.ledger.acknowledged) if stream.ledger else 0
    ending = f"FAILED: {'; '.join(found)}" if found else f"{writes} writes kept so far"
    line = f"{name} {operation.__name__} {fault.__name__}: {account}, {time.monotonic() - started:.0f} s, {ending}"
    print(line, flush=True)
    if not found:
        log.with_suffix(".passed").write_text(f"{line}\n")
    return not found


def run_part(name, due, seed, folder):
    if name == PROOF:
        try:
            return prove_checker(folder)
        except (Exception, pytest.fail.Exception):  # The parts that run alone are still to come.
            return print(f"proof.1: FAILED: {traceback.format_exc()}", flush=True)
    with Stream(name, (part := PARTS[name]).cluster) as stream:
        for number, (operation, fault) in enumerate(part.deal(f"{seed} {name}"), 1):
            if (case := f"{name}.{number}") in due:
                passed = run_case(stream, case, operation, fault, seed, folder / f"{case}.log")
                if part.one_way or not passed:
                    stream.close()
    if killed := stream.killed_after:
        print(f"{name}: killed right after {len(killed)} kinds of step, not after {sorted(stream.kinds_seen - killed)}")
    return None


def prove_checker(folder):
    """It must find both the lost writes and the new ID after an unsafe rollout."""
    with (folder / "proof.1.log").open("w") as log, redirect_stdout(log), Stream(PROOF, clusters.replica_set) as stream:
        stream.prepare()
        stream.ledger.start()
        ids = set_ids(stream.site)
        stream.ledger.stop()
        operations.unsafe_rollout(stream.site)
        stream.site.run()
        found = violations(stream.site, stream.ledger, ids)
    print(line := f"proof.1: in an unsafe rollout, the checker found {found}", flush=True)
    if "writes are lost" in line and "the ID of rs0" in line:
        (folder / "proof.1.passed").write_text(f"{line}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chosen", nargs="*", metavar="PART[.CASE]", help=f"by default all: {', '.join(PARTS)}, {PROOF}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=count, default=3, help="how many parts")
    arguments = parser.parse_intermixed_args()
    cases = {f"{name}.{number + 1}": name for name, part in PARTS.items() for number in range(part.cases)}
    cases[f"{PROOF}.1"] = PROOF
    if unknown := {*arguments.chosen} - {*cases, *cases.values()}:
        known = ", ".join(f"{name} (1 to {part.cases})" for name, part in PARTS.items())
        parser.error(f"there is no part or case {', '.join(sorted(unknown))}. There are {known} and {PROOF}.")
    described = subprocess.run(["git", "describe", "--always", "--dirty"], capture_output=True, text=True)
    commit = described.stdout.strip() or "unknown-dirty"
    (folder := HOME / "faults" / f"{commit}-seed-{arguments.seed}").mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(folder.parent, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        parser.error("another campaign is running on this lab, and each would delete the other's clusters")

    if lost := re.findall(r"^(\S+) +NotReady", kubectl("get", "nodes"), re.MULTILINE):  # By a stopped campaign.
        parser.error(f"{lost[0]} is off or cut off. Run: lab node start {lost[0]}, or: lab node heal {lost[0]}")

    def passed():
        return {file.stem for file in folder.glob("*.passed")}

    asked = {case for case, name in cases.items() if not arguments.chosen or {case, name} & {*arguments.chosen}}
    for name, part in PARTS.items():
        if part.needs and not os.environ.get(part.needs) and name in map(cases.get, asked):
            if arguments.chosen:
                parser.error(f"the part {name} needs {part.needs}")
            print(f"The part {name} is left out, because it needs {part.needs}.")
            asked = {case for case in asked if cases[case] != name}
    for case in asked if commit.endswith("-dirty") else ():  # Nothing says what they ran on.
        (folder / f"{case}.passed").unlink(missing_ok=True)
    due = asked - passed()
    names = [name for name in (*PARTS, PROOF) if name in map(cases.get, due)]
    alone = [name for name in names if name != PROOF and PARTS[name].alone]
    with multiprocessing.Pool(arguments.at_once) as pool:
        pool.starmap(run_part, [(name, due, arguments.seed, folder) for name in names if name not in alone], 1)
    for name in alone:
        run_part(name, due, arguments.seed, folder)
    print(
        f"{len(asked & passed())} of the {len(asked)} cases that were asked for have passed. The logs are in {folder}."
    )
    print(f"On {commit}, {len(passed())} of all {len(cases)} have passed so far.")
    return not asked <= passed()


if __name__ == "__main__":
    sys.exit(main())
