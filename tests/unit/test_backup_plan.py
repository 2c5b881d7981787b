"""What a plan does about backups: agents, storage, schedules, rights, and turning it all off."""

import json
from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.accounts.plan.builtin import builtin_roles, builtin_users
from plugins.module_utils._features.backups.manifests.jobs import job
from plugins.module_utils._features.backups.pbm.plan import (
    AwaitAgents,
    Configure,
    ForgetPbm,
    config_stamp,
    main_config,
    storage_config,
)
from plugins.module_utils._features.backups.plan.backups import plan_schedules, require_deployed
from plugins.module_utils._features.backups.plan.restore import plan_restore_end
from plugins.module_utils._features.backups.plan.store import TakeBackup
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.record import read_record
from plugins.module_utils._model.reports import BackupReport
from plugins.module_utils._model.steps import Apply, Delete, Patch
from unit.namespace import EVERY_KIND, Namespace, cluster, deployed, plan, resource, storage_class, texts

RECORD, AGENT = "db-mongodb-record", "backup-agent"
PBM = {
    "storage": {"volume": {"size": "2Gi"}},
    "hook_script": {"script": "true"},
    "schedules": [{"name": "nightly", "schedule": "@daily", "keep": 7}],
}
MONGODUMP = PBM | {"engine": "mongodump"}
KEYS = {"AWS_ACCESS_KEY_ID": "hunter2-id", "AWS_SECRET_ACCESS_KEY": "hunter2-key\n"}
either_engine = pytest.mark.parametrize("backup", [PBM, MONGODUMP], ids=["pbm", "mongodump"])


def s3(**settings):
    return PBM | {"storage": {"s3": {"bucket": "saved", **settings}}}


def prepared():
    return Namespace(storage_class(), secret(cluster(), "keys", KEYS))


def writes(namespace, spec):
    return [step for step in plan(namespace, spec).steps if isinstance(step, Apply | Patch | Delete)]


def leftovers(namespace):
    return [(kind, name) for kind, name in namespace.items if "backup" in name or "agent" in name]


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def with_agent(namespace):
    containers = {item["metadata"]["name"]: pod_spec(item)["containers"] for item in namespace.select("StatefulSet")}
    return {name for name, found in containers.items() if any(item["name"] == AGENT for item in found)}


def configured(backup):
    """A deployed namespace, and PBM's state once it is set up."""
    spec, namespace = cluster(backup=backup), prepared()
    namespace.carry_out(writes(namespace, spec))
    namespace.patch("ConfigMap", RECORD, {"data": {"backup-config": config_stamp(spec.backup)}})
    return namespace, BackupReport(
        main_config(namespace, spec.backup), frozenset({"rs0"}), dict.fromkeys(spec.agent_pods, "")
    )


def schedule_steps(namespace, backup, pbm):
    spec = cluster(backup=backup)
    return plan_schedules(namespace, spec, read_record(namespace, spec), pbm)


def test_with_backups_off_nothing_of_them_is_made():
    spec, namespace = cluster(**EVERY_KIND, backup=PBM | {"enabled": False}), Namespace(storage_class())
    steps = plan(namespace, spec).steps
    assert [text for text in texts(steps) if "backup" in text or "PBM" in text] == []
    namespace.carry_out(steps)
    assert leftovers(namespace) == [] and with_agent(namespace) == set()


def test_agents_run_beside_data_and_not_beside_arbiters_or_routers():
    assert with_agent(deployed(**EVERY_KIND, backup=PBM)) == {"db-cfg", "db-rs0", "db-rs0-hidden", "db-rs0-nv"}
    assert len(cluster(**EVERY_KIND, backup=PBM).agent_pods) == 3 + 4 + 1 + 1


def test_an_agent_has_no_probe_and_needs_no_secret_or_hook_to_start():
    pod = pod_spec(deployed(backup=PBM).get("StatefulSet", "db-rs0"))
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    assert not [key for key in pod["containers"][1] if key.endswith("Probe")]
    assert all(source["secret"]["optional"] for source in volumes["backup-access"]["projected"]["sources"])
    assert volumes["backup-hook"]["configMap"]["optional"]


@pytest.mark.parametrize(
    ("before", "after"), [(None, MONGODUMP), (PBM, PBM | {"schedules": [], "pitr": True}), (s3(), s3(bucket="other"))]
)
def test_mongodump_schedules_and_buckets_restart_no_member(before, after):
    assert [text for text in texts(writes(deployed(backup=before), cluster(backup=after))) if "Stateful" in text] == []


