"""One cluster in several sites: what each takes from the first, and what none may do to the others."""

from dataclasses import asdict, replace

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._features.members.spec.votes import vote_warnings
from plugins.module_utils._features.recovery.plan.fencing import plan_forcing
from plugins.module_utils._features.recovery.plan.majority import (
    Recovery,
    abandoned_pods,
    plan_recovery,
    require_stopped,
)
from plugins.module_utils._features.sites.plan.guards import plan_witnesses, require_spared
from plugins.module_utils._features.sites.plan.sharing import holdings_of, sources
from plugins.module_utils._features.status.plan.health import judge
from plugins.module_utils._features.status.report.topology import picture
from plugins.module_utils._model.kubernetes.secrets import secret_value
from plugins.module_utils._model.record import read_record
from plugins.module_utils._model.reports import Observed, Report, State
from plugins.module_utils._model.sites import Holdings
from plugins.module_utils._model.steps import changes
from unit.namespace import NOW, Namespace, claim, cluster, replset, running, storage_class, texts

LOST = [{"host": "east", "state": "absent"}, "west"]
NIGHTLY = {"name": "nightly", "schedule": "0 2 * * *", "keep": 3}
USERS = [{"name": "shop", "roles": ["readWrite@app"]}]


def variables(here, sizes=(2, 2), listed=None, **own):
    """As the control host hands them over. `own` are further variables, by host."""
    hosts = ("east", "west", "north")[: len(sizes)]
    every = {
        host: {
            "name": "db",
            "namespace": host,
            "sites": listed or list(hosts),
            **replset(size=size),
            **own.get(host, {}),
        }
        for host, size in zip(hosts, sizes, strict=True)
    }
    others = {host: {"variables": given, "connection": {}} for host, given in every.items() if host != here}
    return every[here] | {"users": USERS, "other_sites": {"here": here, "hosts": others}}


def site(here, *sizes, **options):
    return cluster(**variables(here, sizes or (2, 2), **options))


def reports(spec, silent=(), primary=None):
    """`silent` are sites."""
    component = spec.home
    configs = component.configs | {
        one.address: one.applied_to(next(iter(component.configs.values()))) for one in component.external
    }
    listed = [
        {"host": component.address(name), "arbiterOnly": False, "secondaryDelaySecs": 0} | asdict(config)
        for name, config in configs.items()
    ]
    up = [name for name in configs if not any(f".{host}.svc" in component.address(name) for host in silent)]
    peers = frozenset(map(component.address, up))
    well = Report(State.SECONDARY, config={"version": 1, "members": listed}, set_id="rs0", applied=100)
    well = replace(well, healthy_peers=peers, reachable_peers=peers)
    found = {name: well if name in up else Report() for name in configs}
    return {"rs0": found | ({primary: replace(well, state=State.PRIMARY)} if primary else {})}


def planned(namespace, spec, held):
    return plan_cluster(spec, Observed(namespace, NOW, {"rs0": {}}, {}, None, holdings=held))


def test_a_second_site_takes_the_key_the_ca_and_the_passwords_and_initiates_nothing():
    east, west, spec = running(**variables("east")), Namespace(storage_class()), site("west")
    held = holdings_of(east, spec, spec.first_site)
    steps = planned(west, spec, held).steps
    west.carry_out(steps)
    shared = {"db-mongodb-keyfile": "mongodb-key", "db-ca-cert": "tls.key", "db-shop-connection": "password"}
    for name, key in shared.items():
        assert secret_value(west.get("Secret", name), key) == secret_value(east.get("Secret", name), key) != ""
    assert read_record(west, spec).set_ids == {"rs0": "rs0"}
    assert "add db-rs0-0, db-rs0-1 with no vote" in texts(steps)
    assert not [text for text in texts(steps) if text.startswith(("initiate", "create user"))]
    assert planned(west, spec, held).stages["join"] == []


def test_a_first_site_that_is_built_anew_joins_the_survivor():
    spec = site("east")
    held = holdings_of(running(**variables("west", listed=["west", "east"])), spec, spec.other_sites[0])
    assert not [text for text in texts(planned(Namespace(storage_class()), spec, held).steps) if "initiate" in text]


def test_no_set_is_initiated_while_another_site_cannot_be_read():
    with pytest.raises(Refusal, match="west cannot be read, and it may hold the replica set"):
        planned(Namespace(storage_class()), site("east"), Holdings("west", problem="No route."))


