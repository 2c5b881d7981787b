"""The fleet as one HTML page, which has no script and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

from ...._base.data import Json, counted
from ...._base.quantity import duration
from ...._model.history import what, who
from .markup import Markup, tag
from .style import STYLE
from .text import COLUMNS, cells, facts, headline, servers, title, verdict
from .topology import legend, picture

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
# The worst first. Each has its sign, and the class that colours it.
_STATES = {
    "unhealthy": ("✕", "bad"),
    "unreachable": ("?", "bad"),
    "invalid": ("!", "bad"),
    "drifted": ("≠", "warn"),
    "deferred": ("…", "quiet"),
    "paused": ("‖", "quiet"),
    "ok": ("✓", "good"),
}
_NOTES = {
    "problems": ("Problems", "bad"),
    "drift": ("Drift", "warn"),
    "deferred": ("Waits for the window", "quiet"),
    "warnings": ("Warnings", "quiet"),
    "unchecked": ("Not checked", "quiet"),
}
_OVERVIEW = ("cluster", "state", "context", "serving", "version", "restarts", "backup age", "last run", "notes")
_TONES = {"failed": "bad", "interrupted": "bad", "running": "warn", "unfinished": "warn"}
_MOST_ROWS, _MOST_NOTES, _MOST_SECTIONS = 24, 8, 12  # Beyond these, the reader unfolds them.


def page(statuses: list[Json], now: datetime) -> str:
    ordered = sorted(statuses, key=lambda status: list(_STATES).index(status["state"]))
    summary, folds = headline(ordered) if ordered else "No clusters", len(ordered) > _MOST_SECTIONS
    header = tag(
        "header", tag("h1", "MongoDB fleet"), tag("p", f"{summary} · {now.astimezone(UTC):%Y-%m-%d %H:%M} UTC")
    )
    rows = [_summary(status, index, now) for index, status in enumerate(ordered)]
    hint = tag("small", "Follow a cluster's name to see it in full.") if folds else ""
    overview = tag("section", hint, _table(_OVERVIEW, rows), class_="overview")
    body = tag("body", header, overview, *(_cluster(status, index, folds) for index, status in enumerate(ordered)))
    head = tag("head", _HEAD, tag("title", f"MongoDB fleet: {summary}"), tag("style", Markup(STYLE)))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _members(status: Json) -> list[Json]:
    return [member for replset in status["replsets"].values() for member in replset["members"]]


def _serves(member: Json) -> bool:
    return bool(member["ready"] and not member.get("problem"))


def _badge(status: Json) -> Markup:
    sign, tone = _STATES[status["state"]]
    return tag("span", f"{sign} {verdict(status)}", class_=f"badge {tone}")


def _summary(status: Json, index: int, now: datetime) -> Markup:
    """Anchors go by position, since clusters in different places may share a name."""
    everyone, sets = servers(status), len(status["replsets"])
    layout = "" if not sets else counted(sets - 1, "shard") if status["sharded"] else "replica set"
    restarts = sum(server.get("restarts", 0) for server in everyone)
    row: tuple[list[str], ...] = (
        [tag("a", title(status), href=f"#cluster-{index}"), tag("small", status["namespace"])],
        [_badge(status)],
        [status.get("context") or ""],
        [f"{sum(map(_serves, everyone))} of {len(everyone)}", tag("small", layout)] if everyone else [],
        [", ".join(sorted({member["version"] for member in _members(status) if member["version"]}))],
        [tag("span", str(restarts), class_="warn" if restarts else None)] if everyone else [],
        [_backup_age(status, now)],
        _last_run(status, now),
        _counts(status),
    )
    return tag("tr", *(tag("td", *cell, data_label=name) for name, cell in zip(_OVERVIEW, row, strict=True)))


def _age(moment: str, now: datetime) -> str:
    return duration(max(0, (now - datetime.fromisoformat(moment)).total_seconds()))


def _backup_age(status: Json, now: datetime) -> str:
    if status["backups"] and status["last_backup"]:
        return _age(status["last_backup"], now)
    return {True: tag("span", "none yet", class_="warn"), False: "no backups", None: ""}[status["backups"]]


def _last_run(status: Json, now: datetime) -> list[str]:
    for run in status.get("history", [])[:1]:
        text = f"{run['playbook']} {run['outcome']}"
        return [tag("span", text, class_=_TONES.get(run["outcome"])), tag("small", f"{_age(run['started'], now)} ago")]
    return []


def _counts(status: Json) -> list[str]:
    nouns = {"problems": "problem", "drift": "difference", "deferred": "deferred step", "warnings": "warning"}
    counts = ", ".join(counted(len(status[key]), noun) for key, noun in nouns.items() if status.get(key))
    if not status.get("deferred_until"):
        return [counts]
    opening = datetime.fromisoformat(status["deferred_until"]).astimezone(UTC)
    return [counts, tag("small", f"until {opening:%a %d %b %H:%M} UTC")]


def _history(runs: list[Json]) -> Markup:
    items = [
        tag("li", f"{run['started']} · {who(run)}: ", tag("span", what(run), class_=_TONES.get(run["outcome"])))
        for run in runs
    ]
    return tag("div", tag("h3", "Latest runs"), tag("ul", *items), class_="runs")


def _cluster(status: Json, index: int, folds: bool) -> Markup:
    place = tag("small", f" in {status['namespace']}") if status["namespace"] else ""
    parts = [tag("header", tag("h2", title(status), place), _badge(status))]
    parts += [_notes(status[key], *look) for key, look in _NOTES.items() if status.get(key)]
    if drawing := picture(status):
        parts += [tag("div", drawing, class_="wide"), legend()]
    rows = [_member_row(member) for member in _members(status)]
    rows += [
        _row([item["name"], "router" if item["ready"] else "not ready", *[""] * (len(COLUMNS) - 2)], item["ready"])
        for item in status["routers"]
    ]
    if rows:
        table = _table(COLUMNS, rows)
        parts.append(
            table if len(rows) <= _MOST_ROWS else tag("details", tag("summary", f"{len(rows)} servers"), table)
        )
    known = facts(status) | {"feature compatibility": status["feature_compatibility_version"]}
    known |= {"context": status.get("context")}
    if entries := [tag("div", tag("dt", name), tag("dd", text)) for name, text in known.items() if text]:
        parts.append(tag("dl", *entries))
    parts += [_history(status["history"])] if status.get("history") else []
    return tag("section", *parts, id=f"cluster-{index}", class_="folded" if folds and not status["problems"] else None)


def _notes(notes: list[str], heading: str, tone: str) -> Markup:
    items = [tag("li", note) for note in notes]
    rest = items[_MOST_NOTES:]
    more = tag("details", tag("summary", f"{len(rest)} more"), tag("ul", *rest)) if rest else ""
    return tag("div", tag("h3", heading), tag("ul", *items[:_MOST_NOTES]), more, class_=f"notes {tone}")


def _member_row(member: Json) -> Markup:
    name, state, *rest = cells(member)
    return _row([name, state if member["ready"] else f"{state}, not ready", *rest], _serves(member))


def _row(texts: Iterable[str], well: bool = True) -> Markup:
    return tag("tr", *(tag("td", text) for text in texts), class_=None if well else "bad")


def _table(columns: Iterable[str], rows: list[Markup]) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in columns)))
    return tag("div", tag("table", head, tag("tbody", *rows)), class_="wide")
