"""`mongodb_backup`."""

from __future__ import annotations

from typing import Any

from ...._base import values
from ...._base.cron import UTC_ZONE, cron
from ...._base.data import Json
from ...._base.errors import InputError
from ...._base.pod_options import CONTAINER_OPTIONS
from ...._model.cluster import Cluster
from ...._model.spec import Backup, Schedule
from ...hooks.spec import hook_options, parse_hook
from ..mongodump.engine import Mongodump
from ..pbm.engine import Pbm
from .store import build_store, storage_options

DEFAULT_TIMEOUT = 12 * 3600
ENGINES = {engine.name: engine for engine in (Pbm(), Mongodump())}
_PATH = "mongodb_backup"
_LONGEST_CRONJOB = 52


@values.accepts(choices=["logical"])
def _logical(value: Any, path: str) -> Any:
    kind = values.choice("logical", "physical", "incremental", "incremental-base", "external")(value, path)
    if kind != "logical":
        raise InputError(path, f"{kind} backups are not supported yet. This release takes logical ones only.")
    return kind


_schedule = values.options(
    {
        "name": values.dns_label,
        "schedule": cron,
        "time_zone": values.matching(r"[\w+/-]+", 64, "characters, as in 'Europe/Berlin'"),
        "keep": values.integer(1, 100_000),
        "type": _logical,
    },
    required=("name", "schedule"),
)
backup_options = values.switch(
    {
        "engine": values.choice(*ENGINES),
        "type": _logical,
        "image": values.image,
        "hook_script": hook_options,
        "storage": storage_options,
        "schedules": values.list_of(_schedule),
        "pitr": values.switch({"interval": values.integer(5, 86400)}),
        "timeout": values.integer(1, 30 * 86400),
        "throwaway": values.options(
            {"size": values.byte_size, "class": values.dns_name, "resources": CONTAINER_OPTIONS["resources"]}
        ),
        **CONTAINER_OPTIONS,
    }
)


def build_backup(cluster: Cluster, options: Json) -> Backup:
    if "storage" not in options:
        raise InputError(_PATH, "'storage' is required, such as {volume: {size: 20Gi}} or {s3: {bucket: NAME}}.")
    engine, pitr = ENGINES[options.get("engine", "pbm")], options.get("pitr")
    # A folder for each cluster, since many share one storage through group_vars and each prunes its own.
    folder = f"{cluster.namespace}/{cluster.name}"
    backup = Backup(
        engine=engine,
        image=options.get("image"),
        hook=parse_hook(f"{cluster.name}-backup-hookscript", options.get("hook_script", {}), f"{_PATH}.hook_script"),
        store=build_store(options["storage"], cluster.name, folder, engine.has_agents, f"{_PATH}.storage"),
        schedules=_schedules(cluster, options.get("schedules", [])),
        pitr_seconds=0 if pitr is None else pitr.get("interval", 600),
        timeout=options.get("timeout", DEFAULT_TIMEOUT),
        container={key: options[key] for key in CONTAINER_OPTIONS if key in options},
        throwaway=options.get("throwaway", {}),
    )
    engine.check(cluster, backup)
    return backup


def _schedules(cluster: Cluster, entries: list[Json]) -> tuple[Schedule, ...]:
    values.unique((entry["name"] for entry in entries), f"{_PATH}.schedules")
    schedules = []
    for index, entry in enumerate(entries):
        cronjob = f"{cluster.name}-backup-{entry['name']}"
        if len(cronjob) > _LONGEST_CRONJOB:
            raise InputError(
                f"{_PATH}.schedules[{index}].name",
                f"its CronJob {cronjob} would have {len(cronjob)} characters, and {_LONGEST_CRONJOB} is the most.",
            )
        schedules.append(Schedule(cronjob, entry["schedule"], entry.get("time_zone", UTC_ZONE), entry.get("keep")))
    return tuple(schedules)
