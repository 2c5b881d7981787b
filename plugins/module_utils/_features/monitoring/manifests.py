"""Percona's exporter beside a server, and what the Prometheus operator needs to scrape it and to alert."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlencode

from ..._base.data import Json, without_nulls
from ..._model.cluster import Cluster
from ..._model.component import Component, Group, Kind
from ..._model.kubernetes import meta
from ..._model.kubernetes.container import Mount, container, mounts_of, volumes_of
from ..._model.spec import Monitoring
from ..tls.manifests.reloading import RELOADER_CONTAINER, UNLOADED_METRIC

EXPORTER_CONTAINER, EXPORTER_PORT = "metrics", 9216
_CA_DIR, _CERTIFICATE_DIR = "/etc/operatorless/monitor", "/etc/operatorless/client"
_REPLSET = "app_kubernetes_io_replset"
# The exporter gives itself a second less than a scrape may take, and no scrape may outlast the interval.
_SHORTEST_INTERVAL = 2
# Prometheus forgets a sample after five minutes, and a scrape may be late.
_LOOKBACK, _LATENESS = 300, 60


def has_exporter(cluster: Cluster, group: Group) -> bool:
    """An arbiter has no users to log in as."""
    return cluster.monitoring is not None and group.kind is not Kind.ARBITER


def exporter_sidecar(
    cluster: Cluster, monitoring: Monitoring, component: Component, group: Group
) -> tuple[Json, list[Json]]:
    """Its Secret is optional and it has no probe, so that it never keeps a member from serving."""
    secret, options = cluster.connection_secret("monitor"), monitoring.options
    query = {"authSource": "admin"}
    mounts: list[Mount] = []
    if cluster.tls.enabled:
        query |= {"tls": "true", "tlsCAFile": f"{_CA_DIR}/ca.crt"}
        source = {"secretName": secret, "optional": True, "items": [{"key": "ca.crt", "path": "ca.crt"}]}
        mounts.append(("metrics-authority", _CA_DIR, {"secret": source}))
    if cluster.tls.requires_client_certificates:
        query |= {
            "tlsCertificateFile": f"{_CERTIFICATE_DIR}/tls.crt",
            "tlsPrivateKeyFile": f"{_CERTIFICATE_DIR}/tls.key",
        }
        # With our own CA it has a certificate of its own, which no server takes for a member's.
        holder = cluster.members_secret if cluster.tls.secret_name else secret
        items = [{"key": key, "path": key} for key in ("tls.crt", "tls.key")]
        source = {"secretName": holder, "optional": True, "items": items}
        mounts.append(("metrics-certificate", _CERTIFICATE_DIR, {"secret": source}))
    host = f"$(POD_NAME).{component.domain_of(group.statefulset)}" if component.is_headless else "localhost"
    env: dict[str, Json] = {
        "POD_NAME": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        "MONGODB_URI": {"value": f"mongodb://{host}:{component.port}/?{urlencode(query, safe='/')}"},
        "MONGODB_USER": {"value": cluster.standing_name("monitor")},
        "MONGODB_PASSWORD": {"valueFrom": {"secretKeyRef": {"name": secret, "key": "password", "optional": True}}},
    }
    flags = ["--compatible-mode", "--collector.diagnosticdata"]
    flags += ["--collector.replicasetstatus", "--collector.dbstats"] if component.is_replset else []
    made = container(
        EXPORTER_CONTAINER,
        monitoring.image or cluster.default_image("mongodb_monitoring.image"),
        options.get("command"),
        env,
        options,
    )
    made |= {"args": flags + options.get("extra_args", []), "volumeMounts": mounts_of(mounts) or None}
    return without_nulls(made | {"ports": [{"name": "metrics", "containerPort": EXPORTER_PORT}]}), volumes_of(mounts)


def monitoring_objects(cluster: Cluster, monitoring: Monitoring) -> list[Json]:
    labels, name = meta.cluster_labels(cluster) | monitoring.options.get("labels", {}), cluster.plain_name
    endpoints: list[Json] = [{"port": "metrics", "interval": f"{_interval(monitoring.options)}s"}]
    if cluster.tls.auto_reload is not None:  # The image's only web server is openssl's, and the figure is no secret.
        unchecked = {"scheme": "https", "tlsConfig": {"insecureSkipVerify": True}}
        endpoints.append(endpoints[0] | {"port": RELOADER_CONTAINER} | unchecked)
    scrape = {
        "selector": {"matchLabels": meta.owner_labels(cluster.name)},
        "podTargetLabels": [meta.INSTANCE, meta.REPLSET],
        "podMetricsEndpoints": endpoints,
    }
    groups = [{"name": name, "rules": _rules(cluster, monitoring.options)}]
    return [
        meta.resource("PodMonitor", name, labels, spec=scrape),
        meta.resource("PrometheusRule", name, labels, spec={"groups": groups}),
    ]


def _interval(options: Json) -> int:
    return max(int(options.get("interval", 30)), _SHORTEST_INTERVAL)


def _rules(cluster: Cluster, options: Json) -> list[Json]:
    ours = f'namespace="{cluster.namespace}",app_kubernetes_io_instance="{cluster.name}"'
    lag, hours, disk = options.get("lag_seconds", 30), options.get("oplog_hours", 24), options.get("disk_percent", 85)
    head, tail = (f"mongodb_mongod_replset_oplog_{end}_timestamp{{{ours}}}" for end in ("head", "tail"))
    used, total = (f"mongodb_dbstats_fs{amount}Size{{{ours}}}" for amount in ("Used", "Total"))
    behind = f'mongodb_mongod_replset_member_replication_lag{{{ours},state="SECONDARY"}}'

    def latest(series: str) -> str:
        gap = _interval(options) + _LATENESS
        return f"last_over_time({series}[{gap}s])" if gap > _LOOKBACK else series

    def state(component: Component) -> str:
        return latest(f'mongodb_mongod_replset_my_state{{{ours},{_REPLSET}="{component.name}"}}')

    def rule(alert: str, severity: str, lasting: str, expression: str, summary: str, **more: str) -> Json:
        labels = {"severity": severity, "namespace": cluster.namespace, "app_kubernetes_io_instance": cluster.name}
        return {
            "alert": alert,
            "expr": expression,
            "for": lasting,
            "labels": labels | more,
            "annotations": {"summary": summary},
        }

    unloaded = rule(
        "MongoDBCertificateNotLoaded",
        "critical",
        "5m",
        f"max by (pod) ({latest(f'{UNLOADED_METRIC}{{{ours}}}')}) == 1",
        f"{{{{ $labels.pod }}}} has not loaded its renewed certificate. Its container {RELOADER_CONTAINER} logs why.",
    )
    return [
        # One for each replica set, since a set whose pods are all gone has no series to count.
        *(
            rule(
                "MongoDBNoPrimary",
                "critical",
                "2m",
                f"absent({state(component)} == 1)",
                f"{component.service} has no primary.",
                **{_REPLSET: component.name},
            )
            for component in cluster.replsets
        ),
        rule(
            "MongoDBReplicationLag",
            "warning",
            "5m",
            f"max by (name) ({latest(behind)}) > {lag}",
            f"{{{{ $labels.name }}}} is more than {lag} s behind its primary.",
        ),
        rule(
            "MongoDBShortOplogWindow",
            "warning",
            "15m",
            # A young oplog is short too, but its oldest entry stays.
            f"max by (pod) ({latest(head)} - {latest(tail)}) < {hours * 3600} "
            f"and max by (pod) (changes({tail}[{hours}h])) > 0",
            f"The oplog of {{{{ $labels.pod }}}} holds less than {hours} h.",
        ),
        rule(
            "MongoDBDiskFilling",
            "warning",
            "5m",
            f"max by (pod) ({latest(used)} / {latest(total)}) > {disk / 100}",
            f"The volume of {{{{ $labels.pod }}}} is more than {disk}% full.",
        ),
        *([unloaded] if cluster.tls.auto_reload is not None else []),
        *(rule(*parts) for parts in _backup_rules(cluster, options.get("drill_days", 35))),
    ]


def _backup_rules(cluster: Cluster, days: int) -> Iterator[tuple[str, str, str, str, str]]:
    """On the series of kube-state-metrics, since Jobs and drills have no exporter."""

    def cronjobs(metric: str, names: str) -> str:
        return f'max by (cronjob) (kube_cronjob_{metric}{{namespace="{cluster.namespace}",cronjob=~"{names}"}})'

    def failing(names: str) -> str:
        began, ended = (cronjobs(f"status_last_{event}_time", names) for event in ("schedule", "successful"))
        return f"({began} unless {ended} >= {began}) and {cronjobs('status_active', names)} == 0"

    def drilled(outcome: str) -> str:
        names = f"{cluster.name}-drill-[0-9]+-{outcome}"
        return f'max(kube_configmap_created{{namespace="{cluster.namespace}",configmap=~"{names}"}})'

    if cluster.backup is None:
        return
    if names := "|".join(schedule.cronjob for schedule in cluster.backup.schedules):
        late = f"time() - {cronjobs('next_schedule_time', names)} > 0 or {cronjobs('spec_suspend', names)} == 1"
        yield (
            "MongoDBBackupFailed",
            "critical",
            "5m",
            failing(names),
            "The last backup of {{ $labels.cronjob }} failed.",
        )
        yield "MongoDBBackupOverdue", "critical", "1h", late, "A backup of {{ $labels.cronjob }} is overdue."
    if cluster.backup.pitr_seconds:
        summary = f"The point-in-time window of {cluster.name} has stopped growing."
        yield "MongoDBOplogNotSaved", "critical", "2m", failing(cluster.oplog_check), summary
    failed = f"{drilled('failed')} unless {drilled('passed')} > {drilled('failed')}"
    yield "MongoDBDrillFailed", "critical", "1m", failed, f"The last drill of {cluster.name} failed."
    stale = f"time() - {drilled('passed')} > {days * 86400}"
    yield "MongoDBDrillOverdue", "warning", "1h", stale, f"No drill of {cluster.name} has passed in {days} days."