def test_two_clusters_are_never_merged():
    with pytest.raises(InputError, match="Two cannot be merged"):
        planned(
            running(**variables("west", listed=["west", "east"])), site("west"), Holdings("east", set_ids={"rs0": "x"})
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"west": {"namespace": "east"}}, "two sites have a member at"),
        ({"west": {"sites": ["west", "east"]}}, "it differs in west"),
        ({"west": {"tls": {"mode": "disabled"}}}, "same mongodb_tls.mode"),
        ({"west": {"replsets": [{"name": "rs1"}]}}, "same replica sets"),
        ({"west": replset(size=0)}, "in the site west"),
        ({"west": replset(size=6)}, "8 voters"),
        ({"listed": ["west"]}, "does not list east"),
    ],
)
def test_sites_that_do_not_fit_together_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        site("east", **options)


def test_two_equal_sites_get_no_warning_of_even_voters():
    assert vote_warnings(site("east")) == []
    assert "even number" in vote_warnings(site("west", listed=LOST))[0]


@pytest.mark.parametrize(
    ("sizes", "fatal"), [((2, 2), ["east", "west"]), ((3, 2), ["east"]), ((1, 2), ["west"]), ((2, 2, 1), [])]
)
def test_status_names_each_site_whose_loss_would_stop_writes(sizes, fatal):
    spec = site("east", *sizes)
    observed = Observed(running(**variables("east", sizes)), NOW, reports(spec, primary="db-rs0-0"), {}, None)
    status = judge(spec, observed, {}, plan_cluster)
    assert [text.split("'")[1] for text in status["warnings"] if text.startswith("Losing")] == fatal
    assert len(status["replsets"]["rs0"]["members"]) == sum(sizes) and status["healthy"]
    assert all(f">{one.host}</text>" in picture(status) for one in spec.sites)


@pytest.mark.parametrize(("sizes", "count"), [((2, 2), 0), ((2, 2, 1), 0), ((1, 2), 0), ((3, 2), 5)])
def test_only_a_site_with_a_majority_of_its_own_waits_for_a_witness(sizes, count):
    spec, namespace = site("east", *sizes), running(**variables("east", sizes))
    namespace.carry_out(plan_witnesses(spec, read_record(namespace, spec), reports(spec)))
    assert len(read_record(namespace, spec).witnesses.get("rs0", ())) == count


def test_a_site_stops_only_if_the_others_can_go_on_or_stop_too():
    for spec in (site("west", 3, 2), site("east", 3, 2, west={"paused": True})):
        assert require_spared(spec, reports(spec)) is None
    spec = site("east", 3, 2)
    with pytest.raises(Refusal, match="could take no writes"):
        require_spared(spec, reports(spec))


def test_a_recovery_takes_a_sites_name_and_says_what_it_gives_up():
    spec, namespace = site("west"), running(**variables("west", listed=["west", "east"]))
    found = reports(spec, silent=["east"])["rs0"]
    assert plan_recovery(namespace, spec, spec.home, found, []).guessed
    made = plan_recovery(namespace, spec, spec.home, found, ["west"])
    assert (list(made.configs), made.lost, len(made.abandoned), made.guessed) == (
        ["db-rs0-0", "db-rs0-1"],
        (),
        2,
        False,
    )
    assert plan_forcing(namespace, spec, made, "token")[0].text.endswith("the writes after 1970-01-01T00:01:40Z")


def test_a_surviving_sites_member_is_not_given_up_for_one_missed_answer():
    spec, namespace = site("west"), running(**variables("west", listed=["west", "east"]))
    found = reports(spec, silent=["east"])["rs0"] | {"db-rs0-1": Report()}
    with pytest.raises(Refusal, match="db-rs0-1 does not answer, but the others still hear it"):
        plan_recovery(namespace, spec, spec.home, found, ["west"])
    assert plan_recovery(namespace, spec, spec.home, found, ["db-rs0-0"]).lost == ("db-rs0-1",)
    found["db-rs0-0"] = replace(found["db-rs0-0"], healthy_peers=frozenset({spec.home.address("db-rs0-0")}))
    assert plan_recovery(namespace, spec, spec.home, found, ["west"]).lost == ("db-rs0-1",)


def test_a_surviving_sites_member_is_not_given_up_for_being_in_maintenance():
    spec, namespace = site("west"), running(**variables("west", listed=["west", "east"]))
    found = reports(spec, silent=["east"])["rs0"]
    found["db-rs0-1"] = replace(found["db-rs0-1"], state=State.SYNCING, in_maintenance=True)
    with pytest.raises(Refusal, match="db-rs0-1 has its data"):
        plan_recovery(namespace, spec, spec.home, found, ["west"])


def test_two_of_three_sites_cannot_pause_in_one_run():
    spec = site("east", 2, 2, 1, west={"paused": True})
    with pytest.raises(Refusal, match="could take no writes"):
        require_spared(spec, reports(spec))


