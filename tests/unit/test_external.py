"""Members that are not our pods: their options, how they are found, and how votes move to and from them."""

from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.spec.variables import reject_near_misses
from plugins.module_utils._features.members.plan import replset as planner
from plugins.module_utils._features.members.plan.steps import Initiate, Reconfigure, StepDown
from plugins.module_utils._features.members.plan.survey import Request, goal_of, plan_members
from plugins.module_utils._features.storage.plan.fitness import require_fit
from plugins.module_utils._model.member import MemberConfig, is_external
from plugins.module_utils._model.reports import Peer, Report, State, Stock
from plugins.module_utils._model.steps import Wait
from plugins.module_utils._mongodb.external import ask_external
from unit.namespace import Namespace, answering, cluster, plan, replset, resource, running, storage_class, texts
from unit.replset_model import Claim, Cure, Health, Pod, ReplicaSet, voters
from unit.replset_scenarios import SEEDS, afflict, eventful, outdate, request, run, seeded

JOIN = {"seeds": ["vm0:27017"], "keyfile_secret_ref": {"name": "theirs", "key": "keyfile"}}
MACHINES = [f"vm{number}:27017" for number in range(7)]
GIB = 1024**3


class Machines(ReplicaSet):
    """A set that began on machines, which have no claims."""

    def __init__(self, count):
        super().__init__()
        self.config = dict.fromkeys(MACHINES[:count], MemberConfig())
        self.pods = {name: Pod(Health.WELL) for name in self.config}
        self.claims = {name: Claim(holds_set=True) for name in self.config}
        self.primary = MACHINES[0]

    def view(self):
        view = super().view()
        return replace(view, claims={name: mark for name, mark in view.claims.items() if not is_external(name)})

    def deploy(self, between=lambda step: None, **options):
        spec = cluster(join=JOIN, allow_unsafe=True, **replset(**options))

        def goal(view):
            return goal_of(spec, spec.home, view, Request())

        return self.converge(lambda _goal, view: planner.next_step(goal(view), view), goal(self.view()), between)


def machines(count, **settings):
    return [{"host": host, **settings} for host in MACHINES[:count]]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_set_moves_in_or_back_with_both_majorities_kept(seed):
    with seeded(seed) as rng:
        theirs, size = rng.randint(1, 7), rng.choice([1, 3, 5, 7])
        model = Machines(theirs)
        before, between = dict(model.config), eventful(model, rng)
        ours = {f"db-rs0-{ordinal}" for ordinal in range(size)}
        if rng.random() < 0.7:
            steps = model.deploy(between, size=size, votes=0)
            assert model.config == before | dict.fromkeys(ours, MemberConfig(votes=0, priority=0))
            assert not any(isinstance(step, Initiate | StepDown) for step in steps)
        model.deploy(between, size=size, external=machines(theirs, votes=0))
        assert voters(model.config) == ours and model.primary in ours
        if rng.random() < 0.3:
            model.deploy(between, size=size, votes=0, external=machines(theirs, votes=1, priority=1))
            assert {name: model.config[name] for name in before} == before and model.primary in before
        else:
            model.deploy(between, size=size, external=machines(theirs, state="absent"))
            assert model.config.keys() == ours


def test_a_rollout_waits_while_an_external_voter_is_down():
    model = Machines(2)
    model.deploy(size=3)
    afflict(outdate(model, ["db-rs0-0"]), MACHINES[1], Health.DOWN, Cure.NONE)
    (step,) = model.deploy(size=3)
    assert isinstance(step, Wait) and step.pods == (MACHINES[1],) and not model.restarts


def test_a_dead_external_member_can_be_retired():
    model = Machines(2)
    model.deploy(size=3)
    afflict(model, MACHINES[1], Health.DOWN, Cure.NONE)
    (step,) = model.deploy(size=3, external=[{"host": MACHINES[1], "state": "absent"}])
    assert isinstance(step, Reconfigure) and MACHINES[1] not in model.config and MACHINES[0] in model.config


