"""The images that a cluster runs unless it is told otherwise."""

from __future__ import annotations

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
