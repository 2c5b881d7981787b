"""The fleet as one HTML page, which has no script and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

from ...._base.data import Json, counted
from .markup import Markup, tag
from .style import STYLE
from .text import COLUMNS, cells, facts, headline, title, verdict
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
_MOST_ROWS, _MOST_NOTES = 24, 8  # Beyond these, the reader unfolds them.


def page(statuses: list[Json], now: datetime) -> str:
    ordered = sorted(statuses, key=lambda status: list(_STATES).index(status["state"]))
    summary = headline(ordered) if ordered else "No clusters"
    header = tag(
        "header", tag("h1", "MongoDB fleet"), tag("p", f"{summary} · {now.astimezone(UTC):%Y-%m-%d %H:%M} UTC")
    )
    rows = [_summary(status, index) for index, status in enumerate(ordered)]
    overview = tag("section", _table(("cluster", "state", "namespace", "layout", "serving", "version", "notes"), rows))
    body = tag("body", header, overview, *(_cluster(status, index) for index, status in enumerate(ordered)))
    head = tag("head", _HEAD, tag("title", f"MongoDB fleet: {summary}"), tag("style", Markup(STYLE)))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _members(status: Json) -> list[Json]:
    return [member for replset in status["replsets"].values() for member in replset["members"]]


def _serves(member: Json) -> bool:
    return bool(member["ready"] and not member.get("problem"))


def _badge(status: Json) -> Markup:
    sign, tone = _STATES[status["state"]]
    return tag("span", f"{sign} {verdict(status)}", class_=f"badge {tone}")


def _summary(status: Json, index: int) -> Markup:
    """Anchors go by position, since clusters in different places may share a name."""
    members, sets = _members(status), len(status["replsets"])
    servers = [*members, *status["routers"]]
    nouns = {"problems": "problem", "drift": "difference", "deferred": "deferred step", "warnings": "warning"}
    row = (
        tag("a", title(status), href=f"#cluster-{index}"),
        _badge(status),
        status["namespace"],
        "" if not sets else counted(sets - 1, "shard") if status["sharded"] else "replica set",
        f"{sum(map(_serves, servers))} of {len(servers)}" if servers else "",
        ", ".join(sorted({member["version"] for member in members if member["version"]})),
        ", ".join(counted(len(status[key]), noun) for key, noun in nouns.items() if status.get(key)),
    )
    return _row(row)


def _cluster(status: Json, index: int) -> Markup:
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
    if entries := [tag("div", tag("dt", name), tag("dd", text)) for name, text in known.items() if text]:
        parts.append(tag("dl", *entries))
    return tag("section", *parts, id=f"cluster-{index}")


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
