"""Breaks runs on the lab in seeded ways, and checks that nothing was lost. See docs/development/faults.md."""

import argparse
import multiprocessing
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from faults import breakage, operations
from faults.checker import Ledger, set_ids, violations
from integration.api_proxy import proxied
from lab.paths import HOME

LOGS = HOME / "faults"
MISSED = "too late to break anything"
STEP = re.compile(r"  db: (?!plan |still |wait |nothing )(.*)")
LAYOUTS = (operations.replica_set, operations.sharded, operations.replica_set)


def kind_of(step):
    """A step's text without its particulars."""
    return " ".join(re.sub(r"\S*[-\d:/]\S*", "", step.partition(": ")[0]).split()[:4])


class Stream:
    """One cluster, and the cases that it goes through."""

    def __init__(self, layout, folder, killed_after):
        self.layout, self.folder, self.killed_after, self.site = layout, folder, killed_after, None
        self.kinds_seen, self.hunts = set(), Counter()

    def prepare(self):
        if self.site is None:
            self.site = self.layout(self.folder)
            self.ledger = Ledger(self.site)
            self.site.run()

    def discard(self):
        if self.site:
            self.ledger.stop()
            self.site.remove()
        self.site = None

    def case(self, operation, fault, chance):
        self.prepare()
        site, ledger = self.site, self.ledger
        ledger.start()
        options = operation(site, ledger)
        ids = set_ids(site)
        planned = len(STEP.findall(site.run("--check", **options).output.replace(": would ", ": ")))
        chosen = chance.randint(1, planned + operations.UNPLANNED_STEPS.get(operation, 0))
        hunting = fault is breakage.killed_playbook and self.hunts[operation] < operations.ways(operation)
        self.hunts[operation] += hunting
        moment, status = self.broken_run(options, fault, chance, chosen, hunting)
        kills = 1
        while hunting:
            site.expire_lock()
            hunting = bool(self.broken_run(options, fault, chance, None, hunting)[0])
            kills += hunting
        ids = set_ids(site) | ids
        print("--- one more run")
        self.kinds_seen.update(map(kind_of, STEP.findall(site.run(**options).output)))
        print("--- the run after it")
        changed = site.run().changed
        ledger.stop()
        found = violations(site, ledger, ids) + (
            ["the run after the converging one changed something"] if changed else []
        )
        ending = f"killed {kills} times" if status < 0 else "failed" if status else "passed"
        return f"{f'at {moment!r}' if moment else MISSED}, run {ending}", found

    def broken_run(self, options, fault, chance, chosen, hunting):
        with ExitStack() as stack:
            proxy, env = None, None
            if fault in breakage.THROUGH_PROXY:
                proxy, env = stack.enter_context(proxied(self.folder, lambda method, path: (None, True)))
            run = self.site.start(env=env, **options)
            stack.callback(run.kill)
            moment = self.await_moment(run, chosen, hunting)
            print(f"--- {fault.__name__}")
            with fault(breakage.Scene(self.site, run, options, proxy, chance)):
                output = run.communicate(timeout=600)[0]
                print(output)
            assert "Traceback" not in output and "Unexpected" not in output, "a user would have seen a bug"
        return moment, run.returncode

    def await_moment(self, run, chosen, hunting):
        """Reads up to the step of that number. A hunt ends sooner, after a kind of step that no kill has followed."""
        kinds = []
        for line in run.stdout:
            print(line, end="")
            # A step is printed as it begins, so the next line shows that it has ended.
            if hunting and kinds and line.strip() and kinds[-1] not in self.killed_after:
                self.killed_after[kinds[-1]] = True
                return kinds[-1]
            if step := STEP.fullmatch(line.rstrip()):
                kinds.append(kind_of(step[1]))
                self.kinds_seen.add(kinds[-1])
                if len(kinds) == chosen:
                    return kinds[-1]
        return None


