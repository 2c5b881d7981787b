"""Writes schemas/*.json from the inventory's parsers: python -m tests.generate_schema"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from plugins.module_utils._base import values
from plugins.module_utils._base.data import Json, digest
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._base.quantity import _QUANTITY
from plugins.module_utils._cluster.spec import variables
from plugins.module_utils._cluster.spec.cluster import _FEATURES, FIELDS
from plugins.module_utils._features.backups.spec.restore import _skipped, _source_options

FOLDER = Path(__file__).parents[1] / "schemas"
DRAFT = "http://json-schema.org/draft-07/schema#"  # The newest that every editor reads.
# Text that Ansible turns into a value of any type, and a survey's unanswered question.
LATER = r"\{[{%#]|^\s*\$ANSIBLE_VAULT;|^$"
_NAME = values.matching("[A-Za-z0-9][-A-Za-z0-9]*", 64, "")  # Atlas also takes capitals.
_NAMES = values.words(values.scalar_text)
# Those that the playbooks hand to a module, so that no parser of the cluster sees them.
RUN_FIELDS: dict[str, values.Parser] = {
    **dict.fromkeys(("members", "rotate_users"), _NAMES),
    **dict.fromkeys(("context", "kube_server", "report", "restore_from", "restore_time"), values.scalar_text),
    "restore_as": values.scalar_text,
    "percona_cr": values.text,
    "percona_ignore": values.words(values.text),
    "kubeconfig": values.yaml_mapping,
    "restore_namespaces": _NAMES,
    "restore_skip": _skipped,
    **dict.fromkeys(("destroy_volumes", "restore_users"), values.boolean),
    "rotate": values.words(values.choice("passwords", "keyfile", "certificates", "ca")),
    "rotate_overlap": values.integer(0, 86400),
    "recover": values.choice("majority", "credentials"),
    "fail_on": values.words(values.choice("drift", "unhealthy")),
    "restore_source": values.accepts(either=(_source_options, values.text))(lambda value, _path: value),
}


def _any_case(word: str) -> str:
    # JSON Schema's patterns take no flags.
    return "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in word.lower())


def _spellings(key: str) -> str:
    """What `snake_case` turns into this key."""
    first, *others = key.split("_")
    return _any_case(first) + "".join(f"(_{word[0]}|_?{word[0].upper()}){_any_case(word[1:])}" for word in others)


def _snake(key: str) -> str:
    return values.snake_case(re.sub("([A-Z])([A-Z][a-z])", r"\1_\2", key))


def _types(*types: str, pattern: str = "", **keywords: Any) -> Json:
    """Text passes if it is for later, or matches. One list of types gives editors clearer messages than anyOf."""
    either = rf"{LATER}|^\s*({pattern})\s*$" if pattern else LATER
    return {"type": sorted({*types, "string", "null"}), **({} if "string" in types else {"pattern": either})} | keywords


class Definitions:
    """The schemas of parsers, each kept once."""

    def __init__(self) -> None:
        self.schemas: Json = {}
        self._names: dict[str, str] = {}

    def of(self, parser: values.Parser | None, name: str) -> Json:
        schema = self._schema(getattr(parser, "shape", {}), name)
        if not schema or "$ref" in schema:
            return schema
        fingerprint = digest(schema)
        if fingerprint not in self._names:
            self._names[fingerprint] = name
            self.schemas[name] = schema
        return {"$ref": f"#/definitions/{self._names[fingerprint]}"}

    def _schema(self, shape: Json, name: str) -> Json:
        match shape:
            case {"like": parser}:
                return self.of(parser, name)
            case {"either": parsers}:
                return {"anyOf": [self.of(parser, f"{name}.{index}") for index, parser in enumerate(parsers)]}
            case {"types": types}:
                return _types(*types)
            case {"boolean": words}:
                return _types("boolean", "integer", pattern="|".join(map(_any_case, words)), minimum=0, maximum=1)
            case {"integer": (lowest, highest)}:
                return _types("integer", pattern=r"-?[0-9][0-9_]*(\.0)?", minimum=lowest, maximum=highest)
            case {"quantity": smallest}:
                return _types("number", pattern=_QUANTITY.pattern, minimum=smallest)
            case {"choices": choices}:
                return {"anyOf": [{"enum": list(choices)}, _types(pattern="|".join(choices))]}
            case {"matching": pattern}:
                # Python reads \w and \u otherwise than an editor does. YAML 1.1 reads `Yes` as a name of `true`.
                portable = not re.search(r"\\[wu]", pattern)
                truth = "|".join(map(_any_case, ("yes", "no", "on", "off")))
                words = f"{pattern}|{truth}" if re.fullmatch(pattern, "true") else pattern
                return _types("integer", "boolean", *([] if portable else ["string"]), pattern=words)
            case {"list_of": item}:
                return _types("array", items=self.of(item, f"{name}.item"))
            case {"words": item}:
                items = self.of(item, f"{name}.item")
                if choices := "|".join(getattr(item, "shape", {}).get("choices", ())):
                    return _types("array", pattern=rf"[\s,]*(({choices})([\s,]+|$))*", items=items)
                return _types("array", "string", items=items)
            case {"mapping_of": item}:
                return _types("object", additionalProperties=self.of(item, f"{name}.value"))
            case {"sections": sections}:
                section = self.of(values.native_mapping, f"{name}.section")
                return _types("object", "string", properties=dict.fromkeys(sections, section))
            case {"native": fields}:
                schema = _types("object", properties={key: self.of(fields[key], f"{name}.{key}") for key in fields})
                if "others" in shape:
                    schema |= {"patternProperties": {shape["others"]: {}}, "additionalProperties": False}
                return schema | ({"required": list(shape["required"])} if shape.get("required") else {})
            case {"options": fields}:
                return self._options(fields, {key: _spellings(key) for key in fields}, shape.get("required", ()), name)
            case {"settings": fields, "typed": typed}:
                fields = {_snake(key): typed.get(key, parser) for key, parser in fields.items()}
                spellings = {key: "_*".join(map(_any_case, key.replace("_", ""))) for key in fields}
                return self._options(fields, spellings, (), name)
            case {"refused": reason}:
                return {"type": "null", "description": f"Refused: {reason}", "doNotSuggest": True}
            case _ if shape:
                raise ValueError(f"{name}: no schema is known for {shape}")
        return {}

    def _options(self, fields: Json, spellings: Mapping[str, str], required: Iterable[str], name: str) -> Json:
        """Editors offer the snake_case keys only, and the other spellings pass."""
        properties = {key: self.of(parser, f"{name}.{key}") for key, parser in fields.items()}
        others = {key: f"^(?!{key}$){spellings[key]}$" for key in fields}
        needed = [
            {"if": {"propertyNames": {"not": {"pattern": others[key]}}}, "then": {"required": [key]}}
            for key in required
        ]
        return _types(
            "object",
            properties=properties,
            patternProperties={others[key]: properties[key] for key in fields},
            additionalProperties=False,
        ) | ({"allOf": needed} if needed else {})


def _slips(key: str) -> Iterator[str]:
    """Likely misspellings that a run refuses. No pattern could tell them all from the user's own variables."""
    tried = {f"{key}s", re.sub("_(.)", lambda match: match[1].upper(), key)}
    for at in range(len(key)):
        tried |= {key[:at] + key[at + 1 :], key[:at] + key[at + 1 : at + 2] + key[at] + key[at + 2 :]}
    for word in sorted(tried):
        try:
            variables.reject_near_misses([variables.PREFIX + word])
        except InputError:
            yield word


