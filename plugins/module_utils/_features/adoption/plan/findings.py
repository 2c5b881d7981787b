"""What stands in the way of an adoption, and what it would change."""

from __future__ import annotations

from collections.abc import Iterator, Set

from ...._base.data import Json, annotation, condition, dig, is_terminating, name_of
from ...._model.cluster import Cluster
from ...._model.component import Component, Kind
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import Objects, title
from ...._model.reports import State, current_primary, newest_config
from ...._model.versions import OLDEST, series, spelt
from ...members.spec.votes import vote_warnings
from . import helm
from .labels import labels_of, selector_of, selects
from .owners import HELM_RELEASE
from .sighting import ENCRYPTION_KEY, KEYFILE, Sighting, is_within
from .survey import FoundComponent, FoundGroup, Survey
from .variables import image_for, is_bitnamis, settings_of

_MOST_LAG_SECONDS = 30
_SERVING = (State.PRIMARY, State.SECONDARY, State.ARBITER)
_MEND = "Mend that first."


def obstacles(objects: Objects, survey: Survey) -> Iterator[str]:
    """Those that leave a description without meaning."""
    yield from _sameness(survey)
    release = annotation(top := survey.tops[0], HELM_RELEASE)
    if release and not helm.lists(objects, release, title(top)):
        yield (
            f"{title(top)} is of Helm release {release}, which no Secret in this namespace records, so an uninstall "
            "would still delete it. Have Helm forget the release, by deleting its record where that is. Then run: "
            f"kubectl annotate {top['kind'].lower()} {name_of(top)} {HELM_RELEASE}-"
        )
    for component in survey.replsets:
        yield from () if survey.is_standalone else _health(component)
        yield from _versions(component)
        if len(kinds := [group.kind for group in component.groups]) != len(set(kinds)) or kinds[0] is not Kind.DATA:
            names = " and ".join(group.name for group in component.groups)
            yield f"The members that can become primary must be one StatefulSet's, and here are {names}."
    for group in survey.groups:
        yield from _workload(group)
        yield from _volumes(objects, survey, group) if group.has_data else ()
        yield from _settings(group.servers[0])


def _sameness(survey: Survey) -> Iterator[str]:
    holders = [server for group in survey.groups if group.has_data for server in group.servers]
    shared: dict[str, Set[object]] = {
        "TLS mode": {server.tls_mode for server in survey.servers},
        "clusterAuthMode": {server.auth_mode for server in survey.servers},
        "keyfile": {server.files.get(KEYFILE, "").strip() for server in survey.servers},
        "encryption key": {server.files.get(ENCRYPTION_KEY, "").strip() for server in holders},
        "volume and folder for their data": {server.data_mount for server in holders},
    }
    yield from (f"The servers do not all have the same {what}. {_MEND}" for what in shared if len(shared[what]) > 1)
    if survey.first.auth_mode not in ("keyFile", "x509") or survey.first.setting("security.transitionToAuth") == "True":
        yield "The servers are halfway between two ways of logging in. Finish that first."


def _health(component: FoundComponent) -> Iterator[str]:
    reports = component.reports
    if not (primary := current_primary(reports)):
        yield f"Replica set {component.leader.set_name} has no primary. {_MEND}"
        return
    for name, report in reports.items():
        if report.state not in _SERVING:
            yield f"{name} does not serve: it is {report.detail}. {_MEND}"
        elif report.applied and (lag := reports[primary].applied - report.applied) > _MOST_LAG_SECONDS:
            yield f"{name} is {lag:.0f} s behind the primary. Let it catch up."
    if component.leader.busy:
        yield f"PBM is running a {component.leader.busy}. Let it end."


def _versions(component: FoundComponent) -> Iterator[str]:
    report = component.leader.report
    versions = {series(server.report.version) for server in component.servers if server.report.version}
    if min(versions, default=OLDEST) < OLDEST:
        yield (
            f"{component.leader.name} runs MongoDB {spelt(min(versions))}, and {spelt(OLDEST)} is the oldest that is "
            "supported. Upgrade it where it is, one release at a time."
        )
    elif len(versions) > 1 or "targetVersion" in report.compatibility:
        yield f"An upgrade of {component.groups[0].name} is under way. Finish it first."


