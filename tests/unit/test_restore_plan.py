"""What a restore is asked for, what a backup holds, and whether that fits."""

import json
import random
from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.variables import reject_unknown_restore
from plugins.module_utils._features.backups.manifests.throwaway import throwaway_job
from plugins.module_utils._features.backups.plan.backups import require_deployed
from plugins.module_utils._features.backups.plan.catalog import Entry
from plugins.module_utils._features.backups.plan.contents import Collection, Contents, differences, read_contents
from plugins.module_utils._features.backups.plan.restore import (
    doubt,
    plan_restore_end,
    replacement,
    restore_arguments,
    unfinished_part,
    without_absent,
    without_entries,
)
from plugins.module_utils._features.backups.plan.room import Disk, Load, loads, shortages
from plugins.module_utils._features.backups.plan.way_back import needs_way_back
from plugins.module_utils._features.backups.spec.namespaces import parse_moves
from plugins.module_utils._features.backups.spec.restore import parse_restore
from plugins.module_utils._model.layout import Layout
from plugins.module_utils._model.record import Record, read_record
from plugins.module_utils._model.unfinished import DataRestore, PartRestore
from unit.namespace import cluster, deployed, resource

MIB, GIB = 1024**2, 1024**3
VOLUME = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
S3 = {"storage": {"s3": {"bucket": "b"}}}
NAME = "2026-03-01T02:30:04Z"
ID, SKU = {"name": "_id_", "fields": ["_id"], "unique": False}, {"name": "sku", "fields": ["sku"], "unique": True}
ORDERS = Collection("rs0", "shop", "orders", "collection", 200, 4 * MIB, 2 * MIB, MIB, [ID, SKU])


def asked(backup=VOLUME, ways_back=(), **options):
    spec = cluster(backup=backup)
    return parse_restore(spec, spec.backup, {"name": "latest", "time": None, "source": None} | options, ways_back)


def moves(namespaces, new_name=None):
    return [(str(move.origin), str(move.target)) for move in parse_moves(namespaces, new_name)]


@pytest.mark.parametrize(
    "written",
    ["shop.old orders,blog", " shop.old orders ,\n blog.* ,", ["shop.old orders", "blog", "blog.posts", "blog"]],
)
def test_namespaces_are_read_as_people_type_them(written):
    assert moves(written) == [("shop.old orders", "shop.old orders"), ("blog", "blog")]


@pytest.mark.parametrize("unanswered", [None, "", " "])
def test_no_namespaces_mean_everything(unanswered):
    assert moves(unanswered, "") == []


@pytest.mark.parametrize(
    ("origin", "name", "target"),
    [("shop.a", "b", "shop.b"), ("shop.a", "old.a.1", "old.a.1"), ("shop", "old", "old"), ([2024], 2025, "2025")],
)
def test_a_new_name_is_in_the_same_database_unless_it_names_one(origin, name, target):
    assert moves(origin, name)[0][1] == target


@pytest.mark.parametrize(
    ("namespaces", "new_name", "message"),
    [
        (",", None, "names nothing"),
        ([], None, "names nothing"),
        ([""], None, "names nothing"),
        ("shop blog", None, "does not begin with a database's name"),
        ("*.orders", None, "does not begin with a database's name"),
        ("shop.", None, "does not end with a collection's name"),
        ("admin", None, "MongoDB's own"),
        ("shop.system.views", None, "MongoDB's own"),
        *(("shop", name, "MongoDB's own") for name in ("local", "Admin", "CONFIG")),
        ("shop.a", "b" * 231, "too long"),
        (None, "old", "has 0"),
        ("a,b", "old", "has 2"),
        ("shop", "old.orders", "cannot hold database shop"),
        ("shop.orders", "orders", "the name that it has"),
        ({"shop": "orders"}, None, "expected a list"),
    ],
)
def test_an_unclear_part_is_an_error_and_never_everything(namespaces, new_name, message):
    with pytest.raises(InputError, match=message):
        parse_moves(namespaces, new_name)