def variables_schema() -> Json:
    definitions, parsers = Definitions(), RUN_FIELDS | FIELDS | {"name": _NAME}
    properties = {key: definitions.of(parsers.get(key), key) for key in sorted(set(variables._KNOWN))}
    off = _types(pattern="|".join(map(_any_case, values.FALSE_WORDS)))
    definitions.schemas["off"] = {"anyOf": [{"enum": [False, 0, [], {}]}, off]}
    for key in (*_FEATURES, "percona_cr"):
        # `if`, so that a fault inside is reported by itself.
        properties[key] = {"if": {"$ref": "#/definitions/off"}, "else": properties[key]}
    return {
        "$schema": DRAFT,
        "title": "operatorless.mongodb: a group_vars or host_vars file",
        "type": ["object", "null"],
        "properties": {variables.PREFIX + key: schema for key, schema in properties.items()},
        "patternProperties": {
            f"^{variables.PREFIX}({slips})$": {"not": {}, "description": f"Did you mean {variables.PREFIX}{key}?"}
            for key in properties
            if (slips := "|".join(_slips(key)))
        },
        "definitions": definitions.schemas,
    }


def inventory_schema() -> Json:
    host, groups = {"$ref": "variables.json"}, {"$ref": "#/definitions/groups"}
    # Ansible takes a lone name in place of a mapping.
    section = ["object", "string", "null"]
    parts = {"hosts": {"type": section, "additionalProperties": host}, "vars": host, "children": groups}
    return {
        "$schema": DRAFT,
        "title": "operatorless.mongodb: a YAML inventory",
        "allOf": [groups],
        "definitions": {
            "groups": {
                "type": section,
                "properties": {name: {"$ref": "#/definitions/ours"} for name in ("all", "mongodb")},
                # Not strict, since people keep their YAML anchors under a key that Ansible skips.
                "additionalProperties": {"$ref": "#/definitions/group"},
            },
            "group": {"properties": parts},
            "ours": {"type": ["object", "null"], "properties": parts, "additionalProperties": False},
        },
    }


def files() -> dict[Path, str]:
    schemas = {"inventory.json": inventory_schema(), "variables.json": variables_schema()}
    return {FOLDER / name: json.dumps(schema, indent=1) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, content in files().items():
        path.write_text(content)
