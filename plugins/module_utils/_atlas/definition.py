"""Reads an `AtlasDeployment`, and the resources beside it that it refers to, as the module's own options."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, annotation, dig, merged
from .._base.documents import documents as parse_documents
from .._base.errors import InputError
from . import fields
from .forms import Warn

PATH = "mongodb_atlas_file"

_FORMS = ("deploymentSpec", "advancedDeploymentSpec", "serverlessSpec", "flexSpec")
_KINDS = ("AtlasDeployment", "AtlasProject", "AtlasBackupSchedule", "AtlasBackupPolicy")
_reference = fields.fields({"name": values.text, "namespace": values.dns_label}, ["name"])
_spec = fields.fields(
    {
        **dict.fromkeys(_FORMS, fields.deployment),
        **dict.fromkeys(("projectRef", "backupRef", "connectionSecret"), _reference),
        "externalProjectRef": fields.fields({"id": fields.object_id}, ["id"]),
        "processArgs": fields.process_args,
    }
)


def read_definition(source: Any, given: Json, warn: Warn) -> Json:
    """`given` holds the options set beside it, which may stand in for a resource that the file lacks."""
    documents = _documents(source)
    if others := sorted({str(item.get("kind")) for item in documents} - set(_KINDS)):
        warn(f"{PATH}: the collection does not manage {', '.join(others)}.")
    resource = _deployment(documents, given.get("name"))
    spec = _spec(resource.get("spec"), f"{PATH}: spec")
    forms = [form for form in _FORMS if form in spec]
    if len(forms) != 1:
        raise InputError(PATH, f"spec needs exactly one of {', '.join(_FORMS)}, but has {len(forms)}.")
    deployment = spec[forms[0]]
    if provider := {"serverlessSpec": "SERVERLESS", "flexSpec": "FLEX"}.get(forms[0]):
        deployment = merged({"providerSettings": {"providerName": provider}}, deployment)
    options = {"deployment": deployment, "process_args": spec.get("processArgs")} | _policies(resource)
    if namespace := dig(resource, "metadata", "namespace"):
        options["namespace"] = values.dns_label(namespace, f"{PATH}: metadata.namespace")
    if not given.keys() & {"project", "project_id"}:
        options |= _project(documents, spec)
    if "connectionSecret" in spec:
        options["credentials_secret"] = spec["connectionSecret"]
    if "backupRef" in spec and (_find(documents, "AtlasBackupSchedule", spec["backupRef"]) or "backup" not in given):
        options["backup"] = _backup(documents, spec["backupRef"])
    return {key: value for key, value in options.items() if value is not None}


def _documents(source: Any) -> list[Json]:
    if isinstance(source, str):
        source = parse_documents(source.encode(), PATH)
    documents = values.list_of(values.native_mapping)(source if isinstance(source, list) else [source], PATH)
    listed = (item.get("items") if item.get("kind") == "List" else [item] for item in documents)
    return [entry for entries in listed for entry in values.list_of(values.native_mapping)(entries, PATH)]


def _deployment(documents: list[Json], name: str | None) -> Json:
    found = [item for item in documents if item.get("kind") == "AtlasDeployment"]
    if not found:
        raise InputError(PATH, "it holds no AtlasDeployment.")
    named = [item for item in found if name and name in (dig(item, "spec", form, "name") for form in _FORMS)]
    if len(found) > 1 and len(named) != 1:
        raise InputError(PATH, f"it holds {len(found)} AtlasDeployments. Set mongodb_name to the cluster name of one.")
    return (named or found)[0]


def _policies(resource: Json) -> Json:
    skip = annotation(resource, "mongodb.com/atlas-reconciliation-policy") == "skip"
    policy = annotation(resource, "mongodb.com/atlas-resource-policy")
    # The operator takes any other word for "delete", so that a misspelt "keep" costs the cluster.
    checked = policy and values.choice("keep", "delete")(policy, f"{PATH}: mongodb.com/atlas-resource-policy")
    return {"reconciliation_policy": "skip" if skip else None, "resource_policy": checked or None}


def _find(documents: list[Json], kind: str, reference: Json) -> Json | None:
    found = (item for item in documents if item.get("kind") == kind)
    return next((item for item in found if dig(item, "metadata", "name") == reference["name"]), None)


def _follow(documents: list[Json], kind: str, reference: Json, instead: str) -> Json:
    resource = _find(documents, kind, reference)
    if resource is None:
        raise InputError(PATH, f"it refers to the {kind} {reference['name']}. Add that to the file, or set {instead}.")
    values.native_mapping(resource.get("spec"), f"{PATH}: {kind}.spec")
    return resource


def _project(documents: list[Json], spec: Json) -> Json:
    if "externalProjectRef" in spec:
        return {"project_id": spec["externalProjectRef"]["id"]}
    if "projectRef" not in spec:
        return {}
    project, path = _follow(documents, "AtlasProject", spec["projectRef"], "mongodb_atlas_project"), "AtlasProject.spec"
    secret = project["spec"].get("connectionSecretRef")
    home = {"namespace": dig(project, "metadata", "namespace")}
    return {
        "project": fields.project_name(project["spec"].get("name"), f"{PATH}: {path}.name"),
        "credentials_secret": secret and home | _reference(secret, f"{PATH}: {path}.connectionSecretRef"),
    }


def _backup(documents: list[Json], reference: Json) -> Any:
    path = f"{PATH}: AtlasBackupSchedule.spec"
    schedule = dict(_follow(documents, "AtlasBackupSchedule", reference, "mongodb_atlas_backup")["spec"])
    if schedule.get("policy") is not None:
        wanted = _reference(schedule["policy"], f"{path}.policy")
        policy = _follow(documents, "AtlasBackupPolicy", wanted, "mongodb_atlas_backup in place of the schedule")
        schedule["policy"] = policy["spec"].get("items") or []
    return fields.backup(schedule, path)
