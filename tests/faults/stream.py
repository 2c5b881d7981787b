"""One cluster, and the cases that it goes through."""

import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from faults import breakage, operations
from faults.checker import set_ids, violations
from integration.api_proxy import proxied
from integration.harness import Site, kubectl

_REPORTS = r"plan |still |wait |nothing |run deploy |\S+: |backup \S+ is done|the way back is |Job \S+ has taken "
STEP = re.compile(rf"  db: (?!{_REPORTS})(.*)")
_LONGEST_RUN = 1500
_ADVICE = "move only once it has a primary"
_MENDING = re.compile(r"restart \S+: it keeps failing")  # A member that the fault struck.


def kind_of(step):
    """A step's text without its particulars."""
    return " ".join(re.sub(r"\S*[-\d:/]\S*", "", step.partition(": ")[0]).split()[:4])


def undone(output):
    """The steps of a run that follows a successful one, less those of restarting a member that keeps failing."""
    steps = STEP.findall(output)
    if not any(map(_MENDING.fullmatch, steps)):
        return steps
    return [step for step in steps if not _MENDING.fullmatch(step) and "the balancer" not in step]


def heading(title):
    print(f"--- {time.strftime('%X')} {title}")


class Stream(ExitStack):
    """Closing it removes the cluster, and the next case makes a new one."""

    def __init__(self, part, cluster):
        super().__init__()
        self.part, self.cluster, self.site, self.ledger = part, cluster, None, None
        self.kinds_seen, self.killed_after, self.hunts = set(), set(), Counter()

    def prepare(self):
        if self.ledger is None:
            self.site = Site(Path(self.enter_context(tempfile.TemporaryDirectory())))
            self.site.env["ANSIBLE_CONFIG"] = str(Path(__file__).with_name("ansible.cfg"))
            prefix, namespaces = f"faults-{self.part}-", kubectl("get", "namespace", "-o", "name")
            for left in re.findall(rf"{prefix}\w+", namespaces):  # By a stopped campaign.
                self.site.namespace = left
                self.site.remove()
            operations.renamed(self.site, prefix)
            self.callback(self.site.remove)
            self.ledger = self.enter_context(self.cluster(self.site))
            self.callback(setattr, self, "ledger", None)
            self.callback(self.ledger.stop)

    def run(self, title, options):
        heading(title)
        outcome = self.site.finish(self.site.start(**options), seconds=_LONGEST_RUN)
        assert not (outcome.changed and self.site.all("lease")), "a run that succeeded has kept its lock"
        return outcome

    def case(self, operation, fault, chance, latest=None):
        """What happened, and what is wrong afterwards. The fault strikes at step `latest` or sooner."""
        self.prepare()
        site, ledger = self.site, self.ledger
        heading(operation.__name__)
        ledger.start()
        options = operation(site, ledger)
        between, then, ids = options.pop("between", None), options.pop("then", None), set_ids(site) | ledger.set_ids()
        plan = site.run("--check", **options)
        assert plan.changed, "the operation has nothing to do, so no fault could break it"
        planned = len(STEP.findall(plan.output.replace(": would ", ": ")))
        chosen = chance.randint(1, latest or max(1, planned + operations.UNPLANNED_STEPS.get(operation, 0)))
        hunting = fault is breakage.killed_playbook and self.hunts[operation] < operations.ways(operation)
        self.hunts[operation] += hunting
        moment, status, said = self.broken_run(options, fault, chance, chosen, hunting)
        kills = 1
        last = status
        while hunting and last:
            site.expire_lock()
            hunting, last, said = self.broken_run(options, fault, chance, None, hunting=True)
            kills += bool(hunting)
        # One more would only begin another rotation, or hide what this restore has left.
        if last == 0 and options.get("playbook") in ("rotate", "restore"):
            options = {}
        ids = set_ids(site) | ids
        outcome = self.run("one more run", options)
        output, found = outcome.output, []
        if last == 0 and outcome.changed and operation is not operations.backup and _ADVICE not in said:
            found += [f"the run succeeded, but had yet to {step}" for step in undone(output)[:1]]
        if _ADVICE in output:
            output += self.run("the run that it asks for", options).output
        self.kinds_seen.update(map(kind_of, STEP.findall(output)))
        if between:
            between(site)
        if then is not None:
            self.run("the run that follows it", then)
        found += ["a deploy after the converging run changed something"] if self.run("a deploy", {}).changed else []
        ledger.stop()
        found += violations(site, ledger, ids)
        if moment is None and not found:  # The run had fewer steps than its plan.
            assert not latest, "the fault came too late to break anything"
            if operations.ways(operation) == 1:
                self.close()
            else:  # Back to where it began, or the next try would go the other way.
                self.run("the way back", operation(site, ledger))
            return self.case(operation, fault, chance, latest=1)
        ending = f"killed {kills} times" if status < 0 else "failed" if status else "passed"
        return f"at {moment!r}, run {ending}", found

    def broken_run(self, options, fault, chance, chosen, hunting):
        with ExitStack() as stack:
            proxy, env = None, None
            if fault in breakage.THROUGH_PROXY:
                proxy, env = stack.enter_context(proxied(self.site.folder, lambda method, path: (None, True)))
            run = self.site.start(env=env, **options)
            stack.callback(run.kill)
            moment = self.await_moment(run, chosen, hunting)
            heading(fault.__name__)
            with fault(breakage.Scene(self.site, run, options, proxy, chance)):
                output = run.communicate(timeout=_LONGEST_RUN)[0]
                print(output)
            assert "Traceback" not in output and "Unexpected" not in output, "a user would have seen a bug"
        if chosen and run.returncode == 0 and fault not in breakage.OF_THE_API:  # Else its release may have failed.
            assert not self.site.all("lease"), "a run that succeeded has kept its lock"
        return moment, run.returncode, output

    def await_moment(self, run, chosen, hunting):
        """Reads up to the step of that number. A hunt ends sooner, after a kind of step that no kill has followed."""
        kinds = []
        for line in run.stdout:
            print(line, end="")
            # A step is printed as it begins, so the next line shows that it has ended.
            if hunting and kinds and line.strip() and kinds[-1] not in self.killed_after:
                self.killed_after.add(kinds[-1])
                return kinds[-1]
            if step := STEP.fullmatch(line.rstrip()):
                kinds.append(kind_of(step[1]))
                self.kinds_seen.add(kinds[-1])
                if len(kinds) == chosen:
                    return kinds[-1]
        return None
