"""The Atlas module against the stand-in, over real HTTP."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from atlas_stand_in import contract, server
from atlas_stand_in.server import Fault
from plugins.module_utils._atlas.access import Login, Site
from plugins.module_utils._atlas.client import Atlas
from plugins.module_utils._base.errors import Failure
from unit.atlas import ACCOUNT, AUTOSCALING, KEYS, layout, region, serving, simple

ROOT = Path(__file__).parents[2]
RECORD = {"key": "operatorless.mongodb.format", "value": "1"}
DELETE = {"state": "absent", "deletion_protection": False}
DAILY = {"frequency_type": "daily", "frequency_interval": 1, "retention_unit": "days", "retention_value": 14}
WEEKLY = {"frequency_type": "weekly", "frequency_interval": 6, "retention_unit": "weeks", "retention_value": 4}
LOOKUP = "GET .*/clusters/orders$"


@pytest.fixture
def atlas():
    with serving() as stand_in:
        yield stand_in


def foreign(atlas, **options):
    atlas.run(**{"deployment": simple(), **options})
    atlas.orders.described["tags"] = [{"key": "team", "value": "theirs"}]


def conditions(result):
    return {item["type"]: item["status"] for item in result["conditions"]}


@pytest.mark.parametrize("login", [KEYS, ACCOUNT])
def test_a_replica_set_from_creation_to_deletion(atlas, login):
    assert atlas.apply(login=login, deployment=simple()) == ["create orders: M10 replica set on AWS EU_WEST_1"]
    result, shard = atlas.result, atlas.orders.described["replicationSpecs"][0]["id"]
    assert (result["state"], result["mongodb_version"], result["tier"]) == ("IDLE", "8.0.4", "dedicated")
    assert result["connection_strings"]["standard_srv"] == "mongodb+srv://orders.stand-in.invalid"
    assert set(conditions(result).values()) == {"True"}
    assert atlas.apply(login=login, deployment=simple("M30")) == [
        "update orders: electableSpecs.instanceSize M10 -> M30"
    ]
    assert atlas.result["replica_sets"] == [
        {"id": shard, "zone_name": "Zone 1", "instance_size": "M30", "regions": ["EU_WEST_1"]}
    ]
    assert atlas.apply(login=login, **DELETE) == ["delete orders and its data"]
    assert (atlas.result["state"], atlas.api.clusters) == ("ABSENT", {})


def test_what_autoscaling_chose_is_not_put_back(atlas):
    wanted = layout(region(disk=20, auto_scaling=AUTOSCALING))
    atlas.apply(deployment=wanted)
    atlas.orders.autoscale("M30", 75.0)
    assert (atlas.apply(deployment=wanted), atlas.sent) == ([], [])
    assert atlas.result["autoscaled"] == [
        "electableSpecs.instanceSize M10 -> M30",
        "electableSpecs.diskSizeGB 20 -> 75",
    ]

    atlas.apply(deployment=layout(region(disk=20), region(name="EU_WEST_2", nodes=2, disk=20), shards=2))
    nodes = [item["electableSpecs"] for item in atlas.orders.regions]
    assert [(item["instanceSize"], item["diskSizeGB"]) for item in nodes] == [("M30", 75)] * 4


def test_fields_that_are_not_set_keep_their_values(atlas):
    extras = {"read_only_specs": {"node_count": 1}, "analytics_specs": {"node_count": 1, "instance_size": "M20"}}
    connector = {"enabled": True, "read_preference": "analytics"}
    atlas.apply(deployment=layout(region(disk=40, **extras), tags={"team": "a"}, bi_connector=connector))
    assert atlas.apply(deployment=simple()) == []
    atlas.apply(deployment=simple("M30"))
    (live,) = atlas.orders.regions
    assert [list(body) for body in atlas.sent] == [["replicationSpecs"]]
    assert [
        (live[kind]["instanceSize"], live[kind]["nodeCount"], live[kind]["diskSizeGB"])
        for kind in ("electableSpecs", "readOnlySpecs", "analyticsSpecs")
    ] == [("M30", 3, 40), ("M30", 1, 40), ("M20", 1, 40)]
    atlas.apply(deployment=simple("M30", disk_size_gb=80, tags={"cost": "b"}))
    assert atlas.orders.regions[0]["analyticsSpecs"]["diskSizeGB"] == 80
    assert atlas.orders.described["tags"] == [{"key": "cost", "value": "b"}, RECORD]


def test_shards_come_and_go_and_the_others_keep_their_ids(atlas):
    ids = []
    for count in (1, 3, 2):
        atlas.apply(deployment=layout(region("M30"), shards=count))
        ids.append([shard["id"] for shard in atlas.result["replica_sets"]])
    assert (ids[0], len(set(ids[1])), ids[2]) == (ids[1][:1], 3, ids[1][:2])
    assert "cannot make a replica set" in atlas.refusal(deployment=simple("M30"))


def test_a_global_cluster_with_its_zones_and_namespaces(atlas):
    places = {"EU": "EU_WEST_1", "US": "US_EAST_1"}
    zones = [{"zone_name": zone, "region_configs": [region("M30", name)]} for zone, name in places.items()]

    def geo(mapping, *keys):
        return {
            "replication_specs": zones,
            "custom_zone_mapping": [{"location": place, "zone": zone} for place, zone in mapping.items()],
            "managed_namespaces": [{"db": "shop", "collection": "orders", "custom_shard_key": key} for key in keys],
        }

    atlas.apply(deployment=geo({"DE": "EU", "CA": "US"}, "customer"))
    live, ids = atlas.orders.global_writes, atlas.orders.zones
    assert live["customZoneMapping"] == {"DE": ids["EU"], "CA": ids["US"]}
    assert [item["customShardKey"] for item in live["managedNamespaces"]] == ["customer"]
    assert conditions(atlas.result)["CustomZoneMappingReady"] == "True"
    assert "shard key of shop.orders" in atlas.refusal(deployment=geo({}, "other"))
    assert "no zone 'Asia'" in atlas.refusal(deployment=geo({"JP": "Asia"}))
    zones.reverse()
    assert len(atlas.apply(deployment=geo({"DE": "US"}))) == 3
    assert live == {"customZoneMapping": {"DE": ids["US"]}, "managedNamespaces": []}


@pytest.mark.parametrize(("size", "tier", "warnings"), [("M0", "free", 0), ("FLEX", "flex", 0), ("M5", "flex", 1)])
def test_free_and_flex_deployments(atlas, size, tier, warnings):
    atlas.apply(deployment=simple(size, backup_enabled=False))
    assert (atlas.result["tier"], len(atlas.result["warnings"])) == (tier, warnings)
    assert atlas.apply(deployment=simple(size, tags={"a": "b"})) == ["update orders: tags.a (none) -> b"]
    assert "cannot make that move" in atlas.refusal(deployment=simple("M10"))
    assert "cannot make that move" in atlas.refusal(deployment=simple(size, "US_EAST_1"))
    assert "needs M10" in atlas.refusal(paused=True)
    atlas.apply(**DELETE)
    assert atlas.api.clusters == {}


def test_process_options_and_backups(atlas):
    copies = [{"cloud_provider": "AWS", "region_name": "EU_WEST_2", "frequencies": ["weekly", "daily"]}]
    backup = {"reference_hour_of_day": 0, "policy": [DAILY, WEEKLY], "copy_settings": copies, "update_snapshots": True}
    atlas.apply(deployment=simple(), process_args={"javascript_enabled": "no", "oplog_size_mb": "2048"}, backup=backup)
    schedule = atlas.orders.schedule
    assert atlas.orders.process_args == {"javascriptEnabled": False, "oplogSizeMB": 2048}
    assert (schedule["referenceHourOfDay"], schedule["restoreWindowDays"]) == (0, 7)
    assert schedule["copySettings"][0]["zoneId"] == atlas.orders.zones["Zone 1"]
    items = {item["retentionValue"]: item["id"] for item in schedule["policies"][0]["policyItems"]}
    assert items.keys() == {14, 4}
    atlas.apply(backup={"policy": [DAILY | {"retention_value": 30}], "copy_settings": []})
    assert [(item["retentionValue"], item["id"]) for item in schedule["policies"][0]["policyItems"]] == [
        (30, items[14])
    ]
    assert schedule["copySettings"] == []


def test_edits_come_after_resuming_and_before_pausing(atlas):
    def verbs(**options):
        return [step.split()[0] for step in atlas.apply(**options)]

    assert verbs(deployment=simple(), paused=True) == ["create", "pause"]
    assert (conditions(atlas.result)["Ready"], conditions(atlas.result)["DeploymentReady"]) == ("True", "False")
    assert verbs(deployment=simple()) == []
    assert "Set mongodb_paused" in atlas.refusal(deployment=simple("M20"))
    assert verbs(deployment=simple("M20"), paused=True) == ["resume", "update", "pause"]
    assert verbs(deployment=simple("M30"), paused=False) == ["resume", "update"]
    assert verbs(deployment=simple("M40"), paused=True) == ["update", "pause"]
    assert verbs(paused=False) == ["resume"]
    atlas.orders.recently_resumed = True
    assert "Run again in an hour" in atlas.run(paused=True)["msg"]


def test_what_stands_between_a_cluster_and_its_deletion(atlas):
    atlas.run(deployment=simple(termination_protection_enabled=True), paused=True)
    assert "mongodb_deletion_protection" in atlas.refusal(state="absent")
    assert "termination protection" in atlas.refusal(**DELETE)
    assert atlas.apply(**DELETE, resource_policy="keep") == []
    assert (atlas.run(**DELETE, reconciliation_policy="skip")["skipped"], atlas.log) == (True, [])
    steps = atlas.apply(state="absent", resource_policy="delete", deployment={"termination_protection_enabled": False})
    assert ([step.split()[0] for step in steps], atlas.api.clusters) == (["resume", "update", "delete"], {})


def test_somebody_elses_cluster_is_taken_over_only_if_it_matches_or_on_request(atlas):
    foreign(atlas)
    for options in (
        {"deployment": simple("M30")},
        {"deployment": simple(), "paused": True},
        {"deployment": simple(), "process_args": {"javascript_enabled": False}},
        {"deployment": simple("M30"), **DELETE},
        DELETE,
    ):
        assert "mongodb_atlas_adopt" in atlas.refusal(**options)
    atlas.apply(deployment=simple())
    assert atlas.sent == [{"tags": [{"key": "team", "value": "theirs"}, RECORD]}]
    foreign(atlas)
    atlas.apply(deployment=simple("M30"), adopt=True)
    assert atlas.result["replica_sets"][0]["instance_size"] == "M30"
    foreign(atlas, paused=True)
    assert atlas.apply(deployment=simple(), paused=True) == []


def test_a_count_that_is_left_out_removes_no_shard(atlas):
    atlas.run(deployment=layout(region("M30"), shards=3))
    for wanted in (simple("M40", cluster_type="SHARDED"), {"replication_specs": [{"region_configs": [region("M40")]}]}):
        assert "set num_shards" in atlas.refusal(deployment=wanted)
    atlas.apply(deployment={"replication_specs": [{"region_configs": [region("M30")]}] * 2})
    atlas.apply(deployment=simple("M30", cluster_type="SHARDED", num_shards=1))
    assert len(atlas.result["replica_sets"]) == 1


def test_one_zones_count_does_not_speak_for_another(atlas):
    eu = {"zone_name": "EU", "region_configs": [region("M30")], "num_shards": 2}
    us = {"zone_name": "US", "region_configs": [region("M30", "US_EAST_1")]}
    atlas.run(deployment={"replication_specs": [eu, us | {"num_shards": 2}]})
    for zone in (us, us | {"zone_name": "Americas"}):
        assert "set num_shards" in atlas.refusal(deployment={"replication_specs": [eu, zone]})


@pytest.mark.parametrize(
    ("wanted", "kept"), [(simple(backup_enabled=True), ["orders"]), (simple(), []), (simple("FLEX"), [])]
)
def test_backups_outlive_their_deployment(atlas, wanted, kept):
    atlas.run(deployment=wanted)
    atlas.apply(**DELETE)
    assert (atlas.api.clusters, atlas.api.retained) == ({}, kept)


def test_a_spec_that_describes_nothing_claims_nothing(atlas):
    foreign(atlas)
    assert atlas.apply() == []
    assert "mongodb_atlas_adopt" in atlas.refusal(**DELETE)
    atlas.apply(adopt=True)
    assert RECORD in atlas.orders.described["tags"]


def test_a_deployment_deleted_during_a_wait_is_not_replaced_by_an_empty_one(atlas, monkeypatch):
    atlas.run(deployment=simple())
    atlas.orders.described["stateName"], atlas.orders.looks_left = "REPAIRING", 1
    monkeypatch.setattr(atlas.orders, "settle", lambda: atlas.orders.described.update(stateName="DELETING"))
    assert "deleted during this run" in atlas.refusal(deployment=simple())


def test_a_namesake_made_during_a_deletion_is_not_deleted_too(atlas, monkeypatch):
    def replace(cluster):
        if cluster.described["stateName"] == "DELETING":
            cluster.described |= {"id": "f" * 24, "stateName": "IDLE"}
        return cluster

    atlas.run(deployment=simple())
    monkeypatch.setattr(atlas.api, "_look_at", replace)
    assert "deleted during this run" in atlas.run(**DELETE, timeout=1)["msg"]
    assert len(atlas.writes) == 1


def test_a_deployment_that_is_listed_is_not_absent(atlas):
    atlas.run(deployment=simple())
    atlas.faults.append(Fault(LOOKUP, 404, "CLUSTER_NOT_FOUND"))
    assert "lists orders" in atlas.refusal(**DELETE)


def test_a_write_that_works_at_the_last_try_is_a_success(atlas):
    atlas.faults.append(Fault("POST", 502, times=2))
    result = atlas.run(deployment=simple(), timeout=2)
    assert (result.get("msg"), result.get("state"), len(result["steps"])) == (None, "IDLE", 1)


def test_a_newer_record_is_refused(atlas):
    atlas.run(deployment=simple())
    atlas.orders.described["tags"] = [RECORD | {"value": "2"}]
    assert "upgrade operatorless.mongodb" in atlas.refusal(**DELETE, adopt=True)
    assert conditions(atlas.run(deployment=simple())) == {"Ready": "False", "ResourceVersionIsValid": "False"}


def test_without_waiting_each_run_does_what_it_can(atlas):
    atlas.api.looks = 2
    options = {"deployment": simple(), "process_args": {"no_table_scan": True}, "wait": False}
    first, second = atlas.run(**options), atlas.run(**options)
    assert (first["state"], conditions(first)["Ready"], len(first["pending"])) == ("CREATING", "False", 1)
    assert (second["changed"], second["pending"]) == (False, first["pending"])
    assert atlas.run(**options)["steps"] == ["update the process options of orders: noTableScan (none) -> true"]
    assert atlas.run(**DELETE, wait=False)["state"] == "DELETING"
    assert "is being deleted" in atlas.refusal(**options)
    assert (atlas.run(**DELETE)["state"], atlas.writes) == ("ABSENT", [])


def test_a_wait_has_a_deadline_and_the_next_run_finishes(atlas):
    atlas.api.looks = 1000
    result = atlas.run(deployment=simple(), paused=True, timeout=1)
    assert result["changed"] and "Gave up after 1 s of waiting for orders: it is CREATING" in result["msg"]
    atlas.orders.looks_left = atlas.api.looks = 0
    atlas.api.pending = 2
    assert atlas.run(deployment=simple(), paused=True)["steps"] == ["pause orders"]
    assert atlas.said[1:] == ["wait for orders: changes are still being applied", "pause orders"]


def test_a_write_that_never_shows_is_sent_once(atlas):
    atlas.run(deployment=simple())
    atlas.faults.append(Fault("PATCH", 200, times=9))
    assert "reports the old values" in atlas.run(deployment=simple("M20"), timeout=1)["msg"]
    assert len(atlas.writes) == 1


@pytest.mark.parametrize(
    ("status", "code"),
    [(404, "GROUP_NOT_FOUND"), (404, "RESOURCE_NOT_FOUND"), (403, "FORBIDDEN"), (500, "X"), (200, "X"), (302, "X")],
)
def test_a_failed_lookup_is_not_absence(atlas, status, code):
    atlas.faults.append(Fault(LOOKUP, status, code, times=99, headers={"Location": f"{atlas.url}/stand-in/"}))
    assert "Unexpected" not in atlas.refusal(deployment=simple(), timeout=1)
    assert "Unexpected" not in atlas.refusal(**DELETE, timeout=1)


def test_a_namesake_in_other_capitals_is_found_on_a_later_page(atlas):
    for name in ("a", "b", "Orders"):
        atlas.run(name=name, deployment=simple("FLEX"))
    atlas.api.page_size = 1
    assert "but has Orders" in atlas.refusal(deployment=simple())


def test_rate_limits_and_outages_are_sat_out(atlas):
    limit = Fault("POST", 429, "RATE_LIMITED_TOKEN_BUCKET", headers={"Retry-After": "1"})
    atlas.faults += [Fault(LOOKUP, 0), Fault("byName", 503), limit, Fault("POST", 503)]
    assert atlas.run(deployment=simple(), timeout=3)["state"] == "IDLE"
    first, second, third = (request.at for request in atlas.writes)
    assert second - first >= 1 and third - second >= 3
    atlas.faults.append(Fault(LOOKUP, 429, headers={"Retry-After": "900"}))
    assert "asks for a pause of 900 s" in atlas.refusal(deployment=simple())


@pytest.mark.parametrize(("status", "too_late", "posts"), [(0, True, 1), (503, True, 1), (502, False, 2)])
def test_a_creation_whose_answer_is_lost_happens_once(atlas, status, too_late, posts):
    atlas.faults.append(Fault("POST", status, too_late=too_late))
    result = atlas.run(deployment=simple(), timeout=2)
    assert (result["state"], len(result["steps"]), len(atlas.writes)) == ("IDLE", 1, posts)


def test_a_write_that_keeps_failing_is_given_up(atlas):
    atlas.faults.append(Fault("POST", 500, times=99))
    result = atlas.run(deployment=simple(), timeout=1)
    assert ("Gave up after 3 tries to create" in result["msg"], result["changed"]) == (True, False)


def test_tokens_and_nonces_are_renewed(atlas):
    atlas.token_seconds, atlas.api.looks = 0.3, 3
    assert atlas.run(login=ACCOUNT, deployment=simple())["state"] == "IDLE"
    assert len(atlas.tokens) > 1
    atlas.token_seconds = 3600
    for oauth, login in ((True, ACCOUNT), (False, KEYS)):
        client = Atlas(Site(atlas.url, False, True), Login(oauth, *login.values(), "the test"), 5, print)
        for _turn in range(2):
            assert client.call("GET", "groups/byName/Shop", "2023-01-01")["name"] == "Shop"
            atlas.tokens.clear()
            atlas.nonce += "0"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"private_key": "wrong"}, "Check mongodb_atlas_public_key and mongodb_atlas_private_key"),
        ({"login": ACCOUNT | {"client_secret": "wrong"}}, "Check mongodb_atlas_client_id"),
        ({"project": "Other"}, "see no project 'Other'"),
        ({"project": None, "project_id": "0" * 24}, "GROUP_NOT_FOUND"),
        ({"deployment": None}, "To create it, give"),
        ({"government": True}, "cannot use EU_WEST_1"),
        ({"government": True, "deployment": simple("FLEX")}, "no free, Flex or serverless"),
    ],
)
def test_what_is_wrong_is_named(atlas, options, words):
    assert words in atlas.refusal(**{"deployment": simple(), **options})


def test_a_government_project_keeps_to_its_regions(atlas):
    atlas.api.project["regionUsageRestrictions"] = "GOV_REGIONS_ONLY"
    assert "US_GOV_EAST_1" in atlas.refusal(government=True, deployment=simple(region="US_EAST_1"))
    by_id = {"project": None, "project_id": atlas.api.project["id"]}
    assert atlas.run(government=True, deployment=simple(region="US_GOV_WEST_1"), **by_id)["state"] == "IDLE"
    assert not any("flex" in request.path for request in atlas.log)


def test_an_address_where_nothing_listens_fails_soon():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        site = Site(f"http://127.0.0.1:{unused.getsockname()[1]}", False, True)
        with pytest.raises(Failure, match=r"Cannot reach Atlas at .*refused"):
            Atlas(site, Login(False, "a", "b", ""), 600, print).call("GET", "groups", "2023-01-01")


def test_the_contract_that_judges_these_tests_can_object(atlas):
    document = contract.load()
    if document is None:
        pytest.skip(f"no exchange was checked against Atlas's OpenAPI document: there is no {contract.FILE}")
    atlas.run(deployment=simple())
    ((path, body),) = [(request.path, request.body) for request in atlas.writes]

    def problems(body, version="2024-10-23"):
        return document.check_request("POST", path, {}, f"application/vnd.atlas.{version}+json", body)

    assert problems(body) == []
    assert problems(body, "2024-11-13") and problems(body | {"pausd": True}) and problems(body | {"paused": "no"})
    body["replicationSpecs"][0]["regionConfigs"][0]["electableSpecs"]["instanceSize"] = "M11"
    assert problems(body)


def test_the_playbook_shows_no_key_at_any_verbosity(atlas, tmp_path):
    """With a login from variables, one from the environment, and a wrong one."""
    collection = tmp_path / "ansible_collections/operatorless/mongodb"
    collection.mkdir(parents=True)
    for part in ("galaxy.yml", "meta", "playbooks", "plugins", "roles"):
        (collection / part).symlink_to(ROOT / part)
    resource = {"kind": "AtlasDeployment", "spec": {"deploymentSpec": simple("M2", name="from-file")}}
    (tmp_path / "file.yml").write_text(yaml.safe_dump(resource))
    keys = {f"mongodb_atlas_{key}": value for key, value in KEYS.items()}
    hosts = {"orders": keys | {"mongodb_atlas_deployment": simple()}, "filed": {"mongodb_atlas_file": "file.yml"}}
    wrong = "stand-in-wrong-key"
    hosts["refused"] = keys | {"mongodb_atlas_private_key": wrong}
    shared = {"mongodb_atlas_base_url": atlas.url, "mongodb_atlas_project": "Shop", "mongodb_allow_disruption": "none"}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"mongodb_atlas": {"hosts": hosts, "vars": shared}}))
    environment = os.environ | {f"MONGODB_ATLAS_{key.upper()}": value for key, value in ACCOUNT.items()}
    environment["ANSIBLE_COLLECTIONS_PATH"] = str(tmp_path)
    command = [sys.executable, "-m", "ansible", "playbook", "-i", "hosts.yml", "-vvvv", "--diff"]
    done = subprocess.run(
        [*command, "operatorless.mongodb.atlas"],
        cwd=tmp_path,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode, sorted(atlas.api.clusters)) == (2, ["from-file", "orders"]), done.stdout[-3000:]
    for line in ("orders: wait for orders: it is CREATING", "Atlas has retired M2", "401 UNAUTHORIZED"):
        assert line in done.stdout
    hidden = (*KEYS.values(), *ACCOUNT.values(), wrong, server.TOKEN_PREFIX)
    assert [secret for secret in hidden if secret in done.stdout] == []
