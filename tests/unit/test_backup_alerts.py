"""The alert rules for backups, run by Debian's promtool on series as kube-state-metrics names them."""

import json
import shutil
import subprocess

import pytest

from lab import tools
from unit.namespace import deployed

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="promtool comes from Debian, by apt-get")
BACKUP = {"storage": {"s3": {"bucket": "b"}}, "pitr": True, "schedules": [{"name": "main", "schedule": "@daily"}]}
MAIN, OPLOG = "db-backup-main", "db-oplog-check"


def cronjob(name, namespace="mongodb", **metrics):
    return {f'kube_cronjob_{key}{{namespace="{namespace}",cronjob="{name}"}}': value for key, value in metrics.items()}


def ran(name, began, succeeded=None, active=0, **more):
    times = {"status_last_schedule_time": began} | ({"status_last_successful_time": succeeded} if succeeded else {})
    return cronjob(name, status_active=active, **times, **more)


def drills(**created):
    names = {f"db-drill-{abs(time)}-{outcome.replace('_', '-')}": time for outcome, time in created.items()}
    return {f'kube_configmap_created{{namespace="mongodb",configmap="{name}"}}': time for name, time in names.items()}


@pytest.mark.parametrize(
    ("series", "firing"),
    [
        ({}, []),
        (ran(MAIN, 10, 20, next_schedule_time=86400, spec_suspend=0) | ran(OPLOG, 10, 10), []),
        (ran(MAIN, 30, 20, active=1), []),
        (ran(MAIN, 30, 20, namespace="other") | ran("db-backup-main-too", 30), []),
        (ran(MAIN, 30, 20), ["MongoDBBackupFailed"]),
        (ran(MAIN, 30), ["MongoDBBackupFailed"]),
        (cronjob(MAIN, next_schedule_time=600), ["MongoDBBackupOverdue"]),
        (cronjob(MAIN, next_schedule_time=5400), []),
        (cronjob(MAIN, spec_suspend=1), ["MongoDBBackupOverdue"]),
        (ran(OPLOG, 30, 20), ["MongoDBOplogNotSaved"]),
        (drills(failed=10, passed=20, failed_source=30), []),
        (drills(failed=10), ["MongoDBDrillFailed"]),
        (drills(passed=10, failed=20), ["MongoDBDrillFailed"]),
        (drills(passed=-3 * 86400), ["MongoDBDrillOverdue"]),
    ],
)
def test_each_alert_fires_on_its_cause_alone(tmp_path, series, firing):
    namespace = deployed(backup=BACKUP, monitoring={"drill_days": 2})
    assert {MAIN, OPLOG} == set(namespace.names("CronJob"))
    (tmp_path / "rules.yml").write_text(json.dumps(namespace.get("PrometheusRule", "db-mongodb")["spec"]))
    alerts = 'count by (alertname) (ALERTS{alertstate="firing",alertname!="MongoDBNoPrimary"})'
    expected = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x130"} for name, value in series.items()],
        "promql_expr_test": [{"expr": alerts, "eval_time": "2h", "exp_samples": expected}],
    }
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
    command = [tools.promtool(), "test", "rules", "tests.yml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "SUCCESS" in done.stdout, done.stdout + done.stderr
