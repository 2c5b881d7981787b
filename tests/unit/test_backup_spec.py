"""`mongodb_backup` and a restore's options: what people type, and what is refused."""

from datetime import UTC, datetime

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.backups.spec.restore import Restore, parse_restore
from plugins.module_utils._model.spec import Schedule
from unit.namespace import cluster

VOLUME = {"volume": {"size": "20Gi"}}
S3 = {"s3": {"bucket": "saved"}}
NIGHTLY = {"name": "nightly", "schedule": "30 2 * * *"}
NAME, MOMENT = "2030-03-01T14:30:00Z", datetime(2030, 3, 1, 14, 30, tzinfo=UTC)


def backup(**options):
    return cluster(backup={"storage": VOLUME, **options}).backup


def restore(own=None, **options):
    spec = cluster(backup={"storage": VOLUME, **(own or {})})
    return parse_restore(spec, spec.backup, {"name": "latest", "time": None, "source": None, **options})


def refusal(parse, **options):
    with pytest.raises(InputError) as raised:
        parse(**options)
    return str(raised.value)


@pytest.mark.parametrize("value", [None, "", False, "no", {}, {"enabled": "false", "storage": VOLUME}])
def test_backups_can_be_off(value):
    assert cluster(backup=value).backup is None


def test_a_storage_is_all_that_backups_need():
    made = backup()
    assert (made.engine.name, made.schedules, made.pitr_seconds, made.timeout) == ("pbm", (), 0, 12 * 3600)
    assert (made.store.folder, made.store.settings) == (
        "mongodb/db",
        {"persistentVolumeClaim": {"claimName": "db-backups"}},
    )


@pytest.mark.parametrize(("engine", "mode"), [("pbm", "ReadWriteMany"), ("mongodump", "ReadWriteOnce")])
def test_only_pbm_shares_its_claim(engine, mode):
    assert backup(engine=engine).store.claim == {"accessModes": [mode], "resources": {"requests": {"storage": "20Gi"}}}


@pytest.mark.parametrize("volume", [{"claimName": "mine"}, {"source": {"nfs": {"server": "nas", "path": "/saved"}}}])
def test_a_volume_of_the_users_own_gets_no_claim(volume):
    store = backup(storage={"volume": volume}).store
    assert store.claim is None
    assert store.settings == volume.get("source", {"persistentVolumeClaim": {"claimName": "mine"}})


@pytest.mark.parametrize(
    ("pitr", "seconds"),
    [(True, 600), ("yes", 600), ({"enabled": True}, 600), ({"interval": "60"}, 60), (False, 0), (None, 0)],
)
def test_point_in_time_recovery_is_a_switch_or_an_interval(pitr, seconds):
    assert backup(pitr=pitr).pitr_seconds == seconds


def test_schedules_take_macros_stray_spaces_and_numbers_as_text():
    weekly = {"name": "weekly", "schedule": "@weekly", "timeZone": "Europe/Rome", "keep": "4"}
    assert backup(schedules=[NIGHTLY | {"schedule": " 30  2 * * *\n"}, weekly]).schedules == (
        Schedule("db-backup-nightly", "30 2 * * *", "Etc/UTC", None),
        Schedule("db-backup-weekly", "0 0 * * 0", "Europe/Rome", 4),
    )


def test_s3_settings_get_pbms_spelling_and_types():
    typed = {"bucket": 2030, "endpointURL": "https://s3.invalid", "force_path_style": "yes", "region": None}
    store = backup(storage={"s3": typed | {"credentialsSecret": "keys", "ca_secret": "ca"}}).store
    assert store.settings == {"bucket": "2030", "endpointUrl": "https://s3.invalid", "forcePathStyle": True}
    assert (store.credentials_secret, store.ca_secret) == ("keys", "ca")


@pytest.mark.parametrize("kind", ["azure", "Azure"])
def test_other_kinds_of_storage_are_passed_through(kind):
    settings = {"container": "saved", "account": "shop", "anythingNew": {"a": 1}}
    store = backup(storage={kind: settings | {"credentials_secret": "keys"}}).store
    assert (store.kind, store.settings, store.credentials_secret) == ("azure", settings, "keys")


