"""Percona's exporter beside a server, and what the Prometheus operator needs to scrape it and to alert."""

from __future__ import annotations

from urllib.parse import urlencode

from ..._base.data import Json, without_nulls
from ..._model.cluster import Cluster
from ..._model.kubernetes import meta
from ..._model.kubernetes.container import Mount, container, mounts_of, volumes_of
from ..._model.spec import Component, Group, Kind, Monitoring

EXPORTER_CONTAINER = "metrics"
_CA_DIR = "/etc/operatorless/monitor"
_REPLSET = "app_kubernetes_io_replset"
# The exporter gives itself a second less than a scrape may take, and no scrape may outlast the interval.
_SHORTEST_INTERVAL = 2
# Prometheus forgets a sample after five minutes, and a scrape may be late.
_LOOKBACK, _LATENESS = 300, 60


def has_exporter(cluster: Cluster, group: Group) -> bool:
    """An arbiter has no users to log in as."""
    return cluster.monitoring is not None and group.kind is not Kind.ARBITER


def exporter_sidecar(cluster: Cluster, monitoring: Monitoring, component: Component) -> tuple[Json, list[Json]]:
    """Its Secret is optional and it has no probe, so that it never keeps a member from serving."""
    secret, options = cluster.connection_secret("monitor"), monitoring.options
    query = {"authSource": "admin"}
    mounts: list[Mount] = []
    if cluster.tls.enabled:
        query |= {"tls": "true", "tlsCAFile": f"{_CA_DIR}/ca.crt"}
        source = {"secretName": secret, "optional": True, "items": [{"key": "ca.crt", "path": "ca.crt"}]}
        mounts.append(("metrics-authority", _CA_DIR, {"secret": source}))
    env: dict[str, Json] = {
        "POD_NAME": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        "MONGODB_URI": {"value": f"mongodb://{component.address('$(POD_NAME)')}/?{urlencode(query, safe='/')}"},
        "MONGODB_USER": {"value": "monitor"},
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
    return without_nulls(made | {"ports": [{"name": "metrics", "containerPort": 9216}]}), volumes_of(mounts)


def monitoring_objects(cluster: Cluster, monitoring: Monitoring) -> list[Json]:
    labels, name = meta.cluster_labels(cluster) | monitoring.options.get("labels", {}), cluster.plain_name
    scrape = {
        "selector": {"matchLabels": meta.owner_labels(cluster.name)},
        "podTargetLabels": [meta.INSTANCE, meta.REPLSET],
        "podMetricsEndpoints": [{"port": "metrics", "interval": f"{_interval(monitoring.options)}s"}],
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
    ]