@pytest.mark.parametrize("held", [Holdings("east", set_ids={"rs0": "x"}), Holdings("east", problem="No route.")])
def test_a_site_that_never_joined_begins_no_empty_set_beside_an_absent_one(held):
    spec, namespace = site("west", listed=LOST), Namespace(storage_class())
    assert [one.host for one in sources(namespace, spec)] == ["east"]
    with pytest.raises(Refusal, match="has never joined"):
        planned(namespace, spec, held)


def test_witnesses_stay_until_the_members_have_met_a_primary():
    spec, namespace = site("east", 3, 2), running(**variables("east", (3, 2)))
    namespace.carry_out(plan_witnesses(spec, read_record(namespace, spec), reports(spec)))
    record, outgrown = read_record(namespace, spec), site("east", 3, 4)
    assert plan_witnesses(outgrown, record, {"rs0": {}}) == []
    assert plan_witnesses(outgrown, record, reports(outgrown, primary="db-rs0-0"))
    assert plan_witnesses(site("east", 3, 2, listed=["east", {"host": "west", "state": "absent"}]), record, {"rs0": {}})


@pytest.mark.parametrize("listed", [LOST, ["west", "east"]])
def test_a_former_first_site_ends_its_schedules_and_leaves_pbm_to_the_new_one(listed):
    backup = {"backup": {"engine": "pbm", "storage": {"volume": {"claim_name": "nfs"}}, "schedules": [NIGHTLY]}}
    namespace = Namespace(storage_class(), claim("nfs", accessModes=["ReadWriteMany"]))
    namespace.carry_out(planned(namespace, cluster(**variables("east"), **backup), None).steps)
    namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"backup-config": "hash", "id.rs0": "rs0"}})
    steps = planned(namespace, cluster(**variables("east", listed=listed), **backup), None).stages["backup_schedules"]
    assert texts(steps) == [
        "delete CronJob db-backup-nightly: its schedule is gone",
        "delete Secret db-mongodb-backup: backups are off",
        "record that backups are off",
    ]


def test_a_backup_looks_for_the_primary_in_every_site():
    backup = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}, "schedules": [NIGHTLY]}
    namespace = running(**variables("east"), backup=backup)
    (container,) = namespace.select("CronJob")[0]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    (hosts,) = (one["value"] for one in container["env"] if one["name"] == "MONGODB_HOSTS")
    assert [host.split(".")[2] for host in hosts.split(",")] == ["east", "east", "west", "west"]


def test_only_the_members_that_are_given_up_must_have_stopped():
    spec, east = site("west"), running(**variables("east"))
    gone = Recovery(spec.home, "db-rs0-0", {}, (), False, abandoned=(spec.home.external[1].address,))
    abandoned = abandoned_pods(spec.first_site, [gone])
    with pytest.raises(Refusal, match="it runs db-rs0-1, and"):
        require_stopped(spec.first_site, abandoned, east.select("Pod"))
    assert require_stopped(spec.first_site, abandoned, [east.get("Pod", "db-rs0-0")]) is None


def test_a_member_that_another_site_is_about_to_remove_stops_nothing():
    namespace, before = running(**variables("east", (2, 3))), reports(site("east", 2, 3), primary="db-rs0-0")
    steps = plan_cluster(site("east"), Observed(namespace, NOW, before, {}, None)).steps
    assert not [text for text in texts(steps) if "west.svc" in text]


def password(namespace):
    return secret_value(namespace.get("Secret", "db-shop-connection"), "password")


def deploy(namespaces, here, listed):
    """Only what it takes from the other site."""
    spec = site(here, listed=listed)
    held = [holdings_of(namespaces[one.host], spec, one) for one in sources(namespaces[here], spec)]
    steps = planned(namespaces[here], spec, next(iter(held), None)).stages["join"]
    namespaces[here].carry_out(steps)
    return changes(steps)


@pytest.mark.parametrize("meanwhile", [LOST, ["west", "east"]])
@pytest.mark.parametrize("order", [("east", "west"), ("west", "east", "west")])
def test_a_site_that_is_the_first_again_brings_no_old_password_back(meanwhile, order):
    both = {"east": running(**variables("east")), "west": Namespace(storage_class())}
    deploy(both, "west", ["east", "west"])
    for host in ("west", "east")[: 1 + (meanwhile != LOST)]:
        deploy(both, host, meanwhile)
    both["west"].patch("Secret", "db-shop-connection", {"data": {"password": "cm90YXRlZA=="}})
    for host in order:
        deploy(both, host, ["east", "west"])
    assert [password(namespace) for namespace in both.values()] == ["rotated"] * 2
    assert [deploy(both, host, ["east", "west"]) for host in both] == [[], []]
