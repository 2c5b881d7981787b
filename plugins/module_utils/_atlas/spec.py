"""From the module's options to a frozen, validated `Deployment`."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, merged
from .._base.errors import InputError
from .._cluster.spec.variables import ATLAS_VARIABLES, PREFIX
from .._features.accounts.spec import password, referenced, secret_name
from .._model.spec import DEFAULT_NAMESPACE, DISRUPTIONS, Account
from . import fields, limits
from .definition import read_definition
from .forms import modernise, uncounted_zones, without_retired
from .model import DEPLOYMENT_PATH, Connection, Deployment, SecretRef, Tier, tier_of


def variable(option: str) -> str:
    return PREFIX + ATLAS_VARIABLES[option]


def _secret_ref(value: Any, path: str) -> Any:
    parse = values.options({"name": values.dns_name, "namespace": values.dns_label}, ["name"])
    return parse({"name": value} if isinstance(value, str) else value, path)


_connection = values.options(
    {
        "username": values.matching(r"[^\x00-\x1f]+", 1024, "characters, none of them a control character"),
        "password": password,
        "password_secret_ref": values.key_reference,
        "secret_name": values.dns_name,
    },
    required=["username"],
)
_OPTIONS: dict[str, values.Parser] = {
    "name": fields.cluster_name,
    "project": fields.project_name,
    "project_id": fields.object_id,
    "state": values.choice("present", "absent"),
    "deployment": fields.deployment,
    "process_args": fields.process_args,
    "backup": fields.backup,
    **dict.fromkeys(("paused", "deletion_protection", "adopt", "wait"), values.boolean),
    "reconciliation_policy": values.choice("reconcile", "skip"),
    "resource_policy": values.choice("keep", "delete"),
    "timeout": values.integer(1, 7 * 86400),
    "plan_id": values.scalar_text,
    "allow_disruption": values.choice(*DISRUPTIONS),
    "namespace": values.dns_label,
    "connection_secrets": values.list_of(_connection),
    "credentials_secret": _secret_ref,
    "global_credentials_secret": _secret_ref,
}


def parse_deployment(options: Json) -> Deployment:
    warnings: list[str] = []
    # An AWX survey sends an unanswered question as empty text.
    present = [key for key in _OPTIONS if options.get(key) not in (None, "")]
    given = {key: _OPTIONS[key](options[key], variable(key)) for key in present}
    if options.get("definition") is not None:
        inherited = read_definition(options["definition"], given, warnings.append)
        given = merged(inherited, given) | {key: given[key] for key in given.keys() & {"credentials_secret"}}
    if len(given.keys() & {"project", "project_id"}) != 1:
        raise InputError(variable("project"), f"set either this or {variable('project_id')}, and not both.")
    cluster = modernise(given.get("deployment", {}), DEPLOYMENT_PATH, warnings.append)
    name, paused = given.get("name", cluster.pop("name", None)), given.get("paused", cluster.pop("paused", None))
    if name is None:
        raise InputError(variable("name"), "the deployment needs a name.")
    tags, zones, managed = (cluster.pop(key, None) for key in ("tags", "customZoneMapping", "managedNamespaces"))
    values.unique((entry["location"] for entry in zones or []), f"{DEPLOYMENT_PATH}.custom_zone_mapping")
    values.unique(
        (f"{item['db']}.{item['collection']}" for item in managed or []), f"{DEPLOYMENT_PATH}.managed_namespaces"
    )
    if given.get("backup") and not cluster.get("backupEnabled", True):
        raise InputError(variable("backup"), "a schedule needs backups, but backup_enabled is false.")
    if given.get("backup") or cluster.get("pitEnabled"):
        cluster.setdefault("backupEnabled", True)
    retired = ("defaultReadConcern", "failIndexKeyTooLong")
    process_args = without_retired(given.get("process_args", {}), retired, variable("process_args"), warnings.append)
    namespace, policy = given.get("namespace", DEFAULT_NAMESPACE), given.get("resource_policy")
    spec = Deployment(
        name=name,
        project=given.get("project"),
        project_id=given.get("project_id"),
        absent=given.get("state") == "absent",
        tier=tier_of(cluster),
        cluster=cluster,
        uncounted_zones=uncounted_zones(given.get("deployment", {})),
        tags=tags,
        paused=paused,
        process_args=process_args,
        backup=given.get("backup", {}),
        zone_mapping=None if zones is None else {entry["location"]: entry["zone"] for entry in zones},
        managed_namespaces=None if managed is None else tuple(managed),
        skip=given.get("reconciliation_policy") == "skip",
        keep=policy == "keep",
        protected=given.get("deletion_protection", True) and policy != "delete",
        adopt=given.get("adopt", False),
        wait=given.get("wait", True),
        timeout=given.get("timeout", 3600),
        plan_id=given.get("plan_id", "").strip(),
        allow_disruption=given.get("allow_disruption", "election"),
        namespace=namespace,
        connections=_connections(name, given["connection_secrets"]) if "connection_secrets" in given else None,
        own_credentials=_located(given, "credentials_secret", namespace),
        global_credentials=_located(given, "global_credentials_secret", namespace),
        warnings=tuple(warnings),
    )
    limits.check_tier(spec, spec.tier or Tier.DEDICATED)
    return spec


def _located(given: Json, option: str, namespace: str) -> SecretRef | None:
    found = given.get(option)
    return SecretRef(found["name"], found.get("namespace") or namespace, variable(option)) if found else None


def _connections(cluster: str, entries: list[Json]) -> tuple[Connection, ...]:
    connections = []
    for index, entry in enumerate(entries):
        path, reference = f"{variable('connection_secrets')}[{index}]", referenced(entry)
        if ("password" in entry) == (reference is not None):
            raise InputError(path, "give either password or password_secret_ref. Atlas never reveals a password.")
        user = Account(name=entry["username"], db="admin", roles=(), absent=False, adopt=False, path=path)
        secret = entry.get("secret_name") or secret_name(cluster.lower(), user)
        connections.append(Connection(user.name, secret, entry.get("password", ""), reference, path))
    values.unique((connection.secret for connection in connections), variable("connection_secrets"))
    return tuple(connections)