def test_a_cluster_that_joins_never_initiates():
    model = Machines(1)
    afflict(model, MACHINES[0], Health.DOWN, Cure.NONE)
    assert model.deploy(size=3)[-1].text == "wait for a member of db-rs0 to answer at vm0:27017"


def test_an_eighth_voter_is_refused_before_any_step():
    with pytest.raises(Refusal, match="would have 8 voters"):
        Machines(5).deploy(size=3)


@pytest.mark.parametrize("written", ["vm0", " vm0:27017 ", {"host": "vm0"}, {"host": "vm0:27017", "state": "present"}])
def test_an_address_may_be_written_in_several_ways(written):
    assert [one.address for one in cluster(**replset(external=[written])).home.external] == ["vm0:27017"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (replset(external=["mongodb://root:sesame@vm0"]), "expected HOST:PORT"),
        (replset(external=["localhost:27018"]), "the pod itself"),
        (replset(external=["vm0", "vm0:27017"]), "vm0:27017"),
        (replset(external=[{"host": "vm0", "votes": 0, "priority": 1}]), "must have a vote"),
        (replset(external=["db-rs0-0.db-rs0.mongodb.svc.cluster.local"]), "own pods"),
        (replset(external=["vm0"], expose={"host": "{pod}.test"}), "needs advertise"),
        (replset(expose={"advertise": True}), "needs host"),
        (replset(external=["vm0"]) | {"network_policy": True}, "where the external members are"),
        ({"join": JOIN | {"seeds": []}}, "at least one"),
        ({"join": JOIN, "tls": {"member_auth": "x509"}}, "only with the keyfile"),
        ({"replsets": [{"name": "a", "set_name": "b"}, {"name": "b"}]}, "name of another replica set"),
    ],
)
def test_what_cannot_work_is_refused(variables, message):
    with pytest.raises(InputError, match=message) as caught:
        cluster(**variables)
    assert "sesame" not in str(caught.value)


def test_aliases_of_one_address_are_merged():
    aliases = [
        {"ip": ip, "hostnames": [name]} for ip, name in (("10.0.0.1", "a"), ("10.0.0.2", "b"), ("10.0.0.1", "c"))
    ]
    (group,) = cluster(**replset(host_aliases=aliases)).home.groups
    assert group.pod["host_aliases"] == [{"ip": "10.0.0.1", "hostnames": ["a", "c"]}, aliases[1]]


def joining(key, **variables):
    theirs = resource("Secret", "theirs", data={"keyfile": key})
    return plan(Namespace(storage_class(), theirs), cluster(join=JOIN, tls={"mode": "disabled"}, **variables))


def test_the_plan_of_a_join_looks_first_and_makes_no_user():
    steps = texts(joining("dGVubGV0dGVycwo=").steps)
    assert steps[0].startswith("check the key, names, version, size and oplog at vm0:27017")
    assert "add db-rs0-0, db-rs0-1, db-rs0-2 with no vote" in steps
    assert not [text for text in steps if text.startswith(("initiate", "create user", "create role"))]


def test_a_secret_that_holds_no_keyfile_is_named():
    with pytest.raises(InputError, match="keyfile in Secret theirs is no keyfile"):
        joining("L2V0Yy9rZXktZmlsZQ==")


@pytest.mark.parametrize(
    ("stock", "version", "message"),
    [
        (Stock("8.0", GIB, None), "7.0.20", "cannot join rs0"),
        (Stock("7.0", GIB, None), "8.0.4", None),
        (Stock("8.0", 11 * GIB, None), "8.0.4", "takes 11264 MiB"),
        (Stock("8.0", GIB, 599), "8.0.4", "needs 600 s"),
        (Stock("8.0", 9 * GIB, 900), "8.0.4", "needs 922 s"),
        (Stock("8.0", 9 * GIB, 930), "8.0.4", None),
    ],
)
def test_new_members_must_be_able_to_copy_and_keep_up(stock, version, message):
    spec = cluster(join=JOIN)
    if message is None:
        assert require_fit(spec, spec.home, stock, version) is None
        return
    with pytest.raises((InputError, Refusal), match=message):
        require_fit(spec, spec.home, stock, version)