def test_a_copy_beside_the_live_one_drops_nothing_and_renames_a_time_series_by_both_its_names():
    assert [move.options for move in parse_moves("a.b,c", None)] == [["--drop"], ["--drop"]]
    assert parse_moves("a", "b")[0].options == ["--nsFrom=a.*", "--nsTo=b.*"]
    assert parse_moves("a.st*r", "x")[0].options == [
        *(r"--nsFrom=a.st\*r", "--nsTo=a.x"),
        *(r"--nsFrom=a.system.buckets.st\*r", "--nsTo=a.system.buckets.x"),
    ]


@pytest.mark.parametrize(
    ("restored", "left"), [("shop,blog.posts", None), ("shop.a,blog", ("shop",)), ("crm", ("shop", "blog.posts"))]
)
def test_an_unfinished_part_is_remembered_until_all_of_it_is_replaced(restored, left):
    earlier = PartRestore(("shop", "blog.posts"), NAME)
    found = unfinished_part(earlier, [move.target for move in parse_moves(restored, None)])
    assert found == (left and PartRestore(left, NAME))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"namespaces": "shop", "users": "yes"}, "only with the whole backup"),
        ({"namespaces": "shop", "skip": "room,rehearsal"}, "cannot be skipped"),
        ({"skip": "wayback"}, "Did you mean 'way_back'"),
        ({"users": "maybe"}, "expected true or false"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        asked(**options)


@pytest.mark.parametrize(("way_back", "present", "left"), [("", [], None), ("", ["b"], ("b",)), (NAME, [], ("a", "b"))])
def test_a_failed_copy_is_forgotten_once_it_is_dropped_unless_it_replaced_something(way_back, present, left):
    found = without_absent(PartRestore(("a", "b"), way_back), present)
    assert (found and found.namespaces) == left


def test_a_bucket_of_gridfs_is_named_by_its_two_collections():
    held = Contents([replace(ORDERS, name=name) for name in ("ts", "fs.files", "fs.chunks")], [])
    with pytest.raises(InputError, match=r"shop\.fs\.files,shop\.fs\.chunks"):
        held.of_part(parse_moves("shop.fs", None), "the backup")


def test_users_come_along_unless_that_is_declined():
    assert [asked(users=value).users for value in (None, "", "true", "no", False)] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("options", "unfinished", "is_there", "needed"),
    [
        ({}, None, True, True),
        ({"skip": "way_back"}, None, True, False),
        ({}, DataRestore("replacing", "hash", "job", NAME), True, False),
        ({}, DataRestore("finishing", "hash", "job", NAME), True, True),
        ({}, PartRestore(("shop",), NAME), True, True),
        ({"namespaces": "shop"}, None, True, True),
        ({"namespaces": "shop"}, None, False, False),
        ({"namespaces": "shop"}, PartRestore(("shop", "odd"), NAME), True, False),
        ({"namespaces": "shop,odd"}, PartRestore(("shop",), NAME), True, True),
    ],
)
def test_a_way_back_is_taken_of_all_but_what_an_unfinished_restore_left(options, unfinished, is_there, needed):
    request, record = asked(**options), Record("db", unfinished=(unfinished,) if unfinished else ())
    assert needs_way_back(record, request, [move.target for move in request.moves if is_there]) == needed


def test_a_way_back_is_found_by_its_name_alone_and_is_never_the_latest():
    assert asked(name=NAME, ways_back=[NAME]).source.folder == "mongodb/db.way-back"
    assert asked(ways_back=[NAME]).source is None


@pytest.mark.parametrize("name", ["mongodb_restore_namespace", "mongodb_restore_db", "mongodb_Restore_As"])
def test_an_unknown_restore_variable_is_an_error(name):
    reject_unknown_restore(["mongodb_restore_from", "mongodb_restorer", "restore_db"])
    with pytest.raises(InputError, match=f"{name}: unknown variable"):
        reject_unknown_restore([name])


def test_a_record_of_contents_is_read_for_another_replset_and_a_broken_one_counts_as_none():
    summary = {"users": ["boss@admin"], "compatibility": "8.0", "altered": [], "later": 1}
    lines = [json.dumps(summary), json.dumps(vars(ORDERS) | {"later": 1})]
    assert read_contents(lines, ["other"]) == Contents([replace(ORDERS, replset="other")], ["boss@admin"], "8.0")
    assert [read_contents(text, ["rs0"]) for text in ([], [lines[0], lines[1][:-9]], ["[]"], lines[1:])] == [None] * 4


