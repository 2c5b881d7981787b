"""Refuses an image that cannot open the data, and plans raising the feature compatibility version."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.component import Part
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, runs_image
from ...._model.reports import Report, Reports, State, hosts_in, newest_config
from ...._model.steps import Step
from ...._model.versions import OLDEST, can_run, image_series, series, spelt

_PATH = "mongodb_feature_compatibility_version"


@dataclass(frozen=True)
class RaiseCompatibility(Step):
    version: str


def _reported(reports: Reports) -> list[str]:
    """An arbiter holds no data, and reports a version that means nothing."""
    members = [report for report in reports.values() if report.state in (State.PRIMARY, State.SECONDARY)]
    return sorted((report.compatibility["version"] for report in members if report.compatibility), key=series)


def check_image(cluster: Cluster, home: Reports, everyone: Reports) -> None:
    """`home` are the reports of the cluster's home set. An image of unknown version is left to the canary."""
    wanted = image_series(cluster.image)
    if wanted is None:
        return
    if wanted < OLDEST:
        raise InputError(
            "mongodb_image", f"MongoDB {spelt(wanted)} is older than {spelt(OLDEST)}, the oldest supported."
        )
    for version in _reported(home):
        if not can_run(wanted, series(version)):
            way = " Upgrade one release at a time, raising it after each." if wanted > series(version) else ""
            way += " A delayed member gets it only after its delay." if way and cluster.home.delayed else ""
            raise InputError(
                "mongodb_image",
                f"MongoDB {spelt(wanted)} cannot run data whose feature compatibility version is {version}.{way}",
            )
    running = [series(report.version) for report in everyone.values() if report.version]
    if running and wanted < min(running) and not cluster.allow_unsafe:
        raise InputError(
            "mongodb_image",
            f"every member runs MongoDB {spelt(min(running))}, and MongoDB does not support going back to "
            f"{spelt(wanted)} by changing binaries. Set mongodb_allow_unsafe to do it anyway.",
        )


def check_order(objects: Objects, cluster: Cluster, rolled: Collection[Part], raising: bool) -> None:
    """An image reaches config servers, shards and routers in that order, and only then may compatibility rise."""
    skipped = None
    for component in cluster.present:
        running = component_pods(objects, cluster, component).values()
        behind = not all(runs_image(pod, cluster.image) for pod in running)
        if skipped and component.part in rolled and (behind or not running):
            raise InputError("mongodb_image", f"it must reach {skipped} before {component.service}. Deploy every part.")
        if behind and component.part not in rolled:
            skipped = skipped or component.service
    if skipped and raising:
        raise InputError(_PATH, f"it cannot rise until {skipped} runs {cluster.image}. Deploy every part.")


def require_all_upgraded(cluster: Cluster, reports: dict[str, Reports]) -> None:
    """Before compatibility rises. An external member of an earlier release would stop, and not start again."""
    for component in cluster.replsets:
        found = reports[component.name]
        for address in (one for one in hosts_in(newest_config(found)) if not component.member_at(one)):
            version = found.get(address, Report()).version
            if not version or series(version) < series(cluster.feature_compatibility_version or version):
                state = f"runs MongoDB {version}" if version else "does not answer"
                raise InputError(_PATH, f"it cannot rise while the external member {address} {state}.")


def plan_compatibility(cluster: Cluster, home: Reports, established: bool = False) -> list[Step]:
    """`established` says that the cluster exists, even if no member answers."""
    wanted = cluster.feature_compatibility_version
    if wanted is None or not cluster.leads:
        return []
    current = {pod: report for pod, report in home.items() if pod not in cluster.home.delayed}
    reported, image = _reported(current), image_series(cluster.image)
    # A new cluster starts at its image's version.
    present = series(reported[0]) if reported else None if established else image
    if present and series(wanted) < present:
        raise InputError(_PATH, f"it is {spelt(present)} and is never lowered. Set {spelt(present)}, or leave it out.")
    if image and series(wanted) > image:
        raise InputError(_PATH, f"{wanted} is beyond the image, which is MongoDB {spelt(image)}.")
    if not (reported or established) or present == series(wanted):
        return []
    return [
        RaiseCompatibility(
            f"raise the feature compatibility version to {wanted}", wanted, irreversible=True, disturbs_backups=True
        )
    ]
