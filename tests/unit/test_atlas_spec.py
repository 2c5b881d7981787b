"""Atlas's options, their older forms, and who logs in. Nothing here opens a connection."""

import base64
from types import SimpleNamespace

import pytest
import yaml

from plugins.action.atlas_deployment import ActionModule
from plugins.module_utils._atlas.access import resolve_login, resolve_site
from plugins.module_utils._atlas.model import Observed, Tier
from plugins.module_utils._atlas.plan import plan_deployment
from plugins.module_utils._atlas.spec import parse_deployment
from plugins.module_utils._base.errors import Failure, InputError
from plugins.module_utils._base.task import CONNECTION_OPTIONS
from plugins.module_utils._cluster.spec.variables import ATLAS_VARIABLES, reject_near_misses
from plugins.modules.atlas_deployment import OPTIONS
from plugins.plugin_utils._inventory import Inventory
from unit.atlas import AUTOSCALING, layout, region, simple, spec

FILE = """
kind: AtlasProject
metadata: {name: shop, namespace: platform}
spec: {name: Shop, connectionSecretRef: {name: shop-keys}}
---
kind: AtlasBackupPolicy
metadata: {name: fortnight}
spec:
  items: [{frequencyType: daily, frequencyInterval: 1, retentionUnit: days, retentionValue: 14}]
---
kind: AtlasBackupSchedule
metadata: {name: nightly}
spec: {referenceHourOfDay: 3, policy: {name: fortnight}}
---
kind: AtlasDeployment
metadata:
  name: resource
  namespace: shop
  annotations: {mongodb.com/atlas-resource-policy: keep}
spec:
  projectRef: {name: shop}
  backupRef: {name: nightly}
  processArgs: {oplogMinRetentionHours: "1.5"}
  advancedDeploymentSpec:
    name: orders
    mongoDBMajorVersion: "8.0"
    diskSizeGB: 40
    tags: [{key: team, value: a}]
    replicationSpecs:
      - numShards: 2
        regionConfigs:
          - {providerName: AWS, regionName: EU_WEST_1, electableSpecs: {instanceSize: M30, nodeCount: 3}}
"""


def request(**options):
    return plan_deployment(spec(**options), Observed())[0].body


def test_every_option_has_a_variable():
    assert OPTIONS.keys() - CONNECTION_OPTIONS.keys() == {*ATLAS_VARIABLES, "definition"}
    with pytest.raises(InputError, match="mongodb_atlas_deployment"):
        reject_near_misses(["mongodb_atlas_deploymnet"])


def test_a_task_that_names_its_deployment_does_not_act_on_the_hosts():
    inventory = Inventory({"inventory_hostname": "host", "mongodb_name": "orders"}, lambda value: value)
    for args, name in (({"deployment": {"name": "scratch"}}, "scratch"), ({"deployment": simple()}, "orders")):
        defaults = ActionModule.inventory_defaults(SimpleNamespace(_task=SimpleNamespace(args=args)), inventory)
        assert parse_deployment(defaults | args | {"project": "Shop"}).name == name


def test_text_and_camel_case_mean_the_same_as_the_clean_form():
    hardware = {"instanceSize": "m30", "nodeCount": "3", "diskSizeGB": "40.0"}
    config = {"providerName": "aws", "regionName": "eu-west-1", "electableSpecs": hardware}
    rough = {"replicationSpecs": [{"numShards": "2", "regionConfigs": [config]}], "pitEnabled": "yes"}
    clean = layout(region("M30", disk=40), shards=2, pit_enabled=True, mongodb_major_version="8.0", tags={"n": "1"})
    assert spec(
        deployment=rough | {"mongoDBMajorVersion": 8, "tags": [{"key": "n", "value": 1}]},
        process_args={"oplogSizeMB": "990", "sampleSizeBIConnector": "5"},
        paused="False",
        timeout="60",
        project_id="",
    ) == spec(
        deployment=clean, process_args={"oplog_size_mb": 990, "sample_size_bi_connector": 5}, paused=False, timeout=60
    )