@pytest.mark.parametrize(
    ("recorded", "found", "expected"),
    [
        ({}, {}, []),
        ({}, {"count": 199}, ["shop.orders has 199 documents, and had 200"]),
        ({"writes": 3}, {"count": 197}, []),
        ({"writes": 3}, {"count": 204}, ["shop.orders has 204 documents, and had 200, give or take 3"]),
        ({}, {"indexes": [ID]}, ["shop.orders lacks the index sku"]),
        ({}, {"indexes": [ID, SKU | {"unique": False}]}, ["shop.orders has another index sku"]),
        ({"kind": "timeseries"}, {}, ["shop.orders is a collection, and was a timeseries"]),
        ({}, {"name": "other"}, ["shop.orders is missing", "shop.other was not recorded"]),
    ],
)
def test_a_drill_compares_collections_counts_and_indexes(recorded, found, expected):
    before, after = Contents([replace(ORDERS, **recorded)], []), Contents([replace(ORDERS, **found)], [])
    assert differences(before, after) == expected
    assert differences(replace(before, altered=frozenset({"shop.orders", "shop.other"})), after) == []


def test_only_a_sealed_backup_with_known_sizes_and_a_safe_oplog_goes_unrehearsed():
    volume, bucket = (cluster(backup=backup).backup.store for backup in (VOLUME, S3))
    known, written = Contents([replace(ORDERS, validated=True)], []), replace(ORDERS, validated=True, writes=1)
    assert doubt(volume, asked(), known) == ""
    assert "object storage" in doubt(bucket, asked(), known)
    assert "saved oplog" in doubt(volume, asked(S3, time=NAME), known)
    assert "no record" in doubt(volume, asked(), None)
    assert "validator" in doubt(volume, asked(), Contents([written], []))


def test_the_step_names_the_users_that_come_along():
    contents = Contents([], ["admin@admin", "admin@shop", "operatorless-backup@admin", "root@admin"])
    ours, adopted = cluster(), cluster().having(layout=Layout(user_prefix="operatorless-"))
    assert replacement(NAME, asked(), [], contents, ours).text.endswith("with their passwords: admin@shop, root@admin")
    assert "passwords: admin@admin, admin@shop" in replacement(NAME, asked(), [], contents, adopted).text
    assert "Every user in it comes along" in replacement(NAME, asked(source="shop/prod"), [], None, ours).text
    assert replacement(NAME, asked(users=False), [], contents, ours).text.endswith("keep the cluster's users")


def test_an_entry_that_does_not_replay_is_named_and_not_quoted():
    def entry(seconds, namespace):
        fields = {"Timestamp": {"T": seconds, "I": 0}, "Namespace": namespace, "Object": [{"Value": "private"}]}
        return f"op: {json.dumps(fields, separators=(',', ':'))} | merr <nil>: "

    text = without_entries(f"Error: {entry(1772332204, 'admin.$cmd')}nested: {entry(0, 'shop.orders')}applyOps failed")
    assert text.startswith(f"Error: nested: applyOps failed\nA write to shop.orders at {NAME} does not replay")


def test_an_index_needs_the_room_that_mongodb_keeps_free():
    disk = Disk("db-rs0-0", "rs0", 960 * MIB, 450 * MIB, 100 * MIB, 140 * MIB, 500 * MIB, 0)
    assert shortages([disk], {"rs0": Load(100 * MIB)}) == []
    assert shortages([disk], {"rs0": Load(100 * MIB, MIB, builds=True)}) == [
        "db-rs0-0 needs 802.0 MiB free, and would have 550.0 MiB. That takes a volume of at least 2Gi."
    ]


