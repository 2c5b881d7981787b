"""Parsers for single values. Each takes the value and the path that a message should name."""

from __future__ import annotations

import difflib
import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import yaml

from . import bounds
from .data import MANAGER, Json
from .errors import InputError
from .quantity import parse_quantity, to_bytes

Parser = Callable[[Any, str], Any]
_P = TypeVar("_P", bound=Parser)

_DURATION = r"([0-9]{1,10}[smhdy])+"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DNS_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_TEXT = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_SMALLEST_SIZE = 1024**2
TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")
RESERVED_LABELS = tuple(
    f"app.kubernetes.io/{key}" for key in ("name", "instance", "managed-by", "part-of", "component", "replset")
)


def accepts(**shape: Any) -> Callable[[_P], _P]:
    """Notes what a parser takes, for the JSON Schema. There, a parser without such a note takes anything."""

    def note(parser: _P) -> _P:
        vars(parser)["shape"] = shape
        return parser

    return note


def _wrong_type(value: Any, path: str, wanted: str) -> InputError:
    # Only the type: the value could be a secret put in the wrong place.
    types = {dict: "a mapping", list: "a list", bool: "true or false", str: "text", type(None): "nothing"}
    return InputError(path, f"expected {wanted}, but found {types.get(type(value), 'a number')}.")


def suggestion(word: str, known: Iterable[str]) -> str:
    if not (choices := sorted(known)):
        return "There is none to choose from."
    close = difflib.get_close_matches(word, choices, n=1, cutoff=0.65)
    close = close or [one for one in choices if one.lower() == word.lower()]
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


@accepts(types=["string"])
def text(value: Any, path: str) -> str:
    if not isinstance(value, str):
        raise _wrong_type(value, path, "text")
    return value


