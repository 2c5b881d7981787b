"""Plans the Secrets that hold the passwords of the groups' `configuration`."""

from __future__ import annotations

from collections.abc import Collection

from ...._base.data import Json, name_of
from ...._model.cluster import Cluster
from ...._model.component import Group
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove
from ...._model.kubernetes.secrets import encoded, secret
from ...._model.member import Place
from ...._model.record import read_record
from ...._model.steps import Step
from ..manifests.passwords import mounted_passwords, passwords_secret, split_passwords


def next_version(objects: Objects, group: Group, template: Json | None) -> int:
    """The version that the live template mounts, unless the passwords have changed."""
    if not (name := mounted_passwords(template)):
        return 1
    live = objects.get_if_allowed("Secret", name)
    changed = live is not None and live.get("data") != encoded(split_passwords(group.configuration)[1])
    return int(name.rpartition("-")[2]) + changed


def plan_configured_passwords(objects: Objects, cluster: Cluster) -> list[Step]:
    record, wanted = read_record(objects, cluster), _wanted(cluster)
    names = tuple(sorted({*record.password_secrets, *wanted}))
    steps = record.note("record the Secrets that hold the passwords of configuration", password_secrets=names)
    for name, group in wanted.items():
        steps += ensure(objects, cluster.name, secret(cluster, name, split_passwords(group.configuration)[1]))
    return steps


def plan_spare_passwords(objects: Objects, cluster: Cluster, settled: Collection[str]) -> list[Step]:
    """`settled` names the StatefulSets that will have let go of what they mount now."""
    record = read_record(objects, cluster)
    if not (spare := set(record.password_secrets) - _wanted(cluster).keys()):
        return []
    users = [(name_of(live), live["spec"]["template"]) for live in objects.owned("StatefulSet", cluster.name)]
    users += [
        (Place.of(name_of(pod)).statefulset, pod) for pod in objects.select("Pod", meta.owner_labels(cluster.name))
    ]
    spare -= {mounted_passwords(template) for statefulset, template in users if statefulset not in settled}
    held = [live for name in sorted(spare) if (live := objects.get_if_allowed("Secret", name))]
    steps = [step for live in held if meta.is_owned(live, cluster.name) for step in remove(live, "no pod uses it")]
    left = tuple(name for name in record.password_secrets if name not in spare)
    return [*steps, *record.note("record that the earlier passwords are gone", password_secrets=left)]


def password_warnings(cluster: Cluster) -> list[str]:
    return [
        f"An earlier release put a password of the configuration of {statefulset} in a ConfigMap. It moves to a "
        "Secret with the next deploy that replaces the pods. Change the password, and deploy."
        for statefulset, version in cluster.existing.password_versions.items()
        if not version
    ]


def _wanted(cluster: Cluster) -> dict[str, Group]:
    groups = (group for component in cluster.present for group in component.groups)
    return {name: group for group in groups if (name := passwords_secret(cluster, group))}
