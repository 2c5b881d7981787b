"""Faults to put into the collection, which show that the simulation can find one."""

import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path

_SOURCE = Path(__file__).parents[2] / "plugins/module_utils"


@dataclass(frozen=True)
class Plant:
    file: str
    right: str
    wrong: str
    rule: str  # The beginning of the one that it must be found to break.

    @property
    def source(self):
        text = (_SOURCE / self.file).read_text()
        assert text.count(self.right) == 1, f"{self.file} no longer has: {self.right}"
        return text.replace(self.right, self.wrong)

    def plant(self):
        """Before that file is imported. Nothing is written to disk."""
        assert "plugins.module_utils" not in sys.modules
        code, get_code = compile(self.source, path := str(_SOURCE / self.file), "exec"), SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: code if loader.path == path else get_code(loader, name)


_ROLLOUT, _LOCK = "_features/members/plan/rollout.py", "_kubernetes/lock.py"
PLANTS = {
    "no-step-down": Plant(_ROLLOUT, "    if member.name == view.primary:", "    if False:", "the primary steps down"),
    "voters-not-awaited": Plant(_ROLLOUT, " or _await_voters(view, member):", ":", "a restart keeps"),
    "wiped-with-its-vote": Plant(_ROLLOUT, "suspend_vote(view, member) or ", "", "a majority write stays"),
    "majority-not-awaited": Plant(
        "_features/members/run/actions.py", "if step.awaits_majority:", "if False:", "a majority write stays"
    ),
    "early-scale-down": Plant(
        "_features/members/plan/replset.py",
        "or membership.reshape(goal, view)",
        "or scale_down(goal, view) or membership.reshape(goal, view)",
        "a member leaves its set",
    ),
    "joining-with-a-vote": Plant(
        "_features/members/plan/membership.py",
        "replace(goal.configs[pod], votes=0, priority=0) for pod in joining}",
        "goal.configs[pod] for pod in joining[:1]}",
        "a member joins with no vote",
    ),
    "one-key-at-once": Plant(
        "_features/accounts/plan/keyfile.py", 'f"- {keys[0]}\\n- {new_key()}\\n"', "new_key()", "every two servers"
    ),
    "balancer-forgotten": Plant(
        "_features/sharding/plan.py", "[*note, SetBalancer", "[SetBalancer", "the balancer is on"
    ),
    "writing-check": Plant(
        "_engine/executor.py",
        "        if not self.task.check_mode:\n            with gate",
        "        if True:\n            with gate",
        "check mode writes nothing",
    ),
    "reconfig-not-approved": Plant(
        "_features/members/plan/steps.py",
        "return self.writes + SetHorizons(",
        "return SetHorizons(",
        "advice works: a new",
    ),
    "old-observations": Plant(
        "_engine/executor.py", "            if perishable:", "            if False:", "the primary steps down"
    ),
    "lock-stolen": Plant(_LOCK, 'if other in ("", self.holder):', "if True:", "the lock is taken only"),
    "clock-that-sleeps": Plant(
        "_base/clock.py", "time.clock_gettime(_CLOCK)", "time.monotonic()", "only the lock's holder"
    ),
}
