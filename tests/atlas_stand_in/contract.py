"""Checks an exchange against MongoDB's OpenAPI document, which its licence keeps out of this repository."""

from __future__ import annotations

import json
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

Json = dict[str, Any]

FOLDER = Path(os.environ.get("ATLAS_CONTRACT_DIR") or Path(__file__).resolve().parents[3] / "shared/atlas")
FILE = FOLDER / "admin-v2-subset.json"


class Contract:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._validators: dict[str, Any] = {}

    def check_request(self, method: str, path: str, query: Json, media: str, body: Any) -> list[str]:
        operation = self._operation(method, path)
        if operation is None:
            return [f"{method} {path} is no operation"]
        known = {self._resolved(item)["name"] for item in operation.get("parameters", [])}
        problems = [f"{method} {path} takes no parameter {name}" for name in query if name not in known]
        if "requestBody" not in operation:
            return problems + ([] if body is None else [f"{method} {path} takes no body"])
        return problems + self._check(operation["requestBody"]["content"], media, body, f"{method} {path}")

    def check_reply(self, method: str, path: str, media: str, status: int, body: Any) -> list[str]:
        what = f"the {status} reply to {method} {path}"
        if status >= 400:
            return self._check({media: {"schema": {"$ref": "#/components/schemas/ApiError"}}}, media, body, what)
        reply = (self._operation(method, path) or {}).get("responses", {}).get(str(status))
        return self._check(reply["content"], media, body, what) if reply else [f"{what} has an unknown status"]

    def _operation(self, method: str, path: str) -> Json | None:
        for template, operations in self._document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method.lower() in operations:
                return dict(operations[method.lower()])
        return None

    def _check(self, content: Json, media: str, body: Any, what: str) -> list[str]:
        if media not in content:
            return [f"{what} has no version {media}"]
        schema = content[media].get("schema")
        if not schema:
            return []
        if (key := json.dumps(schema)) not in self._validators:
            self._validators[key] = Draft7Validator(self._strict(schema))
        error = best_match(self._validators[key].iter_errors(body))
        return [f"{what}: {error.json_path}: {error.message[:300]}"] if error else []

    def _resolved(self, node: Json) -> Json:
        while "$ref" in node:
            reference, node = node["$ref"], self._document
            for part in reference.split("/")[1:]:
                node = node[part]
        return node

    def _strict(self, node: Json, inherited: Json | None = None) -> Json:
        """Plain JSON Schema, without the document's loops and slips, and with no room for an unknown key."""
        node = dict(self._resolved(node))
        properties = (inherited or {}) | node.pop("properties", {})
        for parent in map(self._resolved, node.pop("allOf", [])):
            properties = parent.get("properties", {}) | properties
        if branches := node.pop("oneOf", None):
            selector = node.get("discriminator", {})
            choices = []
            for branch in branches:
                names = [name for name, target in selector.get("mapping", {}).items() if target == branch.get("$ref")]
                chosen = {selector["propertyName"]: {"enum": names}} if names else {}
                choices.append(self._strict(branch, properties | chosen))
            return {"anyOf": choices}
        if "parameters" in properties:
            properties["parameters"] = {"type": "array"}
        if "readPreference" in properties:
            names = properties["readPreference"]["enum"]
            properties["readPreference"] = {"enum": [*names, *map(str.lower, names)]}
        if properties:
            node |= {"properties": {name: self._strict(item) for name, item in properties.items()}}
            node["additionalProperties"] = False
        if "items" in node:
            node["items"] = self._strict(node["items"])
        if r"\p{" in node.get("pattern", ""):
            del node["pattern"]
        return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") else node


@cache
def load() -> Contract | None:
    return Contract(json.loads(FILE.read_text())) if FILE.is_file() else None
