"""The `mongodb_*` variables, and how to tell a slip of the pen from a variable of the user's own."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable
from typing import Any

from ..._base import values
from ..._base.errors import InputError
from ..._base.values import suggestion
from ..._model.component import Part

PREFIX = "mongodb_"

SPEC_VARIABLES = (
    "name",
    "namespace",
    "image",
    "image_pull_secrets",
    "replsets",
    "config_server",
    "mongos",
    "member_defaults",
    "tls",
    "backup",
    "users",
    "roles",
    "paused",
    "deletion_protection",
    "monitoring",
    "addons",
    "encryption",
    "network_policy",
    "balancer",
    "join",
    "sites",
    "adopt_from",
    "labels",
    "cluster_domain",
    "default_write_concern",
    "feature_compatibility_version",
    "allow_unsafe",
    "timeout",
    "max_replication_lag",
    "maintenance_window",
    "only",
    "plan_id",
    "allow_disruption",
    "confirm",
)
# What one site must know of another. The control host hands it to a module in the spec, under OTHER_SITES.
SITE_VARIABLES = (
    *("name", "namespace", "replsets", "config_server", "mongos", "member_defaults"),
    *("tls", "cluster_domain", "paused", "sites"),
)
OTHER_SITES = "other_sites"
# Turned into the variables above on the control host, so no module sees them.
PERCONA_VARIABLES = ("percona_cr", "percona_ignore")
_ATLAS_SECRETS = ("client_id", "client_secret", "public_key", "private_key", "connection_secrets")
_ATLAS_OPTIONS = (
    *("project", "project_id", "state", "deployment", "process_args", "backup", "base_url", "government"),
    *("reconciliation_policy", "resource_policy", "adopt", "wait", "timeout"),
    *("credentials_secret", "global_credentials_secret", *_ATLAS_SECRETS),
)
# The options of atlas_deployment, and the variable that supplies each.
ATLAS_VARIABLES = {
    **{
        option: option
        for option in ("name", "namespace", "paused", "deletion_protection", "plan_id", "allow_disruption")
    },
    **{option: f"atlas_{option}" for option in _ATLAS_OPTIONS},
}
SECRET_VARIABLES = ("users", "backup", "restore_source", "kubeconfig", *(f"atlas_{key}" for key in _ATLAS_SECRETS))
CONNECTION_VARIABLES = {"kubeconfig": "kubeconfig", "context": "context", "kube_server": "expected_server"}
_OTHER_VARIABLES = (
    "serial",
    "members",
    "restore_from",
    "restore_time",
    "restore_source",
    "restore_namespaces",
    "restore_as",
    "restore_users",
    "restore_skip",
    "rotate",
    "rotate_users",
    "rotate_overlap",
    "recover",
    "adopt_step",
    "discover_to",
    "diagnose_to",
    "destroy_volumes",
    "fail_on",
    "report",
    "atlas_file",
    *ATLAS_VARIABLES.values(),
)

_KNOWN = (*SPEC_VARIABLES, *PERCONA_VARIABLES, *CONNECTION_VARIABLES, *_OTHER_VARIABLES)
# Common variables of users' own that happen to be spelt much like ours.
_NOT_OURS = ("user", "role", "names", "mongod", "mongosh", "recovery", "reports", "export", "repo", "port")
# Many a variable that earlier releases let pass is a letter away from these.
_TOO_COMMON = ("balancer", "join", "sites", "max_replication_lag")


def is_known(name: str) -> bool:
    return name.startswith(PREFIX) and name.removeprefix(PREFIX) in _KNOWN


def reject_near_misses(names: Iterable[str]) -> None:
    squeezed = {known.replace("_", ""): known for known in _KNOWN if known not in _TOO_COMMON}
    for name in sorted(names):
        key = name.removeprefix(PREFIX)
        if key == name or key in _KNOWN or key in _NOT_OURS:
            continue
        if (head := key.partition(".")[0]) in _KNOWN:
            raise InputError(name, f"Ansible does not set an option so. Set it within {PREFIX}{head}.")
        word = key.lower().replace("_", "")
        for match in difflib.get_close_matches(word, squeezed, cutoff=0.6):
            if _is_slip(word, match):
                raise InputError(
                    name, f"unknown variable. Did you mean '{PREFIX}{squeezed[match]}'? If not, rename it."
                )
        if word in ("replicasets", "replicaset", "configservers", "configsvr"):
            meant = "replsets" if word.startswith("repl") else "config_server"
            raise InputError(name, f"unknown variable. Did you mean '{PREFIX}{meant}'? If not, rename it.")


def reject_unknown_restore(names: Iterable[str]) -> None:
    """Such a variable was meant to limit a restore, which would otherwise replace everything."""
    known = [PREFIX + key for key in _KNOWN if key.startswith("restore_")]
    for name in sorted(names):
        if name.lower().replace("-", "_").startswith(f"{PREFIX}restore_") and name not in known:
            raise InputError(name, f"unknown variable. {suggestion(name, known)} If it is your own, rename it.")


def within_tags(only: Any, tags: Collection[str], skipped: Collection[str]) -> Any:
    """`mongodb_only`, narrowed by Ansible's tags."""
    for tag in {*tags, *skipped} - {*Part}:
        for match in difflib.get_close_matches(tag, Part, n=1, cutoff=0.8):
            raise InputError(f"the tag {tag}", f"no part has this name. Did you mean '{match}'?")
    tagged = [part for part in Part if part in tags and "all" not in tags]
    if not (tagged or any(part in skipped for part in Part)):
        return only
    asked = values.words(values.choice(*Part))(only or [], "mongodb_only") or Part
    if not (parts := [str(part) for part in tagged or Part if part in asked and part not in skipped]):
        raise InputError("mongodb_only", "together with --tags and --skip-tags, it leaves no part to deploy.")
    return parts


def _is_slip(word: str, known: str) -> bool:
    """One letter added, dropped or changed, or two swapped; in a long name, twice that."""
    edits = difflib.SequenceMatcher(a=word, b=known).get_opcodes()
    changed = sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in edits if tag != "equal")
    return changed <= (2 if len(known) > 12 or sorted(word) == sorted(known) else 1)
