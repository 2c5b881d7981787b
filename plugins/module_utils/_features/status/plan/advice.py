"""The warnings of `status`: what works today, and may not tomorrow."""

from __future__ import annotations

from collections.abc import Iterable

from ...._base.data import Json, dig
from ...._model.cluster import Cluster
from ...._model.component import Group, Kind
from ...._model.images import DEFAULT_IMAGES
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, former, generation_of, server_container
from ...._model.member import majority
from ...._model.record import read_record
from ...._model.spec import GENERATION
from ...._model.unfinished import Adoption
from ...._model.versions import image_series, series

_FEW_DAYS, _FULL_PERCENT, _MOST_NAMES = 30, 85, 4
_FIRST_WITH_RSEQ = (8, 0)
_WAY_BACK = "The way back to {} is still open. To close it, run the adopt playbook with mongodb_adopt_step=finish."


def advice(objects: Objects, cluster: Cluster, status: Json) -> list[str]:
    days = status["certificate_days"]
    return [
        *(line for name, replset in status["replsets"].items() for line in _replset(f"{cluster.name}-{name}", replset)),
        *([f"The certificate expires within {_FEW_DAYS} days."] if days in range(_FEW_DAYS) else []),
        *([_WAY_BACK.format(cluster.layout.source)] if read_record(objects, cluster).find(Adoption) else []),
        *_generations(objects, cluster, status),
        *_memory(objects, cluster),
        *(
            f"{variable} is not set, so the cluster stays on {image}, the default that it began with. "
            f"The default is now {DEFAULT_IMAGES[variable]}: set that, and deploy."
            for variable, image in cluster.existing.images.items()
            if not DEFAULT_IMAGES[variable].endswith(image)
        ),
    ]


def _replset(name: str, replset: Json) -> list[str]:
    found = []
    voters = [member for member in replset["members"] if member["votes"]]
    for place in ("node", "zone"):
        if len(voters) > 1 and len(shared := {member[place] for member in voters}) == 1 and None not in shared:
            found.append(f"All voters of {name} are in the {place} {shared.pop()}.")
            break
    sites = list(dict.fromkeys(member["site"] for member in replset["members"]))
    for site in sites if len(sites) > 1 else ():
        left = [member for member in voters if member["site"] != site]
        writers = [member for member in left if member["kind"] != Kind.ARBITER]
        needed = min(majority(len(voters)), sum(member["kind"] != Kind.ARBITER for member in voters))
        if len(left) < majority(len(voters)) or len(writers) < needed or not any(one["priority"] for one in left):
            found.append(
                f"Losing the site '{site}' would stop the writes to {name}, until the recover playbook is run."
            )
    full = [member["name"] for member in replset["members"] if (member["disk_used"] or 0) >= _FULL_PERCENT]
    return found + [f"The volume of {pod} is at least {_FULL_PERCENT}% full." for pod in full]


def _generations(objects: Objects, cluster: Cluster, status: Json) -> list[str]:
    def generation(group: Group) -> int:
        live = objects.owned_by_name("StatefulSet", cluster.name).get(group.statefulset)
        running = objects.numbered("Pod", group.statefulset, cluster.name).values()
        ours = [item for item in (dig(live, "spec", "template"), *running) if item and not former(item)]
        return min(map(generation_of, ours), default=GENERATION)

    older = [group for component in cluster.present for group in component.groups if generation(group) < GENERATION]
    if not older or cluster.paused:  # It gets the newest as it starts again.
        return []
    first, gains = [group for group in older if generation(group) == 1], []
    if first:
        gains += ["a start on Linux 6.19 and newer", "voters spread over zones", "readiness that waits for DNS"]
        gains += ["full metrics from routers and shards"] * bool(cluster.monitoring and cluster.sharded)
    gains.append("settings that change with no restart")
    found = [
        f"The pod template of {_listed(group.statefulset for group in older)} is of an earlier generation. The next "
        f"rollout, or the restart playbook, brings the newest, and with it: {'; '.join(gains)}."
    ]
    members = [member for replset in status["replsets"].values() for member in replset["members"]]
    releases = [series(member["version"]) for member in members if member["version"]]
    exposed = [group.statefulset for group in first if _leaves_rseq_off(group)]
    if exposed and max(releases, default=image_series(cluster.image) or _FIRST_WITH_RSEQ) >= _FIRST_WITH_RSEQ:
        found.append(
            f"With MongoDB's or Percona's image, {_listed(exposed)} would not start on a node with Linux 6.19 or "
            "newer. Run the restart playbook before the nodes are upgraded."
        )
    return found


def _leaves_rseq_off(group: Group) -> bool:
    """As those images do, unless the inventory says otherwise."""
    (given,) = dig(group.pod, "env", "GLIBC_TUNABLES", default=[{}])
    return "rseq=0" in given.get("value", "rseq=0") and "rseq=1" not in group.hook.script


def _memory(objects: Objects, cluster: Cluster) -> list[str]:
    """By the pods, since a LimitRange may have given them a limit."""
    unlimited = [
        name
        for component in cluster.replsets
        for name, pod in sorted(component_pods(objects, cluster, component).items())
        if name in component.configs and not component.configs[name].arbiter
        if "--fit-cache" in (server := server_container(pod)).get("command", [])
        if not dig(server, "resources", "limits", "memory")
    ]
    if not unlimited:
        return []
    return [
        f"There is no memory limit on {_listed(unlimited)}, so each sizes its cache for the whole node. "
        "Set resources.limits.memory in each group, or in mongodb_member_defaults."
    ]


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMES} more" if listed[_MOST_NAMES:] else ""
    return ", ".join(listed[:_MOST_NAMES]) + more