def test_a_file_means_the_same_as_variables_and_variables_win():
    item = {"frequency_type": "daily", "frequency_interval": 1, "retention_unit": "days", "retention_value": 14}
    assert parse_deployment({"definition": FILE}) == spec(
        namespace="shop",
        resource_policy="keep",
        credentials_secret={"name": "shop-keys", "namespace": "platform"},
        process_args={"oplog_min_retention_hours": 1.5},
        backup={"reference_hour_of_day": 3, "policy": [item]},
        deployment=layout(region("M30", disk=40), shards=2, mongodb_major_version=8.0, tags={"team": "a"}),
    )
    beside = {"project_id": "a" * 24, "deployment": {"mongodb_major_version": "7.0"}, "credentials_secret": "mine"}
    mixed = parse_deployment({"definition": list(yaml.safe_load_all(FILE)), **beside})
    assert (mixed.project, mixed.cluster["mongoDBMajorVersion"], mixed.tags) == (None, "7.0", {"team": "a"})
    assert (mixed.own_credentials.name, mixed.own_credentials.namespace) == ("mine", "shop")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("kind: AtlasProject", "kind: Secret", "AtlasProject shop. Add that to the file, or set mongodb_atlas_project"),
        ("{name: fortnight}\nspec", "{name: other}\nspec", "AtlasBackupPolicy fortnight"),
        ("policy: keep", "policy: kepe", "Did you mean 'keep'"),
        ("  backupRef:", "  flexSpec: {}\n  backupRef:", "exactly one of"),
        ("kind: AtlasDeployment", "kind: Deployment", "holds no AtlasDeployment"),
        ("kind: AtlasBackupPolicy", "kind: AtlasDeployment", "holds 2 AtlasDeployments"),
        ("diskSizeGB: 40", "diskSizeGB: 40: 1", "not YAML at line 27"),
        ("diskSizeGB: 40", "labels: &loop [*loop]", "the alias at line 27 has no complete anchor"),
        ("diskSizeGB: 40", "diskSizeGB: 40\n    diskSizeGB: 10", "line 28 repeats the key 'diskSizeGB'"),
        ("diskSizeGB: 40", "paused: !!bool a", "a value has a tag"),
        (
            "  backupRef:",
            "  connectionSecret: {name: keys, namespace: Bad NS}\n  backupRef:",
            "Secret.namespace",
        ),
        ("diskSizeGB: 40", "searchNodes: [{}]", "does not manage this"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(old, new, words):
    with pytest.raises(InputError, match=words):
        parse_deployment({"definition": FILE.replace(old, new)})


def test_a_legacy_spec_becomes_the_current_one_with_its_regions_by_priority():
    regions = {"EU_WEST_1": {"electableNodes": 2, "priority": 6}, "US_EAST_1": {"electableNodes": 3, "priority": 7}}
    legacy = {
        "clusterType": "SHARDED",
        "providerBackupEnabled": True,
        "diskSizeGB": 40,
        "autoScaling": {"diskGBEnabled": True, "compute": {"enabled": True, "scaleDownEnabled": True}},
        "providerSettings": {
            "providerName": "AWS",
            "instanceSizeName": "M30",
            "encryptEBSVolume": True,
            "autoScaling": {"compute": {"minInstanceSize": "M10", "maxInstanceSize": "M40"}},
        },
        "replicationSpecs": [{"numShards": 2, "regionsConfig": regions}],
    }
    current = [region("M30", "US_EAST_1", disk=40, auto_scaling=AUTOSCALING), region("M30", nodes=2, disk=40)]
    assert request(deployment=legacy) == request(deployment=layout(*current, shards=2, backup_enabled=True))
    assert "encrypt_ebs_volume is left out" in spec(deployment=legacy).warnings[0]


def test_m0_needs_no_tenant():
    tenant = region("M0", provider_name="TENANT", backing_provider_name="AWS")
    bodies = [request(deployment=form) for form in (simple("M0"), layout(region("M0")), layout(tenant))]
    assert bodies[0] == bodies[1] == bodies[2]
    assert bodies[0]["replicationSpecs"][0]["regionConfigs"][0]["providerName"] == "TENANT"


def test_retired_kinds_become_flex_with_a_warning():
    place = {"backingProviderName": "AWS", "regionName": "EU_WEST_1"}
    flex, serverless = (
        spec(definition={"kind": "AtlasDeployment", "spec": {form: {"providerSettings": place}}})
        for form in ("flexSpec", "serverlessSpec")
    )
    shared = spec(deployment=layout(region("M2"), mongodb_major_version="7.0"))
    assert flex.cluster == serverless.cluster == shared.cluster == {"providerSettings": place}
    assert (flex.tier, flex.warnings) == (Tier.FLEX, ())
    assert "retired serverless" in serverless.warnings[0]
    assert shared.warnings[0].endswith("Left out: mongodb_major_version.")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"deployment": simple(tags=[{"key": "a", "value": ""}, {"key": "a", "value": "b"}])}, "'a' is listed twice"),
        ({"deployment": simple(tags={"a": "b/c"})}, "tags.a: 'b/c' is not valid"),
        ({"deployment": simple(tags={str(n): "x" for n in range(50)})}, "there are 50"),
        ({"deployment": simple(tags={"operatorless.mongodb.format": "1"})}, "for itself"),
        ({"deployment": simple(diskSize=10)}, "Did you mean 'disk_size_gb'"),
        ({"deployment": simple(disk_size_gb="10Gi")}, "a number with no unit"),
        ({"deployment": simple(pit_enabled=True, pitEnabled=True)}, "the same option"),
        ({"deployment": simple(mongodb_major_version="8.0.4")}, "major version"),
        ({"deployment": simple("large")}, "as in M0, FLEX, M10"),
        ({"deployment": simple(num_shards=2)}, "REPLICASET cannot have 2 shards"),
        ({"deployment": simple("M0", backup_enabled=True)}, "backup_enabled: a free deployment"),
        ({"deployment": simple("FLEX"), "process_args": {"no_table_scan": True}}, "process_args: a Flex"),
        ({"deployment": simple(backup_enabled=False), "backup": {"restore_window_days": 2}}, "needs backups"),
        ({"deployment": simple(custom_zone_mapping=[{"location": "DE", "zone": "EU"}])}, "GEOSHARDED"),
        ({"deployment": simple(backup_enabled=True, provider_backup_enabled=False)}, "would turn backups off"),
        ({"deployment": simple() | layout(region())}, "not both"),
        ({"deployment": layout(region("M0"), shards=2)}, "one replica set in one region"),
        ({"deployment": layout(region(), region("M20", "US_EAST_1"))}, "M10 and M20"),
        ({"deployment": layout(region(), region())}, "EU_WEST_1 is listed twice"),
        ({"deployment": layout(region(None))}, "need instance_size"),
        ({"deployment": layout(region(nodes=0))}, "has no nodes"),
        ({"deployment": layout(region(auto_scaling={"compute": {"enabled": True}}))}, "needs max_instance_size"),
        ({"deployment": layout()}, "the list is empty"),
        ({"deployment": ["M10"]}, "expected a mapping"),
        ({"project_id": "a" * 24}, "not both"),
        ({"project": None, "project_id": "Shop"}, "hexadecimal"),
        ({"name": "my_cluster"}, "mongodb_name"),
        ({"state": "deleted"}, "absent, present"),
        ({"connection_secrets": [{"username": "app"}]}, "either password or password_secret_ref"),
        ({"connection_secrets": [{"username": "app", "password": "x"}] * 2}, "listed twice"),
    ],
)
def test_bad_input_names_its_cause(options, words):
    with pytest.raises(InputError, match=words):
        request(**options)