def _workload(group: FoundGroup) -> Iterator[str]:
    live, latest = group.workload, dig(group.workload, "status", "updateRevision")
    if is_terminating(live):
        yield f"{title(live)} is being deleted."
    if dig(live, "spec", "ordinals", "start") or group.template["spec"].get("hostNetwork"):
        yield f"{title(live)} has hostNetwork or ordinals.start, which our pods cannot have."
    for server in group.servers:
        if not pods.is_ready(server.pod):
            yield f"{server.name} is not ready. {_MEND}"
        elif latest not in (None, pods.revision(server.pod)):
            yield f"{server.name} does not have the latest template of {title(live)}. Finish that rollout first."
    for container in group.template["spec"]["containers"]:
        env = {one["name"] for one in container.get("env", [])}
        if "MONGO_SIDECAR_POD_LABELS" in env or "mongo-k8s-sidecar" in container.get("image", ""):
            yield (
                f"The container {container['name']} of {title(live)} reconfigures the replica set, and would remove "
                "the members that we restart. Take it out of the template first."
            )


def _volumes(objects: Objects, survey: Survey, group: FoundGroup) -> Iterator[str]:
    server = group.servers[0]
    claims = [objects.get("PersistentVolumeClaim", name) for name in map(group.claim_of, group.servers) if name]
    templates = map(name_of, group.workload["spec"].get("volumeClaimTemplates", []))
    if not (claims and server.data_mount and all(claims)):
        yield (
            f"{server.name} keeps its data in {server.data_path}, which is on no claim, or differs from pod to pod. "
            "A new pod would not find it, so restart none. Deploy a new cluster, and restore a dump."
        )
        return
    if len(group.servers) > 1 and (survey.is_standalone or server.data_mount[0] not in templates):
        yield f"The pods of {title(group.workload)} are no replica set, or share one claim. Restore a dump instead."
    path = server.data_path
    for link in sorted({link for one in group.servers for link in one.links})[:1]:
        yield f"{path}/{link} of {group.name} is a link, which our pods could not follow. Put the files in its place."
    for mount in server.container["volumeMounts"]:
        if is_within(mount["mountPath"], path) and not is_within(path, mount["mountPath"]):
            yield f"{server.name} has a second volume at {mount['mountPath']}, and ours have all their data on one."
    for claim in claims:
        if is_terminating(claim) or condition(claim, "Resizing") or condition(claim, "FileSystemResizePending"):
            yield f"Claim {name_of(claim or {})} is being deleted or resized. {_MEND}"
    same = [one["mountPath"] for one in server.container["volumeMounts"] if one["name"] == server.data_mount[0]]
    on_claim = any(is_within(server.setting(KEYFILE), folder) for folder in same)
    if on_claim and dig(server.pod, "spec", "securityContext", "fsGroup") is None:
        yield f"{server.name} has its keyfile on its claim, where an fsGroup would spoil its mode. Move it to a Secret."


def _settings(server: Sighting) -> Iterator[str]:
    for setting, value in settings_of(server).items():
        if str(value).startswith("/") and not setting.startswith(("security.vault.", "security.kmip.")):
            yield f"{server.name} has {setting}: {value}, and our pods will not have that file. Take the setting out."
        elif (setting, value) == ("storage.engine", "inMemory"):
            yield f"{server.name} keeps its data in memory. Deploy a new cluster, and restore a dump."


def misfits(objects: Objects, survey: Survey, cluster: Cluster, selecting: list[Json]) -> Iterator[str]:
    """What `cluster`, which describes the survey, cannot say. `selecting` have a selector that must change."""
    for found in () if survey.is_standalone else survey.replsets:
        yield from _membership(objects, found, cluster.component(found.name))
    ours = {server.name for server in survey.servers}
    for live in selecting:
        chosen = [pod for pod in objects.select("Pod") if selects(selector_of(live), labels_of(pod))]
        others = [name_of(pod) for pod in chosen if name_of(pod) not in ours and pod["status"].get("podIP")]
        if others and ours & set(map(name_of, chosen)):
            yield f"{title(live)} selects {others[0]} along with the database, and must change. Split it in two."


