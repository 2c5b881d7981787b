"""Chooses what goes into a bundle for a support case, and takes the secrets out of it."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from ..._base.data import Json, dig, label, name_of
from ..._model.kubernetes import meta

HIDDEN = "(hidden)"
_SHORTEST = 4  # Anything shorter is a part of nearly every line.
_LOGIN_NAME = re.compile(r"(?i).*user(name)?")
_SUSPECT = re.compile(r"(?i)pass|pwd|secret|token|key|credential|auth|ur[il]|dsn")
_LOGIN_IN_URL = re.compile(r"(://[^/\s:@\"]*:)[^/\s\"]+@")
_COPY_OF_ITSELF = "kubectl.kubernetes.io/last-applied-configuration"


def referenced_secrets(value: Any) -> Iterator[str]:
    """In volumes, the environment and pull secrets, at any depth of an object."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key == "secretName" and isinstance(inner, str):
            yield inner
        elif key.lower().endswith(("secret", "secretref", "secretkeyref")) and dig(inner, "name"):
            yield inner["name"]
        elif key == "imagePullSecrets":
            yield from (one["name"] for one in inner if one.get("name"))
        for item in inner if isinstance(inner, list) else [inner]:
            yield from referenced_secrets(item)


def presentable(live: Json) -> Json:
    """A Secret keeps only its keys. Hooks and variables are the user's text, and may hold anything."""
    metadata = {key: value for key, value in live["metadata"].items() if key != "managedFields"}
    annotations = {key: value for key, value in metadata.get("annotations", {}).items() if key != _COPY_OF_ITSELF}
    shown: Json = _without_variables(live | {"metadata": metadata | {"annotations": annotations}})
    if live["kind"] == "Secret":
        shown["metadata"]["annotations"] = dict.fromkeys(annotations, HIDDEN)
    if live["kind"] == "Secret" or label(live, meta.HOOK) or label(live, meta.SAVED):
        shown["data"] = dict.fromkeys(live.get("data", {}), HIDDEN)
    return shown


def _without_variables(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_variables(item) for item in value]
    if not isinstance(value, dict):
        return value
    shown = {key: _without_variables(item) for key, item in value.items()}
    return shown | {"value": HIDDEN} if _is_suspect(value) else shown


def _is_suspect(variable: Json) -> bool:
    name = variable.get("name")
    return isinstance(name, str) and isinstance(variable.get("value"), str) and bool(_SUSPECT.search(name))


def concerns(event: Json, objects: Iterable[Json], cluster: str) -> bool:
    """Also one about a pod or a claim that is gone."""
    name = dig(event, "involvedObject", "name", default="")
    return bool(re.match(rf"(mongod-data-)?{cluster}-", name)) or name in map(name_of, objects)


class Censor:
    """Hides the values of Secrets wherever they turn up, as in the output of a hook."""

    def __init__(self, secrets: Iterable[Json]) -> None:
        values = (
            base64.b64decode(value)
            for secret in secrets
            for key, value in secret.get("data", {}).items()
            if not _LOGIN_NAME.fullmatch(key)
        )
        forms = {form for value in values for form in _forms(value) if len(form) >= _SHORTEST}
        self._forms = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, HIDDEN)
        return _LOGIN_IN_URL.sub(rf"\1{HIDDEN}@", text)

    def values(self, value: Any) -> Any:
        """Of JSON, which stays well formed."""
        if isinstance(value, dict):
            return {key: self.values(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.values(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _forms(value: bytes) -> Iterator[str]:
    yield base64.b64encode(value).decode()
    for line in value.decode(errors="replace").splitlines():
        if not line.startswith("-----"):
            # A keyfile with two keys is a YAML list.
            for text in (line.strip(), line.strip().removeprefix("- ").strip('"')):
                yield from (text, quote(text, safe=""), quote_plus(text))
                yield from (json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