def member(address, hosts, name="rs0", **fields):
    config = {"_id": name, "version": 1, "members": [{"host": host} for host in hosts]}
    return Report(State.SECONDARY, address=address, config=config, **fields)


def test_one_seed_leads_to_every_member_but_not_into_another_set():
    answers = {host: member(host, MACHINES[:3]) for host in MACHINES[:2]}
    answers[MACHINES[2]] = member(MACHINES[2], MACHINES[2:], "other")
    found = ask_external(cluster(join=JOIN).home, {}, answers.__getitem__)
    assert [report.state for report in found.values()] == [State.SECONDARY, State.SECONDARY, State.SILENT]
    assert "of the replica set other" in found[MACHINES[2]].detail


def test_a_member_that_ours_do_not_hear_is_not_dialled():
    ours = member("ours", MACHINES[:1], peers={MACHINES[0]: Peer(State.SILENT, "no route", 0)})
    found = ask_external(cluster(join=JOIN).home, {"db-rs0-0": ours}, {}.__getitem__)
    assert found[MACHINES[0]].detail == "no route"


def test_a_member_that_has_been_removed_can_be_refilled():
    model = Machines(3)
    model.deploy(size=1, votes=0)
    del model.config["db-rs0-0"]
    model.claims["db-rs0-0"].doomed = True
    run(model, request(model))
    assert not model.claims["db-rs0-0"].holds_set


ADVERTISED = {"type": "NodePort", "host": "10.0.0.1", "node_port": 30100, "advertise": True}


def changed(**options):
    """The plan for five members that have their advertised addresses."""
    namespace, before = running(**replset(size=5, expose=ADVERTISED)), cluster(**replset(size=5, expose=ADVERTISED))
    spec = as_recorded(namespace, cluster(**replset(**{"size": 5, "expose": ADVERTISED} | options)))
    return texts(plan(namespace, spec, {"rs0": answering(before.home, list(before.home.configs), "db-rs0-0")}).steps)


def test_advertised_members_leave_the_config_before_their_pods_go():
    steps = changed(size=3)
    assert steps.index("remove db-rs0-3 from the replica set") < steps.index("scale db-rs0 from 5 to 3")
    assert not [text for text in steps if text.startswith("restart")]


def test_an_advertised_address_may_change_only_while_the_old_one_works():
    assert "give db-rs0-1 the address 10.0.0.2:30101" in changed(expose=ADVERTISED | {"host": "10.0.0.2"})
    inside = changed(expose={"type": "NodePort", "node_port": 30100})
    assert "give db-rs0-1 the address db-rs0-1.db-rs0.mongodb.svc.cluster.local:27017" in inside
    for expose in (False, ADVERTISED | {"node_port": 30101}, {"type": "LoadBalancer"}):
        with pytest.raises(InputError, match="its Service must keep its type and port"):
            changed(expose=expose)


def test_a_users_own_variable_that_resembles_a_new_one_still_passes():
    assert reject_near_misses(["mongodb_site", "mongodb_sizes", "mongodb_suites", "mongodb_joins"]) is None


@pytest.mark.parametrize("entry", [{"host": "vm0:27018", "state": "absent"}, {"host": "vm00", "votes": 0}])
def test_a_misspelt_host_does_not_pass_for_a_retired_or_a_new_one(entry):
    spec = cluster(join=JOIN, **replset(external=[entry]))
    with pytest.raises(InputError, match="is no member, while vm0:27017 is not listed"):
        plan_members(spec, spec.home, Machines(1).view(), Request())