@pytest.mark.parametrize("seed", range(50))
def test_the_volume_that_a_refusal_names_is_enough(seed):
    chance = random.Random(seed)
    total = chance.randrange(GIB // 2, 100 * GIB)
    disk = Disk("m", "rs0", total, chance.randrange(total), 0, chance.randrange(total // 4), 500 * MIB, 0)
    load = Load(total + chance.randrange(total), chance.randrange(total), chance.random() < 0.5)
    (line,) = shortages([disk], {"rs0": load})
    larger = int(line.split()[-1].removesuffix("Gi.")) * GIB * 93 // 100  # Less the file system's own share.
    assert replace(disk, total=larger, free=disk.free + larger - total).lacks(load) == 0


def test_a_backups_own_size_counts_where_its_data_had_not_reached_the_disk():
    contents = Contents([ORDERS, replace(ORDERS, replset="rs1", size=12 * MIB, stored=0, count=0)], [])
    assert loads(contents, ["rs0", "rs1"], 4 * MIB) == {"rs0": Load(2 * MIB, MIB, True), "rs1": Load(3 * MIB, MIB)}
    assert loads(None, ["rs0", "rs1"], 4 * MIB) == dict.fromkeys(["rs0", "rs1"], Load(2 * MIB))


@pytest.mark.parametrize("variables", [{"backup": VOLUME}, {"backup": S3, "mongos": {}}])
def test_a_drill_has_no_login_to_the_real_cluster_and_no_volume_of_it_to_write_to(variables):
    spec, namespace = cluster(**variables), deployed(**variables)

    def pod(copies):
        return throwaway_job(namespace, spec, spec.backup, "j", "drill", spec.backup.store, copies)["spec"]["template"]

    real = [*namespace.names("Secret"), ".svc."]
    assert [name for name in real if name in json.dumps(pod(copies=False))] == []
    assert len([name for name in real if name in json.dumps(pod(copies=True))]) == 3
    mounts = [mount for container in pod(copies=False)["spec"]["containers"] for mount in container["volumeMounts"]]
    assert all(mount["readOnly"] for mount in mounts if not mount["name"].startswith(("data-", "backup-tmp")))


def test_a_restore_needs_no_deploy_after_an_upgrade_of_the_collection():
    spec, namespace = cluster(backup=VOLUME), deployed(backup=VOLUME)
    (scripts,) = [name for name in namespace.names("ConfigMap") if "backup-scripts" in name]
    del namespace.items["ConfigMap", scripts]
    namespace.patch("ConfigMap", spec.record, {"metadata": {"creationTimestamp": NAME}})
    assert require_deployed(namespace, spec, read_record(namespace, spec)) == spec.backup


@pytest.mark.parametrize(("kept_users", "ends"), [("", True), ("operatorlessKept01", False)])
def test_deploy_does_not_end_a_restore_that_has_users_to_put_back(kept_users, ends):
    spec, namespace = cluster(backup=VOLUME), deployed(backup=VOLUME)
    begun = DataRestore("replacing", "hash", "job", NAME, "2026-03-02T00:00:00Z", kept_users)
    namespace.carry_out(read_record(namespace, spec).enter("", begun))
    assert read_record(namespace, spec).restoring == begun
    namespace.add(resource("Job", "job", status={"conditions": [{"type": "Complete", "status": "True"}]}))
    namespace.carry_out(plan_restore_end(namespace, read_record(namespace, spec)))
    assert (read_record(namespace, spec).unfinished == ()) == ends


@pytest.mark.parametrize(
    ("recorded", "alone"),
    [([False, False], False), ([False, True], True), ([False, None], True), (None, True)],
)
def test_a_collection_that_may_be_capped_gets_one_writer(recorded, alone):
    view = Collection("rs0", "shop", "recent", "view")
    contents = recorded and Contents([view, *(replace(ORDERS, capped=capped) for capped in recorded)], [])
    arguments = restore_arguments(cluster(backup=S3), Entry(NAME, "done", 1, 0), asked(S3), contents)
    assert arguments == [NAME, *["--num-insertion-workers-per-collection=1"] * alone]


@pytest.mark.parametrize(("altered", "capped"), [("shop.dropped", True), ("config.system.sessions", False)])
def test_so_may_one_that_was_altered_while_the_backup_ran(altered, capped):
    assert Contents([replace(ORDERS, capped=False)], [], altered=frozenset([altered])).may_be_capped == capped
