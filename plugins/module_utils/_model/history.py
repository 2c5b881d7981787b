"""The short log of the runs that have changed a cluster."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from .._base.data import Json, counted, dig
from .kubernetes import meta
from .kubernetes.leases import holder_of
from .kubernetes.objects import Objects

# Every look at the cluster lists this ConfigMap along with the others.
MOST_RUNS, _MOST_STEPS, _MOST_LETTERS, _MOST_NAME = 30, 5, 200, 100
RUNNING, SUCCEEDED, FAILED = "running", "succeeded", "failed"


@dataclass(frozen=True)
class Entry:
    """One play's work on one cluster."""

    number: int
    started: str
    ended: str = ""
    outcome: str = RUNNING
    playbook: str = ""
    user: str = ""
    host: str = ""
    job: str = ""  # AWX's.
    account: str = ""  # As Kubernetes knows it.
    plan: str = ""
    changes: int = 0
    restarts: int = 0
    steps: list[str] = field(default_factory=list)  # The first few.
    error: str = ""
    lock: str = ""
    holder: str = ""

    def with_steps(self, texts: list[str]) -> Entry:
        return replace(self, steps=[*self.steps, *(text[:_MOST_LETTERS] for text in texts)][:_MOST_STEPS])

    def with_error(self, message: str) -> Entry:
        """Its later lines may quote a pod's output, which not every reader of the log may see."""
        return replace(self, error=self.error or message.strip().partition("\n")[0][:_MOST_LETTERS])


def history_name(cluster: str) -> str:
    return f"{cluster}-mongodb-history"


def entries_in(live: Json | None) -> dict[str, Entry]:
    """From the newest. What somebody has spoilt by hand is left out."""
    found = {key: entry for key, text in dig(live, "data", default={}).items() if (entry := _parsed(text))}
    return dict(sorted(found.items(), key=lambda pair: -pair[1].number))


def _parsed(text: str) -> Entry | None:
    blank = asdict(Entry(0, ""))
    with suppress(ValueError, TypeError, AttributeError):
        given = {name: value for name, value in json.loads(text).items() if name in blank}
        is_typed = all(type(value) is type(blank[name]) for name, value in given.items())
        if is_typed and datetime.fromisoformat(given.get("started", "")).tzinfo:
            return Entry(**given)
    return None


def as_name(text: object) -> str:
    """A user's, a host's or a playbook's, fit for one line."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text or "")[:_MOST_NAME])


def next_number(live: Json | None) -> int:
    return max((entry.number for entry in entries_in(live).values()), default=0) + 1


def data_patch(live: Json | None, key: str, entry: Entry) -> Json:
    """Each run has a key of its own, so a drill and a deploy never overwrite each other."""
    kept = [other for other in entries_in(live) if other != key][: MOST_RUNS - 1]
    dropped = dig(live, "data", default={}).keys() - {*kept}
    return dict.fromkeys(dropped) | {key: json.dumps(asdict(entry), ensure_ascii=False)}


def read_history(objects: Objects, cluster: str, now: datetime) -> list[Json]:
    """As users are shown it. A killed run could not say so, but its lock tells."""

    def outcome(entry: Entry) -> str:
        if entry.outcome != RUNNING:
            return entry.outcome
        if not objects.may_read("Lease", entry.lock):
            return "unfinished"
        return RUNNING if holder_of(objects.get("Lease", entry.lock), now) == entry.holder else "interrupted"

    live = objects.get("ConfigMap", history_name(cluster))
    entries = entries_in(live).values() if live and meta.is_owned(live, cluster) else ()
    return [
        {name: value for name, value in asdict(entry).items() if name not in ("lock", "holder")}
        | {"outcome": outcome(entry)}
        for entry in entries
    ]


def who(run: Json) -> str:
    place = f" in AWX job {run['job']}" if run["job"] else f" on {run['host']}" if run["host"] else ""
    account = f" as {run['account']}" if run["account"] else ""
    return f"{run['playbook'] or 'a module'} by {run['user'] or 'somebody'}{place}{account}"


def what(run: Json) -> str:
    costs = [counted(run["changes"], "step")] * bool(run["changes"])
    costs += [counted(run["restarts"], "restart")] * bool(run["restarts"])
    facts = ", ".join([run["outcome"], *([f"plan {run['plan']}"] if run["plan"] else []), *costs])
    return f"{facts}: {run['error']}" if run["error"] else facts
