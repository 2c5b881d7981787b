"""The alert rules, run by Debian's promtool.

The series have the names and labels that mongodb_exporter 0.53.0 gives them, and those that the PodMonitor adds.
"""

import json
import re
import shutil
import subprocess

import pytest

from lab import tools
from unit.namespace import deployed

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="promtool comes from Debian, by apt-get")

OURS = {"namespace": "mongodb", "app_kubernetes_io_instance": "db"}
HOST = "db-rs0-1.db-rs0.mongodb.svc.cluster.local:27017"


@pytest.fixture(scope="module")
def namespace(request):
    limits = {"lag_seconds": 20, "oplog_hours": 2, "disk_percent": 80} | getattr(request, "param", {})
    return deployed(replsets=[{"name": "rs0"}, {"name": "rs1"}], monitoring=limits)


@pytest.fixture
def promtool(namespace, tmp_path):
    (tmp_path / "rules.yml").write_text(json.dumps(namespace.get("PrometheusRule", "db-mongodb")["spec"]))

    def run(*words):
        done = subprocess.run([tools.promtool(), *words], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def holds(namespace, promtool, tmp_path):
    """Takes, by the name of each case, its series and the alerts that must be firing at each minute."""
    monitor = namespace.get("PodMonitor", "db-mongodb")["spec"]

    def scraped(metric, pod, values, own):
        carried = namespace.get("StatefulSet", pod.rpartition("-")[0])["spec"]["template"]["metadata"]["labels"]
        assert monitor["selector"]["matchLabels"].items() <= carried.items()
        labels = {re.sub(r"\W", "_", key): carried[key] for key in monitor["podTargetLabels"]}
        labels |= {"namespace": "mongodb", "pod": pod} | own
        listed = ",".join(f'{key}="{value}"' for key, value in labels.items())
        return {"series": f"mongodb_{metric}{{{listed}}}", "values": values}

    def run(alert, cases, interval="1m"):
        tests = [
            {
                "name": name,
                "interval": interval,
                "input_series": [scraped(*item) for item in series],
                "alert_rule_test": [
                    {"eval_time": f"{minute}m", "alertname": alert, "exp_alerts": alerts}
                    for minute, alerts in expected.items()
                ],
            }
            for name, (series, expected) in cases.items()
        ]
        (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": tests}))
        assert "SUCCESS" in promtool("test", "rules", "tests.yml")

    return run


def firing(summary, severity="warning", **labels):
    return {"exp_labels": OURS | labels | {"severity": severity}, "exp_annotations": {"summary": summary}}


def test_the_rules_are_valid(promtool):
    assert "SUCCESS: 6 rules found" in promtool("check", "rules", "--lint-fatal", "rules.yml")


def test_no_primary(holds):
    def state(pod, values, **labels):
        return ("mongod_replset_my_state", pod, values, {"set": pod.split("-")[1]} | labels)

    def alert(name):
        return firing(f"db-{name} has no primary.", "critical", app_kubernetes_io_replset=name)

    rest = [state("db-cfg-0", "1x10"), state("db-rs1-0", "1x10"), state("db-rs0-1", "2x10")]
    others = [state("db-rs0-0", "1x10", **{key: "other"}) for key in OURS]
    cases = {
        "all have one": ([*rest, state("db-rs0-0", "1x10")], {10: []}),
        "an election": ([*rest, state("db-rs0-0", "1 1 2x8"), state("db-rs0-2", "2 2 2 1x7")], {2: [], 3: [], 4: []}),
        "only secondaries": ([*rest, state("db-rs0-0", "1 1 2x8")], {3: [], 4: [alert("rs0")]}),
        "a set with no series": (rest[:2], {5: [alert("rs0")]}),
        "no series at all": ([], {5: [alert("cfg"), alert("rs0"), alert("rs1")]}),
        "the primaries of other clusters": ([*rest, *others], {5: [alert("rs0")]}),
    }
    holds("MongoDBNoPrimary", cases)


def test_lag(holds):
    def lag(values, state="SECONDARY", **more):
        """Every member reports every other's."""
        labels = {"name": HOST, "state": state, "set": "rs0"} | more
        metric = "mongod_replset_member_replication_lag"
        return [(metric, f"db-rs0-{n}", values, labels | {"self": str(int(n == 1))}) for n in range(3)]

    cases = {
        "behind": (lag("21x10"), {4: [], 5: [firing(f"{HOST} is more than 20 s behind its primary.", name=HOST)]}),
        "at the limit": (lag("20x10"), {10: []}),
        "a burst": (lag("0 90 90 90 0x6"), {3: [], 6: []}),
        "in initial sync": (lag("900x10", "STARTUP2"), {10: []}),
        "another cluster's": (lag("900x10", namespace="other"), {10: []}),
    }
    holds("MongoDBReplicationLag", cases)


def test_oplog_window(holds):
    def oplog(head, tail):
        ends = {"head": head, "tail": tail}
        return [(f"mongod_replset_oplog_{end}_timestamp", "db-rs0-0", values, {}) for end, values in ends.items()]

    short = [firing("The oplog of db-rs0-0 holds less than 2 h.", pod="db-rs0-0")]
    cases = {
        "short": (oplog("8199+60x30", "1000+60x30"), {15: [], 16: short, 30: short}),
        "cut back now and then": (oplog("4000+60x30", "1000x9 2000x20"), {20: [], 30: short}),
        "long enough": (oplog("8200+60x30", "1000+60x30"), {30: []}),
        "young": (oplog("1000+60x30", "1000x30"), {30: []}),
    }
    holds("MongoDBShortOplogWindow", cases)


def test_disk(holds):
    def disk(used):
        return [
            (f"dbstats_fs{amount}Size", "db-rs0-0", values, {"database": database, "rs_nm": "rs0", "rs_state": "1"})
            for amount, values in (("Used", used), ("Total", "100x10"))
            for database in ("admin", "shop")
        ]

    full = [firing("The volume of db-rs0-0 is more than 80% full.", pod="db-rs0-0")]
    holds("MongoDBDiskFilling", {"full": (disk("81x10"), {4: [], 5: full}), "at the limit": (disk("80x10"), {10: []})})


@pytest.mark.parametrize("namespace", [{"interval": 600}], indirect=True)
def test_alerts_hold_between_scrapes_that_are_further_apart_than_prometheus_looks_back(holds):
    def check(alert, series, expected):
        holds(alert, {"rare scrapes": (series, dict.fromkeys((29, 30, 34, 39), expected))}, "10m")

    check("MongoDBNoPrimary", [("mongod_replset_my_state", f"db-{s}-0", "1x4", {}) for s in ("cfg", "rs0", "rs1")], [])
    down = [
        ("mongod_replset_my_state", f"db-{s}-0", "1 2x3" if s == "rs0" else "1x4", {}) for s in ("cfg", "rs0", "rs1")
    ]
    check("MongoDBNoPrimary", down, [firing("db-rs0 has no primary.", "critical", app_kubernetes_io_replset="rs0")])
    lag = [("mongod_replset_member_replication_lag", "db-rs0-0", "21x4", {"name": HOST, "state": "SECONDARY"})]
    check("MongoDBReplicationLag", lag, [firing(f"{HOST} is more than 20 s behind its primary.", name=HOST)])
    ends = {"head": "2000+600x4", "tail": "1000+600x4"}
    oplog = [(f"mongod_replset_oplog_{end}_timestamp", "db-rs0-0", values, {}) for end, values in ends.items()]
    check("MongoDBShortOplogWindow", oplog, [firing("The oplog of db-rs0-0 holds less than 2 h.", pod="db-rs0-0")])
    disk = [(f"dbstats_fs{amount}Size", "db-rs0-0", "100x4", {}) for amount in ("Used", "Total")]
    check("MongoDBDiskFilling", disk, [firing("The volume of db-rs0-0 is more than 80% full.", pod="db-rs0-0")])