def _membership(objects: Objects, found: FoundComponent, component: Component) -> Iterator[str]:
    members = {one["host"]: one for one in dig(newest_config(found.reports), "members", default=[])}
    expected = {component.address(pod): config for pod, config in component.configs.items()}
    for host in members.keys() - expected.keys():
        yield (
            f"The replica set has the member {host}. Each must be a pod of the source, and have an address such as "
            f"{component.seeds[0]}. Reconfigure the set first, or remove that member."
        )
    for host in expected.keys() - members.keys() if members.keys() <= expected.keys() else ():
        yield f"{host} is no member of the replica set. Add it, or scale its StatefulSet down."
    for host in members.keys() & expected.keys():
        live, config = members[host], expected[host]
        if (live["hidden"], live["arbiterOnly"], live.get("secondaryDelaySecs", 0)) != (
            config.hidden,
            config.arbiter,
            0,
        ):
            yield f"{host} is delayed, or is hidden or an arbiter while the rest of its StatefulSet is not. {_MEND}"
    for name in {component.service_of(group.statefulset) for group in component.groups}:
        if dig(objects.get("Service", name), "spec", "clusterIP") != "None":
            yield f"Service {name} is missing or is not headless, and the members' names depend on it. {_MEND}"


def other_settings(described: Cluster, asked: Cluster) -> Iterator[str]:
    """The inventory may have been edited, or be out of date. A value may be a password, so none is shown."""
    running = {group.statefulset: group.configuration for one in described.present for group in one.groups}
    for group in (group for one in asked.present for group in one.groups):
        if names := sorted(_differences(running.get(group.statefulset), group.configuration)):
            yield (
                f"{group.statefulset} runs with other settings than the inventory has, and will get the inventory's: "
                f"{', '.join(names)}. To keep them, run the discover playbook again."
            )


def _differences(one: object, other: object, path: str = "") -> Iterator[str]:
    if isinstance(one, dict | None) and isinstance(other, dict | None):
        for key in {*(one or {}), *(other or {})}:
            yield from _differences(dig(one, key), dig(other, key), f"{path}.{key}")
    elif str(one).lower() != str(other).lower():  # The server reads "5" as 5.
        yield path.removeprefix(".")


def changes(survey: Survey, cluster: Cluster, clashing: list[str]) -> Iterator[str]:
    first = survey.first
    if survey.is_standalone:
        yield (
            "The standalone becomes a replica set of one member. It is down from when its pod stops until ours "
            "serves, and again on the way back. Clients that cannot resolve Kubernetes' names, such as those outside "
            "or behind a port-forward, need directConnection=true from then on."
        )
    else:
        order = ": a secondary first, and the primary last" if len(survey.servers) > 1 else ""
        yield f"Each server restarts once{order}."
        yield from vote_warnings(cluster)
    if survey.resource:
        yield f"{title(survey.resource)} is deleted. Never apply it again: its operator would rewrite the Services."
    if any(one.get("horizons") for group in survey.groups for one in group.members):
        yield "The members' horizons stay, but no member can be added until they have been replaced by expose.host."
    if is_bitnamis(first):
        yield (
            f"The image becomes {image_for(first)}. Going back needs {first.container['image']}, so see that the "
            "nodes can still pull it."
        )
    others = {one["name"] for group in survey.groups for one in group.template["spec"]["containers"]}
    if others := others - {server.container["name"] for server in survey.servers}:
        yield f"These containers go: {', '.join(sorted(others))}. Their work is for mongodb_monitoring or sidecars."
    if "backup-agent" in others and not cluster.backup:
        yield "Percona's backups and its saving of the oplog stop. Set mongodb_backup, and take a backup at once."
    if any("hookscript" in one["name"] for group in survey.groups for one in group.template["spec"].get("volumes", [])):
        yield "Percona's hookScript is not carried over. Set hook_script for it."
    for setting in sorted(
        {key for server in survey.servers for key in settings_of(server) if key.endswith("Password")}
    ):
        yield f"{setting} is a secret, and is left out. Add it to configuration."
    if clashing:
        yield (
            f"The pods' labels {', '.join(clashing)} change. The Services and network policies in this namespace "
            "follow, until you or Helm apply them again. Change their files, and whatever else selects by those labels."
        )
    names = " and ".join(cluster.standing_name(user) for user in ("admin", "monitor"))
    yield f"The users {names} are added. The others stay as they are."
