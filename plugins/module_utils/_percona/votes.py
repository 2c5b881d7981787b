"""Deals out votes as Percona does. That depends on the sizes, so it comes after the inventory's are known."""

from __future__ import annotations

from .._base import values
from .._base.data import Json, dig, merged
from .._base.values import is_on
from .._model.member import MOST_MEMBERS, MOST_VOTERS
from .rules import Place

_size = values.integer(0, MOST_MEMBERS)


def with_votes(replset: Json, variables: Json, at: Place) -> Json:
    defaults, hidden = variables["member_defaults"], replset.get("hidden")
    data = _size(replset.get("size") or defaults.get("size") or 3, at.path)
    hiding, arbiters = (
        0 if replset.get(kind) is None else _size(dig(replset, kind, "size", default=1), at.path)
        for kind in ("hidden", "arbiter")
    )
    result = _within(replset, data, at) | ({"hidden": _within(hidden, hiding, at / "hidden")} if hidden else {})
    layers = [defaults, replset, hidden]
    overrides = [override for layer in layers for override in dig(layer, "overrides", default={}).values()]
    if any(dig(layer, "votes") is not None for layer in (*layers, *overrides)):
        return result
    voters = min(data + hiding, max(MOST_VOTERS - arbiters, 1))
    # Without its unsafe flag Percona refuses an even number of data members, and so will our own check.
    may_demote = voters > data or data > voters or is_on(variables.get("allow_unsafe"))
    voters -= (voters + arbiters) % 2 == 0 and voters > 1 and may_demote
    if voters < data + hiding:
        at.warn(f"as in Percona, only the first {voters} of its {data + hiding} data and hidden members have a vote.")
    if voters < data:
        result = merged(result, {"overrides": {str(n): {"votes": 0, "priority": 0} for n in range(voters, data)}})
    if voters > data:
        silent = {str(ordinal): {"votes": 0} for ordinal in range(voters - data, hiding)}
        result = merged(result, {"hidden": {"votes": 1} | ({"overrides": silent} if silent else {})})
    return result


def _within(group: Json, size: int, at: Place) -> Json:
    kept = {
        ordinal: override for ordinal, override in dig(group, "overrides", default={}).items() if int(ordinal) < size
    }
    if kept == dig(group, "overrides", default={}):
        return group
    at.warn("overrides for members beyond its size are left out, as in Percona.")
    return group | {"overrides": kept}
