"""How the variables beside a Percona file win over it."""

from unit.percona_files import (
    TASK,
    backup,
    claim,
    groups,
    imported,
    members,
    refusal,
    resource,
    rich,
)


def test_defaults_beside_the_file_win_over_it_and_a_groups_own_variables_over_both():
    source = rich()
    source["spec"]["replsets"][1]["hidden"]["volumeSpec"] = claim("50Gi", storageClassName="slow")
    cluster = imported(
        source,
        image="mongo:8.0",
        member_defaults={"size": 1, "storage": {"size": "1Gi"}, "configuration": "storage.syncPeriodSecs: 9"},
        replsets=[{"name": "rs1", "size": 2, "storage": {"size": "2Gi"}}, {"name": "rs2"}],
        mongos={"size": 4},
    )
    shapes = {name: (group.size, group.storage and group.storage.size) for name, group in groups(cluster).items()}
    assert shapes == {
        **dict.fromkeys(("cfg", "rs0", "rs2", "rs1-arbiter"), (1, "1Gi")),
        **dict.fromkeys(("rs1", "rs1-hidden"), (2, "2Gi")),
        **{"rs1-nv": (1, "2Gi"), "mongos": (4, None)},
    }
    assert (cluster.image, groups(cluster)["rs1-hidden"].storage.storage_class) == ("mongo:8.0", "slow")
    assert groups(cluster)["mongos"].hook.script == "echo mongos\n"


def test_options_merge_whatever_their_spelling_and_a_null_drops_the_files():
    rs0 = {"hookScript": {"configMapRef": {"name": "theirs"}}, "runtimeClassName": "fast", "labels": {"aB": "1"}}
    rs0["env"] = [{"name": "A", "value": "1"}, {"name": "B", "value": "1"}]
    own = {"hookScript": {"script": "true"}, "runtime_class_name": None, "labels": {"cD": 2}, "env": {"B": 2}}
    group = groups(imported(resource(rs0), replsets=[{"name": "rs0", **own}]))["rs0"]
    assert (group.hook.script, group.pod["labels"]) == ("true", {"aB": "1", "cD": "2"})
    assert {name: entry["value"] for name, (entry,) in group.pod["env"].items()} == {"A": "1", "B": "2"}
    assert "runtime_class_name" not in group.pod


def test_users_merge_by_name_and_a_feature_can_be_turned_off():
    cluster = imported(rich(), users=[{"name": "app", "db": "shop", "password": "secret"}, {"name": "app"}], tls="")
    assert [(user.key, user.password, len(user.roles)) for user in cluster.users] == [
        ("shop.app", "secret", 1),
        ("admin.app", "", 0),
    ]
    bare = imported(rich(), users=[], backup="false")
    assert (bare.users, bare.backup) == ((), None)


def test_a_variable_settles_the_error_that_it_answers():
    source = resource(
        {"volumeSpec": {"hostPath": {"path": "/x"}}}, backup=backup(storages={"a": {"type": "oss"}}, tasks=[TASK])
    )
    cluster = imported(
        source, member_defaults={"storage": {"size": "2Gi"}}, backup={"storage": {"volume": {"size": "1Gi"}}}
    )
    assert cluster.backup.store.is_volume and len(cluster.backup.schedules) == 1


def test_a_mistake_beside_the_file_is_named_there():
    assert refusal(rich(), replsets=[{"name": "rs1", "sise": 1}]).startswith("mongodb_replsets[0].sise: ")
    assert "its replset is 'rs0', not 'main'" in refusal(resource(), replsets=[{"name": "main"}])
    assert "sharding.enabled" in refusal(resource(replsets=[members(), members(name="rs1")]))
