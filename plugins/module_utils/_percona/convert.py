"""From a Percona file, and the variables beside it, to our variables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base import values
from .._base.data import Json, dig
from .._base.errors import InputError
from .overlay import checked, overlay
from .reading import choose
from .resource import convert_resource
from .rules import Findings, Place
from .votes import with_votes

IGNORE = "mongodb_percona_ignore"


@dataclass(frozen=True)
class Conversion:
    variables: Json  # Without their prefix.
    warnings: list[str]


def identity(found: list[Any], source: str, beside: Json, host: str | None = None) -> Json:
    """The name and the namespace. The host's name only picks among several clusters."""
    resource, _others = choose(found, beside.get("name") or host, source)
    given = {key: beside.get(key) or dig(resource, "metadata", key) for key in ("name", "namespace")}
    if not given["name"]:
        raise InputError(source, "the cluster has no metadata.name. Give it one, or set mongodb_name.")
    return given


def convert(found: list[Any], source: str, beside: Json, ignore: Any = None, host: str | None = None) -> Conversion:
    """`found` are the file's documents, and `source` is what messages call the file."""
    ignored = values.words(values.text)(ignore or [], IGNORE)
    names, given, findings = identity(found, source, beside, host), checked(beside), Findings()
    resource, others = choose(found, beside.get("name") or host, source)
    at = Place("", findings, str(dig(resource, "metadata", "name", default="")), str(names["name"]), given)
    for other in others:
        (at / other).warn("not applied. If the cluster needs it, apply it with kubectl.")
    converted = convert_resource(resource, at)
    # Only by its whole name: `annotations`, meant for a warning, must not waive a claim's as well.
    refusals = [(field, reason) for field, reason in findings.refusals if field not in ignored]
    if findings.mistakes or refusals or "replsets" not in converted:
        problems = [*findings.mistakes, *_lines(refusals)] or ["spec.replsets: it is empty."]
        fields = ", ".join(dict.fromkeys(field for field, _reason in refusals))
        advice = f"\nTo go on without what they ask for, add to {IGNORE}: {fields}" if refusals else ""
        raise InputError(source, "these cannot be carried over:" + "".join(f"\n- {p}" for p in problems) + advice)
    variables = {key: value for key, value in names.items() if value} | overlay(converted, given)
    own = {entry["name"] for entry in converted["replsets"]}
    variables["replsets"] = [
        with_votes(entry, variables, at / "spec.replsets" / entry["name"]) if entry["name"] in own else entry
        for entry in variables["replsets"]
    ]
    if "config_server" in converted:
        variables["config_server"] = with_votes(
            variables["config_server"], variables, at / "spec.sharding.configsvrReplSet"
        )
    return Conversion(variables, [f"{source}: {line}" for line in _lines(_heeded(findings.warnings, ignored))])


def _heeded(findings: list[tuple[str, str]], ignored: list[str]) -> list[tuple[str, str]]:
    endings = tuple(f".{field}" for field in ignored)
    return [(field, reason) for field, reason in findings if not f".{field}".endswith(endings)]


def _lines(findings: list[tuple[str, str]]) -> list[str]:
    fields: dict[str, dict[str, None]] = {}
    for field, reason in findings:
        fields.setdefault(reason, {})[field] = None
    return [f"{', '.join(named)}: {reason}" for reason, named in fields.items()]