@accepts(types=["string", "integer", "boolean"])
def scalar_text(value: Any, path: str) -> str:
    """Text that YAML may have read as a number or a boolean."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        raise InputError(path, f"YAML read this as the number {value}, which may drop zeros. Put it in quotes.")
    return str(value) if isinstance(value, int) else text(value, path)


@accepts(boolean=(*TRUE_WORDS, *FALSE_WORDS))
def boolean(value: Any, path: str) -> bool:
    word = _shown(value, path, "true or false").lower()
    if word not in (*TRUE_WORDS, *FALSE_WORDS):
        raise InputError(path, f"expected true or false, but found '{value}'.")
    return word in TRUE_WORDS


def integer(lowest: int, highest: int) -> Parser:
    @accepts(integer=(lowest, highest))
    def parse(value: Any, path: str) -> int:
        match = re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", _shown(value, path, "a whole number"))
        if match is None or not lowest <= int(match[1]) <= highest:
            raise InputError(path, f"expected a whole number from {lowest} to {highest}, but found '{value}'.")
        return int(match[1])

    return parse


@accepts(matching=_DURATION)
def duration(value: Any, path: str) -> int:
    word = str(value).strip()
    if not re.fullmatch(_DURATION, word):
        raise InputError(
            path, f"'{word}' is not a duration. Give it a unit (s, m, h, d or y) and no fraction, as in 1h30m."
        )
    seconds = sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"([0-9]+)(.)", word))
    if not _UNITS["m"] <= seconds <= 10 * _UNITS["y"]:
        raise InputError(path, f"{word} is not between a minute and ten years.")
    return seconds


def choice(*choices: str) -> Parser:
    @accepts(choices=choices)
    def parse(value: Any, path: str) -> str:
        word = scalar_text(value, path).strip()
        if word not in choices:
            raise InputError(path, f"'{word}' is not allowed. {suggestion(word, choices)}")
        return word

    return parse


def matching(pattern: str, longest: int, rule: str) -> Parser:
    @accepts(matching=pattern)
    def parse(value: Any, path: str) -> str:
        word = scalar_text(value, path).strip()
        if len(word) > longest or not re.fullmatch(pattern, word):
            raise InputError(path, f"'{word}' is not valid. Use at most {longest} {rule}.")
        return word

    return parse


dns_label = matching(_DNS_LABEL, 63, "lower-case letters, digits and inner hyphens")
dns_name = matching(_DNS_NAME, 253, "lower-case letters, digits, and inner hyphens and dots")
service_name = matching(
    rf"(?=[a-z]){_DNS_LABEL}", 63, "lower-case letters, digits and inner hyphens, starting with a letter"
)
image = matching(r"(?a)\w[\w.:/@-]*", 512, "characters with no space, as in 'mongo:8.0'")
label_value = matching(f"({_LABEL_TEXT})?", 63, "letters, digits, and inner hyphens, dots and underscores")
_label_key = matching(f"({_DNS_NAME}/)?{_LABEL_TEXT}", 317, "characters, as in 'team' or 'example.com/team'")


@accepts(like=text)
def network(value: Any, path: str) -> str:
    try:
        return str(ipaddress.ip_network(text(value, path).strip()))
    except ValueError as error:
        raise InputError(path, f"'{value}' is not a network such as 10.0.0.0/8.") from error


@accepts(quantity=0)
def quantity(value: Any, path: str) -> str:
    word = _shown(value, path, "a quantity")
    if parse_quantity(word) is not None:
        return word
    if match := re.fullmatch(r"([0-9.]+) ?([KMGT])i?B?", word, re.IGNORECASE):
        number, unit = match[1], match[2].upper()
        hint = f"Write {number}{unit}i (powers of 1024) or {number}{unit.replace('K', 'k')} (powers of 1000)."
    else:
        hint = "Write it as Kubernetes does, such as 10Gi or 500m."
    raise InputError(path, f"'{word}' is not a Kubernetes quantity. {hint}")


@accepts(quantity=_SMALLEST_SIZE)
def byte_size(value: Any, path: str) -> str:
    word = quantity(value, path)
    if to_bytes(word) < _SMALLEST_SIZE:
        size = to_bytes(word)
        raise InputError(path, f"'{word}' means {size} bytes to Kubernetes. Give a unit, such as Mi or Gi.")
    return word


@accepts(types=["object"])
def native_mapping(value: Any, path: str) -> Json:
    """A Kubernetes or MongoDB value, whose inside the server validates."""
    if not isinstance(value, dict):
        raise _wrong_type(value, path, "a mapping")
    return value


@accepts(types=["object", "string"])
def yaml_mapping(value: Any, path: str) -> Json:
    """A native mapping, or its YAML text."""
    if isinstance(value, str):
        if len(value) > bounds.LONGEST_YAML:
            raise InputError(path, f"this YAML has {len(value)} characters, and {bounds.LONGEST_YAML} is the most.")
        try:
            # Before it is loaded, which writes out the aliases of merge keys.
            if problem := bounds.excess(yaml.compose(value, yaml.SafeLoader)):
                raise ValueError(problem)
            value = json.loads(json.dumps(yaml.safe_load(value) or {}, default=str))
        except RecursionError:
            raise InputError(path, f"this YAML does not hold plain settings: {bounds.TOO_DEEP}.") from None
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}" if mark else ""
            raise InputError(path, f"this is not YAML{where}: {yaml_problem(error)}.") from None
        except (TypeError, ValueError) as error:  # Also an impossible date, or a date as a key.
            raise InputError(path, f"this YAML does not hold plain settings: {error}.") from error
    return native_mapping(value, path)


def yaml_problem(error: yaml.YAMLError) -> str:
    """PyYAML quotes an alias or a tag, which may be a password."""
    problem = str(getattr(error, "problem", error))
    return "put text that starts with *, & or ! in quotes" if re.search("alias|anchor|tag", problem) else problem


def native(fields: Mapping[str, Parser], required: Iterable[str] = ()) -> Parser:
    """A native mapping, of which we read these fields before any server has seen it."""

    @accepts(native=fields, required=required)
    def parse(value: Any, path: str) -> Json:
        given = native_mapping(value, path)
        for key in required:
            if given.get(key) is None:
                raise InputError(path, f"'{key}' is required.")
        present = [key for key in fields if given.get(key) is not None]
        return given | {key: fields[key](given[key], f"{path}.{key}") for key in present}

    return parse


def list_of(item: Parser) -> Parser:
    @accepts(list_of=item)
    def parse(value: Any, path: str) -> list[Any]:
        if not isinstance(value, list):
            raise _wrong_type(value, path, "a list")
        return [item(entry, f"{path}[{index}]") for index, entry in enumerate(value)]

    return parse


def words(item: Parser) -> Parser:
    """A list, or the comma-separated text that a survey or `-e` gives."""

    @accepts(words=item)
    def parse(value: Any, path: str) -> Any:
        return list_of(item)(value.replace(",", " ").split() if isinstance(value, str) else value, path)

    return parse


@accepts(types=["string", "integer", "boolean", "array"])
def plan_ids(value: Any, path: str) -> str:
    if not isinstance(value, list):
        return scalar_text(value, path)
    # Empty text would approve any plan.
    if not (joined := " ".join(list_of(scalar_text)(value, path)).strip()):
        raise InputError(path, "the list holds no plan ID.")
    return joined


def mapping_of(key: Parser, item: Parser) -> Parser:
    @accepts(mapping_of=item)
    def parse(value: Any, path: str) -> Json:
        entries = native_mapping(value, path)
        names = [str(key(name, path)) for name in entries]
        unique(names, path)
        return {name: item(entry, f"{path}.{name}") for name, entry in zip(names, entries.values(), strict=True)}

    return parse


labels = mapping_of(_label_key, label_value)
annotations_ = mapping_of(_label_key, scalar_text)


@accepts(like=labels)
def user_labels(value: Any, path: str) -> Json:
    parsed: Json = labels(value, path)
    for key in parsed:
        if key in RESERVED_LABELS or key.startswith(f"{MANAGER}/"):
            raise InputError(f"{path}.{key}", "the collection sets this label, and finds its objects by it.")
    return parsed


def unknown_option(path: str, written: str, hint: str) -> InputError:
    """YAML reads `{password:secret}` as one key, whose second half must not be shown."""
    key, *value = re.split("[:=]", written, maxsplit=1)
    return InputError(
        f"{path}.{key}", "put a colon and a space between it and its value." if value else f"unknown option. {hint}"
    )


def is_on(value: Any) -> bool:
    return bool(value) and str(value).strip().lower() not in FALSE_WORDS


def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])([A-Z])", r"_\1", key).lower()


def options(
    fields: Mapping[str, Parser], required: Iterable[str] = (), field_of: Callable[[str], str] = snake_case
) -> Parser:
    """A mapping with our own keys. A key set to nothing counts as absent."""

    @accepts(options=fields, required=required)
    def parse(value: Any, path: str) -> Json:
        parsed: Json = {}
        spellings: dict[str, str] = {}
        for written, entry in native_mapping(value, path).items():
            key = field_of(str(written))
            if key not in fields:
                raise unknown_option(path, written, suggestion(key, fields))
            if spellings.setdefault(key, written) != written:
                raise InputError(path, f"'{spellings[key]}' and '{written}' are the same option. Keep one.")
            if entry is not None:
                parsed[key] = fields[key](entry, f"{path}.{written}")
        for key in required:
            if key not in parsed:
                raise InputError(path, f"'{key}' is required.")
        return parsed

    return parse


_named = options({"name": dns_name}, ["name"])
key_reference = options({"name": dns_name, "key": text}, ["name"])


@accepts(either=(_named, dns_name))
def reference(value: Any, path: str) -> Any:
    """An object's name, plain or as Kubernetes writes it: {name: NAME}."""
    return _named(value, path)["name"] if isinstance(value, dict) else dns_name(value, path)


