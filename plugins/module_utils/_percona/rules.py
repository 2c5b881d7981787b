"""What the tables are made of. A rule takes a field's value, and gives the options that it turns into."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._base import values
from .._base.data import Json, merged
from .._base.errors import InputError
from .._base.values import is_on


@dataclass
class Findings:
    """Each is a field and a reason."""

    warnings: list[tuple[str, str]] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)  # Bad values, which cannot be waived.


@dataclass(frozen=True)
class Place:
    """A field of the file, and what a rule may need to know besides its value."""

    path: str
    findings: Findings
    written_name: str
    name: str  # Differs from the file's where mongodb_name is set.
    beside: Json

    def __truediv__(self, key: object) -> Place:
        return replace(self, path=f"{self.path}.{key}".removeprefix("."))

    def warn(self, reason: str) -> Json:
        self.findings.warnings.append((self.path, reason))
        return {}

    def refuse(self, reason: str) -> Json:
        self.findings.refusals.append((self.path, reason))
        return {}


Rule = Callable[[Any, Place], Json]


def apply(rule: Rule, value: Any, at: Place) -> Json:
    """A bad value is noted, so that one message can name them all."""
    try:
        return rule(value, at)
    except InputError as error:
        at.findings.mistakes.append(str(error))
        return {}


def section(table: Mapping[str, Rule]) -> Rule:
    def convert(value: Any, at: Place) -> Json:
        given = values.native_mapping(value, at.path)
        for key in given:
            if key not in table:
                hint = values.suggestion(key, table)
                (at / key).refuse(f"unknown field. {hint}" if hint.startswith("Did") else "unknown field.")
        # In the table's order, so that it decides between two fields that set one option.
        present = [key for key in table if given.get(key) not in (None, "", [])]
        return merged(*(apply(table[key], given[key], at / key) for key in present))

    return convert


def under(option: str, value: Any) -> Json:
    head, _dot, rest = option.partition(".")
    return {head: under(rest, value) if rest else value}


def to(option: str, parser: values.Parser) -> Rule:
    return lambda value, at: under(option, parser(value, at.path))


def into(option: str, rule: Rule) -> Rule:
    return lambda value, at: under(option, options) if (options := rule(value, at)) else {}


def each(option: str, rule: Rule) -> Rule:
    """A list, whose entries a message names by their name. An entry that gives nothing is left out."""

    def convert(value: Any, at: Place) -> Json:
        entries = enumerate(values.list_of(values.native_mapping)(value, at.path))
        made = [apply(rule, entry, at / (entry.get("name") or entry.get("role") or index)) for index, entry in entries]
        return {option: list(filter(None, made))} if any(made) else {}

    return convert


def enabled(value: Any, at: Place) -> bool:
    given = values.native_mapping(value, at.path)
    if "enabled" not in given:  # The section is off, so nothing else would look at its keys.
        for key in difflib.get_close_matches("enabled", given, cutoff=0.75):
            (at / key).refuse("unknown field. Did you mean 'enabled'?")
    return values.boolean(given.get("enabled") or False, f"{at.path}.enabled")


def if_enabled(rule: Rule) -> Rule:
    """Percona reads nothing else of a section that is off."""
    return lambda value, at: rule(value, at) if enabled(value, at) else {}


def no_effect(_value: Any, _at: Place) -> Json:
    """For a field that another rule reads, or that says nothing about the cluster."""
    return {}


def _differs(value: Any, same: tuple[Any, ...]) -> bool:
    return _loosely(value) not in map(_loosely, same) if same else is_on(value)


def _loosely(value: Any) -> str:
    """Equal for 1 and "1"."""
    return str(value).replace("'", "").strip().lower()


def warned(reason: str, *same: Any) -> Rule:
    """`same` are the values that ask for what happens anyway. By default those are the false and empty ones."""
    return lambda value, at: at.warn(reason) if _differs(value, same) else {}


def refused(reason: str, *same: Any) -> Rule:
    return lambda value, at: at.refuse(reason) if _differs(value, same) else {}


left_out = warned("left out, since there is no such option.")
operators_own = warned("left out, since it is for the operator.")
probe = warned("left out. Pods have a readiness probe of the collection's, and no liveness probe.")