@pytest.mark.parametrize(
    ("options", "path", "says"),
    [
        ({"storage": None}, "", "'storage' is required"),
        ({"schedule": []}, ".schedule", "Did you mean 'schedules'?"),
        ({"engine": "mongodumb"}, ".engine", "Did you mean 'mongodump'?"),
        ({"type": "physical"}, ".type", "physical backups are not supported"),
        ({"pitr": {"interval": 1}}, ".pitr.interval", "from 5 to 86400"),
        ({"engine": "mongodump", "pitr": True}, ".pitr", "Use the engine pbm"),
        ({"engine": "mongodump", "storage": S3}, ".storage.s3", "volume only"),
        ({"schedules": [{"name": "a"}]}, ".schedules[0]", "'schedule' is required"),
        ({"schedules": [NIGHTLY, NIGHTLY]}, ".schedules", "listed twice"),
        ({"schedules": [NIGHTLY | {"schedule": "0 30 2 * * *"}]}, ".schedules[0].schedule", "five fields"),
        ({"schedules": [NIGHTLY | {"keep": 0}]}, ".schedules[0].keep", "from 1"),
        ({"schedules": [NIGHTLY | {"type": "incremental"}]}, ".schedules[0].type", "logical ones only"),
        ({"schedules": [NIGHTLY | {"name": "n" * 43}]}, ".schedules[0].name", "53 characters"),
        ({"storage": {}}, ".storage", "Found: none"),
        ({"storage": VOLUME | S3}, ".storage", "Found: volume, s3"),
        ({"storage": {"filesystem": {"path": "/x"}}}, ".storage.filesystem", "call it volume"),
        ({"storage": {"volume": {}}}, ".storage.volume", "give one of"),
        ({"storage": {"volume": {"size": "1Gi", "claim_name": "a"}}}, ".storage.volume", "give one of"),
        ({"storage": {"volume": {"claim_name": "a", "class": "b"}}}, ".storage.volume", "go with size"),
        ({"storage": {"volume": {"size": "20GB"}}}, ".storage.volume.size", "Write 20Gi"),
        ({"storage": {"volume": {"source": {"emptyDir": {}}}}}, ".storage.volume.source", "ends with its pod"),
        ({"storage": {"s3": {"region": "a"}}}, ".storage.s3", "'bucket' is required"),
        ({"storage": {"s3": {"endpoint": "a"}}}, ".storage.s3.endpoint", "Did you mean 'endpoint_url'?"),
        ({"storage": {"s3": {"endpoint_url": "a", "endpointUrl": "a"}}}, ".storage.s3", "two spellings"),
        ({"storage": {"azure": {"bucket": "a"}}}, ".storage.azure", "'container' is required"),
    ],
)
def test_a_bad_backup_option_is_named(options, path, says):
    message = refusal(backup, **options)
    assert message.startswith(f"mongodb_backup{path}: ")
    assert says in message


def test_mongodump_refuses_a_sharded_cluster_and_names_pbm():
    message = refusal(cluster, mongos={}, backup={"engine": "mongodump", "storage": VOLUME})
    assert message.startswith("mongodb_backup.engine: ") and "engine pbm" in message


@pytest.mark.parametrize(
    "typed", [NAME, f" {NAME}\n", MOMENT, "2030-03-01 14:30:00 UTC", "2030-03-01T16:30+02:00", "2030-03-01T14:30:00.9Z"]
)
def test_a_name_or_a_time_is_read_however_it_is_spelt(typed):
    assert restore(name=typed) == Restore(NAME, None, None)
    assert restore(name=None, time=typed) == Restore(None, MOMENT, None)


@pytest.mark.parametrize(
    ("source", "folder"),
    [
        ("shop/orders", "shop/orders"),
        ("orders", "mongodb/orders"),
        ({"namespace": "shop"}, "shop/db"),
        ({"folder": "/old/2029.1/"}, "old/2029.1"),
    ],
)
def test_a_source_is_another_folder_of_the_clusters_own_storage(source, folder):
    found = restore(source=source).source
    assert (found.folder, found.settings, found.claim) == (folder, backup().store.settings, None)


@pytest.mark.parametrize("source", ["", "db", "mongodb/db", {"storage": {"volume": {"claim_name": "db-backups"}}}])
def test_a_source_that_is_the_cluster_itself_is_none(source):
    assert restore(source=source) == Restore(None, None, None)


def test_the_oplog_of_another_object_storage_needs_leave_to_rewrite_the_marker():
    assert "rewrite_marker: true" in refusal(restore, time=NAME, source={"storage": S3})
    assert restore(time=NAME, source={"storage": S3, "rewrite_marker": "yes"}).source.kind == "s3"
    assert restore(name=NAME, source={"storage": S3}).source.kind == "s3"


@pytest.mark.parametrize(
    ("options", "path", "says"),
    [
        ({"name": ""}, "from", "or 'latest'"),
        ({"name": "yesterday"}, "from", "not of the form"),
        ({"time": "2030-03-01 14:30"}, "time", "no time zone"),
        ({"time": NAME, "own": {"engine": "mongodump"}}, "time", "needs the engine pbm"),
        ({"source": "a/b/c"}, "source.namespace", "not valid"),
        ({"source": {"folder": "shop/../db"}}, "source.folder", "not valid"),
        ({"source": {"folder": "a", "name": "b"}}, "source", "not both"),
        ({"source": {"storage": S3}, "own": {"engine": "mongodump"}}, "source.storage.s3", "volume only"),
        ({"source": {"storage": VOLUME}, "own": {"storage": S3}}, "source.storage.volume", "mount no volume"),
        ({"source": {"storage": {"s3": {"bucket": "a", "ca_secret": "b"}}}}, "source.storage.s3.ca_secret", "trust"),
    ],
)
def test_a_bad_restore_option_is_named(options, path, says):
    message = refusal(restore, **options)
    assert message.startswith(f"mongodb_restore_{path}: ")
    assert says in message
