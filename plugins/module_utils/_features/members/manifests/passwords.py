"""The passwords in a group's `configuration`, which go into a Secret and not into its ConfigMap."""

from __future__ import annotations

import json

from ...._base.data import Json, dig
from ...._model.cluster import Cluster
from ...._model.component import Group
from ...._model.kubernetes.container import Mount

_VOLUME, _DIR = "mongodb-passwords", "/etc/operatorless/passwords"

# A part of the server's start script.
FILL_PASSWORDS = r"""configuration=$(<"$3")
for file in /etc/operatorless/passwords/*; do
  configuration=${configuration//"SECRET(${file##*/})"/"$(<"$file")"}
done
(umask 077 && printf '%s\n' "$configuration" >$private/server.conf)
set -- "${@:1:2}" $private/server.conf "${@:4}"
"""


def split_passwords(settings: Json, path: str = "") -> tuple[Json, dict[str, str]]:
    """The settings with a mark in place of each password, and the passwords as YAML, by their dotted names."""
    marked, passwords = Json(), dict[str, str]()
    for key, value in settings.items():
        if isinstance(value, dict):
            value, inner = split_passwords(value, f"{path}{key}.")
            passwords |= inner
        elif key.lower().endswith("password") and key.isalnum() and value != "":
            value, passwords[path + key] = f"SECRET({path}{key})", json.dumps(value, ensure_ascii=False)
        marked[key] = value
    return marked, passwords


def passwords_secret(cluster: Cluster, group: Group) -> str:
    """Each change gets a new Secret, so that it is rolled out, and can be undone, like any other."""
    version = cluster.existing.password_versions.get(group.statefulset, 1)
    return f"{group.statefulset}-passwords-{version}" if version and split_passwords(group.configuration)[1] else ""


def passwords_mount(secret: str) -> Mount:
    return _VOLUME, _DIR, {"secret": {"secretName": secret}}


def mounted_passwords(template: Json | None) -> str:
    """Of a pod too."""
    volumes = dig(template, "spec", "volumes", default=[])
    return next((volume["secret"]["secretName"] for volume in volumes if volume["name"] == _VOLUME), "")