def test_credentials_come_from_the_nearest_source_and_no_other():
    def secret(**keys):
        return {"data": {key: base64.b64encode(value.encode()).decode() for key, value in keys.items()}}

    secrets = {"own": secret(clientId="own", clientSecret="s\n"), "half": secret(publicApiKey="p")}
    secrets["all"] = secret(orgId="o", publicApiKey="global", privateApiKey="s")
    environment = {"MONGODB_ATLAS_PUBLIC_KEY": "environment", "MONGODB_ATLAS_PRIVATE_KEY": "s"}

    def login(options, environment, own=None, shared="all"):
        wanted = spec(credentials_secret=own, global_credentials_secret=shared)
        found = resolve_login(wanted, options, environment, lambda reference: secrets.get(reference.name))
        return found.name, found.secret, found.oauth

    assert login({"public_key": "option", "private_key": "s"}, environment, "own") == ("option", "s", False)
    assert login({}, environment, "own") == ("own", "s", True)
    assert login({}, environment) == ("environment", "s", False)
    assert login({}, {}) == ("global", "s", False)
    for arguments, words in (
        (({}, environment, "gone"), "no Secret mongodb/gone"),
        (({}, environment, "half"), "privateApiKey in Secret mongodb/half: it is missing"),
        (({"client_id": "a"}, environment), "mongodb_atlas_client_secret: it is missing"),
        (({}, {}, None, None), "no credentials"),
    ):
        with pytest.raises(Failure, match=words):
            login(*arguments)


def test_an_address_is_checked_before_credentials_go_to_it():
    site = resolve_site({"government": "true"}, {})
    assert site.government and site.url != resolve_site({}, {}).url
    assert resolve_site({}, {"MONGODB_ATLAS_BASE_URL": f"{site.url}/"}) == site
    for url, words in (("http://atlas.invalid", "in the clear"), ("https://a:b@atlas.invalid", "no login")):
        with pytest.raises(InputError, match=words):
            resolve_site({"base_url": url}, {})