def run_stream(arguments):
    layout, cases, seed, killed_after = arguments
    results = []
    with tempfile.TemporaryDirectory() as folder:
        stream = Stream(layout, Path(folder), killed_after)
        for number, operation, fault in cases:
            operation, started = operations.OPERATIONS[layout][operation], time.monotonic()
            with (LOGS / f"{number}.log").open("w", buffering=1) as log, redirect_stdout(log):
                try:
                    account, found = stream.case(operation, getattr(breakage, fault), random.Random(f"{seed} {number}"))
                except BaseException as error:  # pytest's failures are no Exceptions.
                    traceback.print_exc(file=log)
                    account, found = (
                        "stopped",
                        [f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}"],
                    )
                    print(stream.site.kubectl("get", "pods,jobs", check=False))
                writes = len(stream.ledger.acknowledged)
                if found:
                    stream.discard()
            title = f"{number:3} {layout.__name__} {operation.__name__} {fault}"
            print(
                f"{title}: {account}, {time.monotonic() - started:.0f} s, {writes} writes kept so far"
                if not found
                else f"{title}: {account}: FAILED: {'; '.join(found)}",
                flush=True,
            )
            results.append((operation.__name__, fault, bool(found), MISSED in account))
        stream.discard()
    return results, stream.kinds_seen


def checker_can_fail():
    with tempfile.TemporaryDirectory() as folder, (LOGS / "unsafe.log").open("w") as log, redirect_stdout(log):
        stream = Stream(operations.replica_set, Path(folder), {})
        try:
            stream.prepare()
            stream.ledger.start()
            ids = set_ids(stream.site)
            stream.ledger.stop()
            operations.unsafe_rollout(stream.site)
            stream.site.run()
            return violations(stream.site, stream.ledger, ids)
        finally:
            stream.discard()


def deal(seed, count):
    """For each stream, its cases. The last stream runs alone."""
    chance, alone = random.Random(seed), max(1, count // 20)
    streams = [[] for _ in range(len(LAYOUTS) + 1)]
    decks, dealt = {}, Counter()

    def draw(name, cards):
        deck = decks.setdefault(name, [])
        deck += [] if deck else chance.sample(cards, len(cards))
        return deck.pop()

    for number in range(count):
        # A sharded case takes longer, so it gets a smaller share.
        stream = (0, 2, 1, 0, 2)[number % 5] if number < count - alone else len(LAYOUTS)
        layout = LAYOUTS[stream % len(LAYOUTS)]
        faults = breakage.FAULTS if stream < len(LAYOUTS) else breakage.ALONE
        operation = draw(layout, range(len(operations.OPERATIONS[layout])))
        work = operations.OPERATIONS[layout][operation]
        dealt[layout, work] += 1
        # Every operation is killed first, and in both directions, so that no kind of step is spared by chance.
        first = stream < len(LAYOUTS) and dealt[layout, work] <= operations.ways(work)
        fault = breakage.killed_playbook if first else draw(len(faults), faults)
        streams[stream].append((number, operation, fault.__name__))
    return streams


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=105)
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the cases to run")
    arguments = parser.parse_args()
    LOGS.mkdir(parents=True, exist_ok=True)
    with multiprocessing.Manager() as manager, multiprocessing.Pool(len(LAYOUTS)) as pool:
        killed_after = manager.dict()
        *together, alone = [
            (
                LAYOUTS[index % len(LAYOUTS)],
                [case for case in cases if case[0] in (arguments.only or case[:1])],
                arguments.seed,
                killed_after,
            )
            for index, cases in enumerate(deal(arguments.seed, arguments.cases))
        ]
        running = pool.map_async(run_stream, together, 1)
        proof = None if arguments.only else pool.apply_async(checker_can_fail)
        outcomes, caught = running.get(), proof and proof.get()
        outcomes.append(run_stream(alone))
        killed = set(killed_after.keys())
    results = [result for found, _kinds in outcomes for result in found]
    for title, column in (("Operations", 0), ("Faults", 1)):
        print(f"{title}: {dict(Counter(result[column] for result in results))}")
    spared = {kind for _initiate, kinds in outcomes for kind in kinds} - killed
    print(f"Killed right after {len(killed)} kinds of step. Seen, and not killed after: {sorted(spared)}")
    if proof:
        print(f"In an unsafe rollout, the checker found: {caught}")
    print(f"In {sum(result[3] for result in results)} cases, the run ended before its fault.")
    failures = sum(result[2] for result in results)
    print(f"{len(results) - failures} of {len(results)} cases passed. The logs are in {LOGS}.")
    sys.exit(bool(failures) or (proof is not None and len(caught) < 2))


if __name__ == "__main__":
    main()
