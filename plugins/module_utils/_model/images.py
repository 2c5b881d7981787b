"""The images that a cluster pulls."""

from __future__ import annotations

from .spec import Backup, Cluster

DEFAULT_IMAGE = "docker.io/library/mongo:8.0.38"
DEFAULT_PBM_IMAGE = "docker.io/percona/percona-backup-mongodb:2.15.0"
DEFAULT_EXPORTER_IMAGE = "docker.io/percona/mongodb_exporter:0.53.0"
# By variable. They name their registry, because CRI-O refuses a short name that several could serve.
DEFAULT_IMAGES = {
    "mongodb_image": DEFAULT_IMAGE,
    "mongodb_backup.image": DEFAULT_PBM_IMAGE,
    "mongodb_monitoring.image": DEFAULT_EXPORTER_IMAGE,
}
# Those of earlier releases, by which a cluster that has lost its record is known to be on one.
FORMER_DEFAULTS = {
    "mongodb_image": ("mongo:8.0.23",),
    "mongodb_backup.image": ("percona/percona-backup-mongodb:2.15.0",),
    "mongodb_monitoring.image": ("percona/mongodb_exporter:0.53.0",),
}


def backup_image(cluster: Cluster, backup: Backup) -> str:
    return backup.image or (DEFAULT_PBM_IMAGE if backup.uses_pbm else cluster.image)


def images(cluster: Cluster) -> list[str]:
    found = [cluster.image, *(addon.active["image"] for addon in cluster.addons if addon.active)]
    if backup := cluster.backup:
        found.append(backup_image(cluster, backup))
    if cluster.monitoring:
        found.append(cluster.monitoring.image or DEFAULT_EXPORTER_IMAGE)
    for group in (group for component in cluster.present for group in component.groups):
        found += [item.get("image") for key in ("sidecars", "init_containers") for item in group.pod.get(key, [])]
    return sorted(set(filter(None, found)))
