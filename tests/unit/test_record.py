"""The typed record, its stored form, the Layout in it, and what may run beside unfinished work."""

import json
from contextlib import suppress

import pytest

from plugins.module_utils._base.data import merged, without_nulls
from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.plan.live import live_cluster
from plugins.module_utils._cluster.plan.teardown import plan_destroy
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.members.manifests.fence import fence_in
from plugins.module_utils._model.layout import Layout
from plugins.module_utils._model.record import Record, read_record, require_clear
from plugins.module_utils._model.reports import Observed
from plugins.module_utils._model.unfinished import Activity
from unit.namespace import NOW, Namespace, cluster, plan, running, storage_class, texts
from unit.scene import Scene

RECORD = "db-mongodb-record"
# Every key of format 1.
FACTS = {
    "format": "1",
    "layout": "sharded",
    "cluster-domain": "cluster.local",
    "port.rs0": "27017",
    "ipv6": "true",
    "tls-mode": "preferTLS",
    "tls-secret": "db-ssl",
    "default-image": "mongo:8.0.23",
    "default-backup-image": "pbm:1",
    "default-exporter-image": "exporter:1",
    "id.rs0": "abc",
    "removed.rs1": "true",
    "fence.rs0": "token db-rs0-1 db-rs0-2",
    "monitoring": "on",
    "backup": "pbm",
    "backup-taken": "2030-01-01T00:00:00Z",
    "backup-config": "unknown",
    "restored": "2029-01-01T00:00:00Z",
}
UNFINISHED = [
    {"fencing.rs0": ""},
    {"fencing.rs0": "token db-rs0-1"},
    {"recovering": "restart"},
    {"recovering": "live"},
    {"recovered": "true"},
    {"restore": "hash job backup"},
    {"restore-finishing": "hash job backup"},
    {"tls-mode-next": "requireTLS"},
    {"exporters": "stale"},
    {"balancer": "paused"},
]
OTHER = Layout(
    service="{cluster}-{component}-headless",
    statefulsets={"mongod": "{service}-data"},
    pod_labels={"app": "theirs"},
    claim_template="datadir",
    data_path="/bitnami/data",
    keyfile_secret="{cluster}-theirs",
    keyfile_key="key",
)


def noting(data, **variables):
    return running(**variables).patch("ConfigMap", RECORD, {"data": data})


def test_every_stored_fact_is_read_and_written_as_it_was():
    assert Record.of(RECORD, FACTS).stored == FACTS


@pytest.mark.parametrize("data", UNFINISHED, ids=str)
def test_each_stored_phase_is_one_operation_that_is_written_and_ended_as_before(data):
    (operation,) = (record := Record.of(RECORD, data)).unfinished
    assert record.enter("", operation) == []
    (begun,), (ended,) = Record(RECORD).enter("", operation), record.end("", operation)
    assert without_nulls(begun.patch["data"]) == data
    assert without_nulls(merged(data, ended.patch["data"])) == {}


def test_a_note_writes_only_what_changes_and_leaves_unknown_keys():
    record = Record.of(RECORD, FACTS | {"of-a-later-release": "x"})
    assert record.note("", tls_mode="preferTLS") == []
    (note,) = record.note("", backup_config="", set_ids=record.set_ids | {"rs2": "def"})
    assert note.patch == {"data": {"backup-config": None, "id.rs2": "def"}}


@pytest.mark.parametrize("data", UNFINISHED, ids=str)
def test_what_may_run_beside_each_operation(data):
    def is_refused(activity):
        with suppress(Refusal):
            require_clear(namespace, cluster(), activity)
            return False
        return True

    namespace = noting(data)
    recovering = {*data} & {"fencing.rs0", "recovering"}
    expected = {"deploy", "restart", "rotate", "restore", "adopt", "command"} if recovering else set()
    expected |= {"command"} if {*data} & {"restore-finishing", "restore-part"} else set()
    assert set(filter(is_refused, Activity)) == ({"backup", "command"} if "restore" in data else expected)


@pytest.mark.parametrize("phase", ["saving", "taking", "taken", "returning", "releasing", "finishing"])
def test_what_may_run_beside_an_adoption(phase):
    namespace, allowed = noting({"adoption": json.dumps({"phase": phase, "frozen": {}})}), set()
    for activity in Activity:
        with suppress(Refusal):
            require_clear(namespace, cluster(), activity)
            allowed.add(activity)
    assert allowed == ({"adopt", "deploy", "restart", "backup", "command"} if phase == "taken" else {"adopt"})


def test_a_cluster_that_was_destroyed_during_a_recovery_is_deployed_with_its_fence():
    namespace = noting({"fencing.rs0": "", "fence.rs0": "token db-rs0-1 db-rs0-2"})
    namespace.carry_out(plan_destroy(namespace, cluster(), volumes=False))
    namespace.carry_out(plan(namespace, as_recorded(namespace, cluster())).steps)
    assert read_record(namespace, cluster()).unfinished == ()
    assert fence_in(namespace.get("StatefulSet", "db-rs0")["spec"]["template"]["spec"]).pods == ("db-rs0-1", "db-rs0-2")


def test_a_lost_record_is_rebuilt_for_users_and_a_role_is_refused_by_the_plan():
    def replan(**variables):
        scene = Scene(**variables)
        del scene.namespace.items["ConfigMap", RECORD]
        return texts(
            plan_cluster(scene.spec, Observed(scene.namespace, NOW, scene.reports, scene.accounts, None)).steps
        )

    steps = replan(users=[{"name": "app", "db": "shop"}])
    assert {"record the replica set's ID", "record that user app is ours"} <= set(steps)
    with pytest.raises(InputError, match=r"mongodb_roles\[0\]: .* set adopt: true"):
        replan(roles=[{"name": "reporter"}])


def test_names_labels_claim_data_path_and_login_follow_a_recorded_layout():
    recorded = Record.of(RECORD, Record(RECORD, layout=OTHER).stored).layout
    namespace, spec = Namespace(storage_class()), parse_cluster({"name": "db"}, recorded)
    namespace.carry_out(plan(namespace, spec).steps)
    statefulset = namespace.get("StatefulSet", "db-rs0-headless-data")
    assert statefulset["spec"]["template"]["metadata"]["labels"]["app"] == "theirs"
    assert list(namespace.get("Secret", "db-theirs")["data"]) == ["key"]
    assert read_record(namespace, spec).layout == OTHER
    written = json.dumps([item for item in namespace.items.values() if item["kind"] != "Secret"])
    assert [name for name in ("mongod-data", "/data/db", "db-mongodb-keyfile") if name in written] == []
    assert live_cluster(namespace, "db", "mongodb").home.seeds == spec.home.seeds


def test_a_member_is_found_by_its_whole_address():
    home = cluster().home
    assert home.member_at(home.address("db-rs0-hidden-1")).place == ("db-rs0-hidden", 1)
    strangers = ["db-rs0-0", "db-rs0-0.db-rs0.other.svc.cluster.local:27017", home.address("db-rs0-x"), "vm1:27017"]
    assert [home.member_at(address) for address in strangers] == [None] * 4
