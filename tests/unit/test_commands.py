"""How a user's command is read, and what its reply says of its effect."""

from datetime import UTC, datetime

import bson
import pytest
from bson import ObjectId

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.commands.plan import as_result, has_changed, possible_effect
from plugins.module_utils._features.commands.spec import parse_command


@pytest.mark.parametrize("written", ["ping", " ping\n", '{"ping": 1}', {"ping": 1}])
def test_a_command_may_be_a_name_a_mapping_or_json(written):
    assert parse_command(written, "admin").document == {"ping": 1}


def test_keys_keep_their_order_and_extended_json_goes_both_ways():
    query = {"z": {"$oid": "0" * 24}, "a": {"$date": "2030-01-01T00:00:00Z"}, "m": {"$gt": 1}}
    found = parse_command({"find": "c", "filter": query}, "app").document["filter"]
    assert list(found.items()) == [
        ("z", ObjectId("0" * 24)),
        ("a", datetime(2030, 1, 1, tzinfo=UTC)),
        ("m", {"$gt": 1}),
    ]
    assert as_result({"ok": 1, "$clusterTime": {}}, [found]) == {"reply": {"ok": 1}, "documents": [query]}


@pytest.mark.parametrize(
    "written",
    ["{createUser: 'a', pwd: 'sesame'}", "db.sesame.find()", {"find": {"$oid": "sesame"}}, ["sesame"], {}, ""],
)
def test_what_is_no_command_is_refused_without_being_quoted(written):
    with pytest.raises(InputError, match=r"^command: ") as caught:
        parse_command(written, "admin")
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("written", "reads"),
    [
        ({"aggregate": "c", "pipeline": [{"$match": {}}]}, True),
        ({"aggregate": "c", "pipeline": [{"$match": {}}, {"$out": "d"}]}, False),
        ({"aggregate": "c", "pipeline": [{"$merge": "d"}]}, False),
        ({"findAndModify": "c"}, False),
    ],
)
def test_only_what_cannot_write_counts_as_a_read(written, reads):
    assert parse_command(written, "app").only_reads is reads


@pytest.mark.parametrize(
    ("name", "reply", "changed"),
    [
        ("createIndexes", {"numIndexesBefore": 2, "numIndexesAfter": 2}, False),
        ("createIndexes", {"raw": {"a": {"numIndexesBefore": 2, "numIndexesAfter": 2}, "b": {"ok": 1}}}, True),
        ("update", {"n": 1, "nModified": 0}, False),
        ("update", {"n": 1, "nModified": 0, "upserted": [{}]}, True),
        ("delete", {"n": 0}, False),
        ("collMod", {"ok": 1}, True),
    ],
)
def test_a_reply_says_whether_anything_changed(name, reply, changed):
    assert has_changed(name, reply) is changed


def test_a_regex_keeps_the_operators_beside_it():
    query = {"name": {"$regex": "^tmp", "$options": "i", "$ne": "tmp_keep"}}
    assert parse_command({"find": "c", "filter": query}, "app").document["filter"] == query


@pytest.mark.parametrize("written", ["2030-01-01", "2030-01-01 02:00:00+02:00", "2030-01-01T00:00:00Z"])
def test_a_date_may_be_as_yaml_reads_one(written):
    found = parse_command({"insert": "c", "at": {"$date": written}}, "app").document
    assert bson.decode(bson.encode(found))["at"] == datetime(2030, 1, 1)


def test_a_number_beyond_64_bits_is_refused():
    with pytest.raises(InputError, match="numberDecimal"):
        parse_command({"insert": "c", "big": 2**63}, "app")


@pytest.mark.parametrize(
    ("name", "code", "transient", "said"),
    [
        ("insert", None, True, "It may have taken effect"),
        ("createUser", 51003, True, ""),
        ("drop", 13, False, ""),
        ("aggregate", 11000, True, "It may have written some or all of its documents."),
        ("aggregate", 100, False, "It may have written some or all of its documents."),
    ],
)
def test_a_write_that_failed_says_what_it_may_have_done(name, code, transient, said):
    assert possible_effect(parse_command(name, "app"), code, transient).partition(",")[0] == said
