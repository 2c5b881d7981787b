"""Does the Prometheus operator's part: gives a real Prometheus a cluster's PodMonitor and PrometheusRule."""

import os
import re
from contextlib import contextmanager

import pytest

from integration.harness import ON_LAB, eventually
from lab import pod_discovery, prometheus
from lab.images import EXPORTER
from lab.pod_discovery import label_name

with_exporter = pytest.mark.skipif(
    not ON_LAB or not os.environ.get("LAB_EXPORTER_DIR"), reason="needs a lab that was started with LAB_EXPORTER_DIR"
)
MONITORING = {"image": EXPORTER, "interval": 5}


class Monitor:
    def __init__(self, server):
        self.server = server

    def series(self, expression):
        return self.server.get("query", query=expression)["result"]

    def by(self, label, expression):
        return {item["metric"].get(label): float(item["value"][1]) for item in self.series(expression)}

    def scraped(self):
        """The pods whose exporter logged in at the latest scrape."""
        return set(self.by("pod", "mongodb_up == 1"))

    def alerts(self):
        """Pending ones too."""
        rules = [rule for group in self.server.get("rules")["groups"] for rule in group["rules"]]
        assert [rule["lastError"] for rule in rules if rule["health"] == "err"] == []
        return [alert for rule in rules for alert in rule["alerts"]]

    def firing(self, name):
        return [alert for alert in self.alerts() if (alert["labels"]["alertname"], alert["state"]) == (name, "firing")]

    def await_quiet(self, pods):
        eventually(lambda: self.scraped() == pods and not self.alerts())

    def overruled_labels(self):
        """Those of the exporter that the target's own have pushed aside."""
        return [name for name in self.server.get("labels") if name.startswith("exported_")]


def define_kinds(site):
    for kind in ("PodMonitor", "PrometheusRule"):
        site.define(kind, "monitoring.coreos.com")


@contextmanager
def monitoring(site, folder):
    name, pods = f"{site.name}-mongodb", folder / "pods.json"
    groups = site.get("prometheusrule", name)["spec"]["groups"]
    hurried = [group | {"rules": [rule | {"for": "10s"} for rule in group["rules"]]} for group in groups]
    monitor = site.get("podmonitor", name)
    configuration = {
        "global": {"evaluation_interval": "2s"},
        "scrape_configs": [_job(monitor, index, pods) for index in range(len(monitor["spec"]["podMetricsEndpoints"]))],
    }
    with (
        pod_discovery.following(site.namespace, pods),
        prometheus.running(folder, configuration, {"groups": hurried}) as server,
    ):
        yield Monitor(server)


def _job(monitor, index, pods):
    spec, title = monitor["spec"], "{namespace}/{name}".format(**monitor["metadata"])
    endpoint = spec["podMetricsEndpoints"][index]
    # A field that is not translated must not go unnoticed.
    assert spec.keys() == {"selector", "podTargetLabels", "podMetricsEndpoints"}
    assert spec["selector"].keys() == {"matchLabels"} and endpoint.keys() <= {"port", "interval", "scheme", "tlsConfig"}
    assert endpoint.get("tlsConfig", {}).keys() <= {"insecureSkipVerify"}

    def on(fact, **rule):
        return {"source_labels": [f"__meta_kubernetes_{fact}"], **rule}

    selected = spec["selector"]["matchLabels"].items()
    rules = [
        on("pod_phase", action="drop", regex="Failed|Succeeded"),
        *(on(f"pod_label_{label_name(key)}", action="keep", regex=re.escape(value)) for key, value in selected),
        on("pod_container_port_name", action="keep", regex=endpoint["port"]),
        on("namespace", target_label="namespace"),
        on("pod_container_name", target_label="container"),
        on("pod_name", target_label="pod"),
        *(on(f"pod_label_{key}", target_label=key, regex="(.+)") for key in map(label_name, spec["podTargetLabels"])),
        {"target_label": "job", "replacement": title},
        {"target_label": "endpoint", "replacement": endpoint["port"]},
    ]
    return {
        "job_name": f"podMonitor/{title}/{index}",
        "scheme": endpoint.get("scheme", "http"),
        "tls_config": {"insecure_skip_verify": endpoint.get("tlsConfig", {}).get("insecureSkipVerify", False)},
        "scrape_interval": endpoint["interval"],
        "file_sd_configs": [{"files": [str(pods)]}],
        "relabel_configs": rules,
    }
