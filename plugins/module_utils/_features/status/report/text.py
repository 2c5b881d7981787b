"""A cluster's status in words and as a table, for a terminal."""

from __future__ import annotations

from collections import Counter

from ...._base.data import Json, counted
from ...._base.quantity import duration
from ...._model.history import SUCCEEDED, what, who

COLUMNS = ("member", "state", "lag", "version", "disk", "node")
_MOST_NOTES = 12


def verdict(status: Json) -> str:
    return "unhealthy and drifted" if status["state"] == "unhealthy" and status["drifted"] else status["state"]


def headline(statuses: list[Json]) -> str:
    states = Counter(status["state"] for status in statuses)
    return f"{counted(len(statuses), 'cluster')}: {', '.join(f'{count} {state}' for state, count in states.items())}"


def title(status: Json) -> str:
    return " at ".join(filter(None, (status["name"], status.get("site"))))


def servers(status: Json) -> list[Json]:
    return [*(member for replset in status["replsets"].values() for member in replset["members"]), *status["routers"]]


def cells(member: Json) -> list[str]:
    """In the order of COLUMNS."""
    disk = "" if member["disk_used"] is None else f"{member['disk_used']}%"
    site = member.get("site")
    kind = "" if member["kind"] in ("mongod", "arbiter", "") else f" ({member['kind']})"
    kind = f" (delayed {duration(member['delay'])})" if member.get("delay") else kind
    return [
        member["name"],
        member["state"] + kind,
        "" if member["lag"] is None or member["state"] == "primary" else duration(member["lag"]),
        member["version"] or "",
        " of ".join(filter(None, (disk, member["capacity"]))),
        " in ".join(filter(None, (member["node"], member["zone"], None if site == "here" else site))),
    ]


def facts(status: Json) -> dict[str, str]:
    windows = {
        name: item["oplog_window"] for name, item in status["replsets"].items() if item["oplog_window"] is not None
    }
    days = status["certificate_days"]
    found = {
        "oplog window": ", ".join(f"{name} {duration(window)}" for name, window in windows.items()),
        "certificate": "" if days is None else "expired" if days < 0 else f"{counted(days, 'day')} left",
        "last backup": status["last_backup"]
        or {True: "none yet", False: "backups are off", None: ""}[status["backups"]],
        "restorable": ", ".join(f"from {one['from']} to {one['to']}" for one in status.get("backup_windows") or []),
        "last drill": _drill(status.get("last_drill")) if status["backups"] else "",
        "next window": (status.get("deferred_until") or "").replace("T", " "),
        "restarts": ", ".join(f"{one['restarts']} in {one['name']}" for one in servers(status) if one.get("restarts")),
        "add-ons": ", ".join(
            f"{item['name']} {'available' if item['available'] else 'not available'}" for item in status["addons"]
        ),
    }
    return {name: text for name, text in found.items() if text}


def _drill(result: Json | None) -> str:
    if result is None:
        return "none yet"
    outcome = f"passed, with a restore of {duration(result['restore_seconds'])}" if result["passed"] else "failed"
    return f"{result['started']}, {outcome}"


def _runs(history: list[Json]) -> list[str]:
    """A backup or a drill must not hide a deploy that did not end well."""
    last_of = {run["playbook"]: run for run in reversed(history)}
    shown = [run for run in history[1:] if run is last_of[run["playbook"]] and run["outcome"] != SUCCEEDED]
    named = [*(("last", run) for run in history[:1]), *(("earlier", run) for run in shown)]
    return [f"{which} run: {run['started']}, {who(run)}: {what(run)}" for which, run in named]


def table(status: Json) -> str:
    rows = [cells(member) for replset in status["replsets"].values() for member in replset["members"]]
    rows += [[item["name"], "router" if item["ready"] else "not ready", "", "", "", ""] for item in status["routers"]]
    rows = [[name.upper() for name in COLUMNS], *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"{name}: {text}" for name, text in facts(status).items()]
    lines += _runs(status.get("history", []))
    for name, key in (("problem", "problems"), ("drift", "drift"), ("deferred", "deferred"), ("warning", "warnings")):
        notes = status.get(key, [])
        lines += [f"{name}: {text}" for text in notes[:_MOST_NOTES]]
        lines += [f"{name}: and {len(notes) - _MOST_NOTES} more"] if notes[_MOST_NOTES:] else []
    lines += [f"not checked: {', '.join(status['unchecked'])}"] if status["unchecked"] else []
    place = f" in {status['namespace']}" if status["namespace"] else ""
    return "\n  ".join([f"{title(status)}{place}: {verdict(status)}", *lines])