def switch(fields: Mapping[str, Parser]) -> Parser:
    """Options that `true` turns on with their defaults, and that `false` or `enabled: false` turn off, as None."""
    with_enabled = options({"enabled": boolean, **fields})

    @accepts(either=(with_enabled, boolean))
    def parse(value: Any, path: str) -> Json | None:
        if isinstance(value, str) and value.strip().lower() not in (*TRUE_WORDS, *FALSE_WORDS):
            raise _wrong_type(value, path, "true, false or a mapping")
        given: Json = with_enabled(value if isinstance(value, dict | list) else {"enabled": boolean(value, path)}, path)
        return given if given.pop("enabled", True) else None

    return parse


def unique(names: Iterable[object], path: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(path, f"'{name}' is listed twice.")
        seen.add(name)


def require_confirmation(value: Any, cluster: str, consequence: str) -> None:
    if cluster not in words(scalar_text)(value or [], "mongodb_confirm"):
        raise InputError("mongodb_confirm", f"{consequence} To go ahead, set it to '{cluster}'.")


def refused(reason: str) -> Parser:
    @accepts(refused=reason)
    def parse(_value: Any, path: str) -> None:
        raise InputError(path, reason)

    return parse


def _shown(value: Any, path: str, wanted: str) -> str:
    """For a message to quote. A mapping or a list in the wrong place may hold a secret."""
    if isinstance(value, dict | list):
        raise _wrong_type(value, path, wanted)
    return str(value).strip()