@either_engine
def test_a_second_plan_writes_nothing(backup):
    assert texts(writes(deployed(backup=backup), cluster(backup=backup))) == []


@either_engine
def test_turning_backups_off_leaves_only_the_claim(backup):
    namespace = deployed(backup=backup)
    assert {kind for kind, _name in leftovers(namespace)} == {"ConfigMap", "CronJob", "PersistentVolumeClaim", "Secret"}
    namespace.carry_out(writes(namespace, cluster()))
    assert leftovers(namespace) == [("PersistentVolumeClaim", "db-backups")]
    assert with_agent(namespace) == set()
    assert texts(writes(namespace, cluster())) == []


@pytest.mark.parametrize("after", [None, MONGODUMP])
def test_leaving_pbm_clears_its_settings_once(after):
    namespace, pbm = configured(PBM)
    steps = schedule_steps(namespace, after, pbm)
    assert ForgetPbm in map(type, steps)
    assert schedule_steps(namespace.carry_out(steps), after, pbm) == []


def test_a_schedule_that_is_gone_loses_its_cronjob():
    (step,) = writes(deployed(backup=PBM), cluster(backup=PBM | {"schedules": []}))
    assert step.text == "delete CronJob db-backup-nightly: its schedule is gone"


def test_pbm_is_configured_once_and_recovery_gets_a_first_backup():
    backup = PBM | {"pitr": True}
    namespace, pbm = configured(backup)
    assert list(map(type, schedule_steps(namespace, backup, BackupReport()))) == [AwaitAgents, Configure, TakeBackup]
    assert schedule_steps(namespace, backup, pbm) == []
    assert TakeBackup in map(type, schedule_steps(namespace, backup, replace(pbm, covered=frozenset({"other"}))))


@pytest.mark.parametrize("after", [s3(), s3(credentials_secret="keys", region="north"), PBM])
def test_other_settings_configure_pbm_again(after):
    namespace, pbm = configured(s3(credentials_secret="keys"))
    assert Configure in map(type, schedule_steps(namespace, after, pbm))


def test_the_empty_credentials_that_pbm_stores_are_no_drift():
    namespace, pbm = configured(s3())
    pbm.config["storage"]["s3"]["credentials"] = {"access-key-id": "", "vault": {"server": "", "secret": ""}}
    assert schedule_steps(namespace, s3(), pbm) == []


def test_new_keys_in_the_secret_configure_pbm_again():
    backup = s3(credentials_secret="keys")
    namespace, pbm = configured(backup)
    assert schedule_steps(namespace, backup, pbm) == []
    namespace.add(secret(cluster(), "keys", KEYS | {"AWS_SECRET_ACCESS_KEY": "new"}))
    assert Configure in map(type, schedule_steps(namespace, backup, pbm))


def test_pbm_gets_the_clusters_folder_and_the_keys_without_a_newline():
    store = cluster(backup=s3(prefix="/mongo/", credentials_secret="keys")).backup.store
    assert storage_config(prepared(), store)["s3"] == {
        "bucket": "saved",
        "prefix": "mongo/mongodb/db",
        "credentials": {"access-key-id": "hunter2-id", "secret-access-key": "hunter2-key"},
    }


@pytest.mark.parametrize("settings", [{"credentials_secret": "keys"}, {"credentials": {"access-key-id": "hunter2"}}])
def test_secrets_show_only_in_secrets(settings):
    backup = s3(**settings, server_side_encryption={"sseCustomerKey": "hunter2"})
    namespace, _pbm = configured(backup)
    public = [item for item in namespace.items.values() if item["kind"] != "Secret"]
    shown = json.dumps([public, texts(plan(prepared(), cluster(backup=backup)).steps)])
    assert "hunter2" not in shown
    assert secret_value(namespace.get("Secret", "db-mongodb-backup"), "password") not in shown
    assert config_stamp(cluster(backup=backup).backup) == config_stamp(cluster(backup=s3()).backup)


@pytest.mark.parametrize(
    ("storage", "says"),
    [
        ({"volume": {"claim_name": "mine"}}, "volume: there is no claim mine"),
        ({"volume": {"size": "1Gi", "class": "standrd"}}, "volume.class: .* Did you mean 'standard'"),
        ({"s3": {"bucket": "a", "credentials_secret": "gone"}}, "s3.credentials_secret: there is no Secret gone"),
        ({"s3": {"bucket": "a", "ca_secret": "keys"}}, "s3.ca_secret: Secret keys has no key ca.crt"),
    ],
)
def test_what_a_storage_refers_to_must_exist(storage, says):
    with pytest.raises(InputError, match=f"^mongodb_backup.storage.{says}"):
        plan(prepared(), cluster(backup={"storage": storage}))


