"""Kubernetes takes no "1000" for a number and no 2 for a label's value, though Jinja and YAML produce both."""

from __future__ import annotations

import re
from typing import Any

from . import values

_NUMBERS = (
    *("runAsUser", "runAsGroup", "fsGroup", "supplementalGroups", "tolerationSeconds", "weight", "maxSkew"),
    *("minDomains", "containerPort", "hostPort", "port", "defaultMode", "mode", "expirationSeconds", "seconds"),
    *("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "terminationGracePeriodSeconds"),
    *("failureThreshold", "successThreshold", "lun", "partition"),
)
_BOOLEANS = (
    *("allowPrivilegeEscalation", "privileged", "readOnlyRootFilesystem", "runAsNonRoot"),
    *("optional", "readOnly", "stdin", "stdinOnce", "tty"),
)
_TEXTS = ("args", "command", "value", "values", "key", "name", "namespaces", "secretName", "claimName", "subPath")
# Their keys are the user's, and so say nothing about a type.
_TEXT_MAPPINGS = ("matchLabels", "labels", "annotations", "volumeAttributes", "options")


def typed(parser: values.Parser) -> values.Parser:
    """For a part of a pod. What cannot be converted is left for the API server to name."""

    @values.accepts(like=parser)
    def parse(value: Any, path: str) -> Any:
        return parser(_converted(value, path, "", ""), path)

    return parse


def _converted(value: Any, path: str, key: str, parent: str) -> Any:
    if isinstance(value, dict):
        return {name: _converted(item, f"{path}.{name}", name, key) for name, item in value.items()}
    if isinstance(value, list):
        return [_converted(item, f"{path}[{index}]", key, parent) for index, item in enumerate(value)]
    if parent in _TEXT_MAPPINGS or (key in _TEXTS and parent != "exitCodes"):
        return None if value is None else values.scalar_text(value, path)
    word = value.strip().lower() if isinstance(value, str) else ""
    # Not with a zero first: a file mode of "0644" could be meant as octal.
    if (key in _NUMBERS or parent == "exitCodes") and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word):
        return int(word)
    return values.boolean(word, path) if key in _BOOLEANS and word else value
