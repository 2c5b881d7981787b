"""A cluster as an SVG picture: routers and config servers on top, and the replica sets in rows beneath."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

from ...._base.data import Json
from ...._model.component import Kind
from ...._model.member import is_external
from ...._model.reports import State
from ...._model.spec import CONFIG_REPLSET
from .markup import Markup, tag

_WIDTH, _GAP, _TRUNK = 1040, 14, 22
_CELL, _CELL_HEIGHT, _ACROSS, _PAD, _HEAD = 45, 54, 9, 10, 28
_SITE_HEAD = 22
_LETTER, _MOST_LETTERS = 7.3, 56  # The width of one, in the titles' monospace font.

# By state: the letter, and the class that colours it.
_LOOKS: dict[str, tuple[str, str]] = {
    State.PRIMARY: ("P", "lead"),
    State.SECONDARY: ("S", "good"),
    State.ARBITER: ("A", "good"),
    State.ROUTER: ("R", "good"),
    State.SYNCING: ("~", "warn"),
}
_DOWN = ("!", "bad")
_CAPTIONS: dict[str, str] = {Kind.HIDDEN: "hid ", Kind.NONVOTING: "nv ", Kind.ARBITER: "arb "}


@dataclass(frozen=True)
class _Box:
    title: str
    members: list[Json]
    ailing: bool

    @property
    def sites(self) -> dict[str, list[Json]]:
        """A set in one place has one, with no name."""
        found: dict[str, list[Json]] = {}
        for member in self.members:
            found.setdefault(member.get("site") or "", []).append(member)
        return found or {"": []}

    @property
    def across(self) -> int:
        return min(max(map(len, self.sites.values())), _ACROSS)

    @property
    def width(self) -> int:
        letters = max(len(_short(text)) for text in (self.title, *self.sites))
        return 2 * _PAD + max(self.across * _CELL, ceil(letters * _LETTER))

    @property
    def height(self) -> int:
        return _HEAD + sum(_height(site, members) for site, members in self.sites.items()) + 2


def _height(site: str, members: list[Json]) -> int:
    return _SITE_HEAD * bool(site) + max(1, ceil(len(members) / _ACROSS)) * _CELL_HEIGHT


def picture(status: Json) -> Markup:
    """Empty where nothing was seen."""
    replsets = dict(status["replsets"])
    if not replsets:
        return Markup()
    top = [_routers(status["routers"])] if status["sharded"] else []
    if top and CONFIG_REPLSET in replsets:
        top.append(_replset("config servers", replsets.pop(CONFIG_REPLSET)))
    boxes = [_replset(name, replset) for name, replset in replsets.items()]
    parts: list[Markup] = []
    wires, left = "", 1 + _TRUNK * bool(top)
    right, bottom, middle = left, 1, 1 + _HEAD + 16
    for box in top:
        wires += f"M{right - (_GAP * 3 if parts else _TRUNK)} {middle}H{right}"
        parts.append(_drawn(box, right, 1, box.width))
        right, bottom = right + box.width + _GAP * 3, max(bottom, 1 + box.height)
    right -= _GAP * 3 * bool(top)
    width = max((box.width for box in boxes), default=1)
    across = max(1, (_WIDTH - left + _GAP) // (width + _GAP))
    for first in range(0, len(boxes), across):
        row, y = boxes[first : first + across], bottom + 2 * _GAP * bool(top)
        for column, box in enumerate(row):
            x = left + column * (width + _GAP)
            wires += f"M1 {middle}V{y - _GAP}H{x + width // 2}V{y}" if top else ""
            parts.append(_drawn(box, x, y, width))
            right = max(right, x + width)
        bottom = y + max(box.height for box in row)
    said = f"The topology of {status['name']}"
    return tag("svg", tag("path", d=wires), *parts, width=right + 1, height=bottom + 1, role="img", aria_label=said)


def legend() -> Markup:
    samples = [
        *((state, state, Kind.ARBITER if state is State.ARBITER else Kind.DATA) for state in map(State, _LOOKS)),
        ("not serving", State.SILENT, Kind.DATA),
        ("hidden or non-voting", State.SECONDARY, Kind.HIDDEN),
    ]
    items = [
        tag("li", tag("svg", _symbol(state, kind), width=20, height=20, viewBox="-18 -18 36 36"), words)
        for words, state, kind in samples
    ]
    return tag("ul", *items, class_="legend")


def _routers(routers: list[Json]) -> _Box:
    members = [
        {"name": item["name"], "kind": Kind.MONGOS, "state": State.ROUTER if item["ready"] else "not ready"}
        for item in routers
    ]
    return _Box("routers", members, not all(item["ready"] for item in routers))


def _replset(title: str, replset: Json) -> _Box:
    if not replset["members"]:
        return _Box(f"{title}: no members", [], False)
    note = "" if replset["healthy"] else ": unhealthy" if replset["primary"] else ": no primary"
    return _Box(title + note, replset["members"], bool(note))


def _short(title: str) -> str:
    """Names that are alike mostly differ at the end."""
    half = _MOST_LETTERS // 2
    return title if len(title) <= _MOST_LETTERS else f"{title[: half - 1]}…{title[-half:]}"


def _drawn(box: _Box, x: int, y: int, width: int) -> Markup:
    parts = [
        tag("title", box.title),
        tag("rect", width=width, height=box.height, rx=8, class_="box ailing" if box.ailing else "box"),
        tag("text", _short(box.title), x=_PAD, y=19, class_="title"),
    ]
    left, top = (width - (box.across - 1) * _CELL) // 2, _HEAD
    for site, members in box.sites.items():
        if site:
            parts.append(tag("path", d=f"M0 {top}H{width}", stroke_dasharray="3 4"))
            parts.append(tag("text", _short(site), x=width // 2, y=top + 15, class_="sub"))
        for index, member in enumerate(members):
            row, column = divmod(index, _ACROSS)
            place = f"{left + column * _CELL} {top + _SITE_HEAD * bool(site) + 16 + row * _CELL_HEIGHT}"
            title = tag("title", f"{member['name']}: {member['state']}")
            caption = tag("text", _caption(member), y=29, class_="sub")
            symbol = _symbol(member["state"], member["kind"])
            parts.append(tag("g", title, symbol, caption, transform=f"translate({place})"))
        top += _height(site, members)
    return tag("g", *parts, transform=f"translate({x} {y})")


def _caption(member: Json) -> str:
    """A pod's ordinal, or the end of a host's own name."""
    name: str = member["name"]
    if is_external(name):
        host = name.rpartition(":")[0]
        name = (host.rpartition(".")[2] if host[0].isdigit() else host.partition(".")[0])[-6:]
    return _CAPTIONS.get(member["kind"], "") + name.rpartition("-")[2]


def _symbol(state: str, kind: str) -> Markup:
    """The shape tells the kind, and the letter the state."""
    letter, tone = _LOOKS.get(state, _DOWN)
    if kind == Kind.ARBITER:
        shape = tag("polygon", points="0,-16 16,0 0,16 -16,0")
    elif kind == Kind.MONGOS or state == State.ROUTER:
        shape = tag("rect", x=-14, y=-14, width=28, height=28, rx=5)
    else:
        shape = tag("circle", r=14, stroke_dasharray="4 3" if kind in (Kind.HIDDEN, Kind.NONVOTING) else None)
    return tag("g", shape, tag("text", letter, y=5), class_=f"node {tone}")