def test_the_claim_grows_and_does_not_shrink():
    namespace = deployed(backup=PBM)
    (step,) = writes(namespace, cluster(backup=PBM | {"storage": {"volume": {"size": "3Gi"}}}))
    assert step.text.startswith("update PersistentVolumeClaim db-backups")
    with pytest.raises(InputError, match="has 2Gi and cannot shrink"):
        plan(namespace, cluster(backup=PBM | {"storage": {"volume": {"size": "1Gi"}}}))


def test_backups_are_used_only_once_they_are_deployed():
    namespace, spec = deployed(), cluster(backup=PBM, only="backup")
    with pytest.raises(Refusal, match="no backup agent yet"):
        plan(namespace, spec)
    namespace.patch("ConfigMap", RECORD, {"data": {"id.rs0": "initiated"}})
    with pytest.raises(Refusal, match="Run deploy first"):
        require_deployed(namespace, spec, read_record(namespace, spec))


def test_an_unfinished_restore_suspends_the_schedules_and_a_running_one_stops_a_deploy():
    namespace, spec = deployed(backup=MONGODUMP), cluster(backup=MONGODUMP)
    made = plan(namespace.patch("ConfigMap", RECORD, {"data": {"restore": "asked db-restore-1 name"}}), spec)
    assert "not seen to finish" in made.warnings[-1]
    assert namespace.carry_out(made.steps).get("CronJob", "db-backup-nightly")["spec"]["suspend"]
    with pytest.raises(Refusal, match="Job db-restore-1 is restoring"):
        plan(namespace.add(resource("Job", "db-restore-1", status={"active": 1})), spec)


@pytest.mark.parametrize("killed_after", range(4))
def test_the_end_of_a_restore_leaves_no_job_wherever_it_is_killed(killed_after):
    namespace, spec = deployed(backup=MONGODUMP), cluster(backup=MONGODUMP)
    namespace.patch("ConfigMap", RECORD, {"data": {"restore": "asked db-restore-1 name"}})
    namespace.add(resource("Job", "db-restore-1", status={"conditions": [{"type": "Complete", "status": "True"}]}))
    for count in (killed_after, None):
        namespace.carry_out(plan_restore_end(namespace, read_record(namespace, spec))[:count])
    noted = {
        key: value for key, value in namespace.get("ConfigMap", RECORD)["data"].items() if key.startswith("restore")
    }
    assert (noted, namespace.get("Job", "db-restore-1")) == ({"restored": "name"}, None)


def test_a_job_runs_as_the_members_and_mounts_a_source_read_only():
    spec = cluster(backup=MONGODUMP, member_defaults={"service_account_name": "mine"})
    other = cluster(name="other", backup=MONGODUMP).backup.store
    for source, claim in (
        (None, {"claimName": "db-backups"}),
        (other, {"claimName": "other-backups", "readOnly": True}),
    ):
        pod = pod_spec(job(spec, spec.backup, "job", ["restore"], source, False))
        claims = [volume["persistentVolumeClaim"] for volume in pod["volumes"] if "persistentVolumeClaim" in volume]
        assert (pod["serviceAccountName"], claims) == ("mine", [claim])
        assert pod["containers"][0]["volumeMounts"][-1] == {
            "name": "backup-source",
            "mountPath": "/source",
            "readOnly": True,
        }


@pytest.mark.parametrize(
    ("variables", "restoring", "rights"),
    [
        ({"backup": MONGODUMP}, True, "backup"),
        ({"backup": PBM}, False, "backup clusterMonitor readWrite"),
        ({"backup": PBM, "mongos": {}}, False, "backup clusterMonitor readWrite directShardOperations internal"),
        ({"backup": PBM}, True, "backup clusterMonitor readWrite restore anyAction"),
    ],
)
def test_the_backup_user_can_write_to_the_data_only_while_pbm_restores(variables, restoring, rights):
    (role,) = builtin_roles(cluster(**variables), restoring)
    actions = [action for privilege in role.privileges for action in privilege["actions"]]
    assert [grant["role"] for grant in role.roles] + actions == rights.split()
    assert {grant["db"] for grant in role.roles} == {"admin"}


@pytest.mark.parametrize("backup", [None, PBM])
def test_every_replset_has_the_backup_user_only_with_backups_on(backup):
    spec = cluster(mongos={}, backup=backup)
    for component in spec.replsets:
        (user,) = (user for user in builtin_users(spec, component) if user.name == "operatorless-backup")
        assert user.absent == (backup is None)
