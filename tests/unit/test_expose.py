"""Access from outside: options, Services, split horizons, certificates and connection strings."""

import random
from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.accounts.manifests import connection_string
from plugins.module_utils._features.exposure.plan import plan_exposure, plan_unexposed
from plugins.module_utils._features.members.plan.replset import next_step
from plugins.module_utils._features.members.plan.steps import Reconfigure, SetHorizons, foresee
from plugins.module_utils._features.members.plan.survey import Request, goal_of, plan_members, survey
from plugins.module_utils._features.tls.manifests.certificates import KeyPair, defect
from plugins.module_utils._model.kubernetes.objects import matches
from plugins.module_utils._model.kubernetes.secrets import secret_value
from plugins.module_utils._model.reports import HORIZON
from plugins.module_utils._model.steps import Scale
from unit.namespace import NOW, Namespace, answering, cluster, deployed, replset, resource, running, texts

NAMED = {"host": "{pod}.example.com"}
RS = "mongodb_replsets[0]"


@pytest.mark.parametrize(
    ("variables", "path", "says"),
    [
        (replset(expose={"node_port": 30000}), f"{RS}.expose.node_port", "NodePort or LoadBalancer"),
        (replset(expose={"type": "NodePort", "load_balancer_class": "a"}), f"{RS}.expose.load_balancer_class", "type"),
        (replset(expose={"load_balancer_source_ranges": "x"}), f"{RS}.expose.load_balancer_source_ranges", "network"),
        (replset(expose={"port": 443}), f"{RS}.expose.port", "goes with host"),
        (replset(expose=NAMED | {"type": "NodePort"}), f"{RS}.expose", "give node_port"),
        (replset(expose={"type": "NodePort", "node_port": 65534}), f"{RS}.expose.node_port", "65535"),
        (replset(expose={"host": "db.example.com:443"}), f"{RS}.expose.host", "has a port"),
        (replset(expose={"host": "192.0.2.{ordinal}"}), f"{RS}.expose.host", "DNS name"),
        (replset(expose={"host": "{name}.example.com"}), f"{RS}.expose.host", "{name}"),
        (replset(expose={"host": "{pod}.db-rs0.mongodb.svc.cluster.local"}), f"{RS}.expose.host", "inside"),
        (replset(expose={"host": "db.example.com"}), f"{RS}.expose", "both have db.example.com:27017"),
        (replset(expose={"host": "db{ordinal}.example.com"}, hidden={}), f"{RS}.hidden.expose", "both have db0."),
        (replset(expose={"type": "NodePort", "node_port": 30000}, hidden={}), f"{RS}.hidden.expose", "have 30000"),
        (replset(hidden={"expose": NAMED}), f"{RS}.expose", "db-rs0-0 can become primary"),
        (replset(expose=NAMED) | {"tls": {"mode": "disabled"}}, "mongodb_tls.mode", "need TLS"),
        ({"replsets": [{"name": "a", "expose": True}, {"name": "a-0"}]}, f"{RS}.expose", "on the name db-a-0"),
        ({"replsets": [{"name": "mongos-exposed"}], "mongos": {"expose": True}}, "mongodb_mongos.expose", "collides"),
    ],
)
def test_what_cannot_work_is_refused(variables, path, says):
    with pytest.raises(InputError) as raised:
        cluster(**variables)
    assert str(raised.value).startswith(path)
    assert says in str(raised.value)


@pytest.mark.parametrize(
    ("expose", "addresses"),
    [
        (False, []),
        (True, ["", ""]),
        (NAMED, ["db-rs0-0.example.com:2000", "db-rs0-1.example.com:2000"]),
        ({"host": "m{ordinal}.example.com", "port": "443"}, ["m0.example.com:443", "m1.example.com:443"]),
        ({"type": "NodePort", "host": "a.example", "node_port": 30000}, ["a.example:30000", "a.example:30001"]),
    ],
)
def test_outside_addresses(expose, addresses):
    component = cluster(**replset(size=2, expose=expose, configuration={"net.port": 2000}), allow_unsafe=True).home
    assert [exposure.address for exposure in component.exposures] == addresses


def test_each_members_service_leads_to_it_alone_and_a_group_can_stay_inside():
    expose = {"type": "LoadBalancer", "node_port": 30000, "annotations": {"dns": "{pod}.example.com"}}
    variables = replset(expose=expose, hidden={"expose": False})
    namespace, spec = running(**variables), cluster(**variables)
    assert namespace.names("Service") == ["db-rs0", "db-rs0-0", "db-rs0-1", "db-rs0-2"]
    for name in namespace.names("Pod"):
        namespace.patch("Pod", name, {"metadata": {"labels": {"statefulset.kubernetes.io/pod-name": name}}})
    service = namespace.get("Service", "db-rs0-1")
    assert namespace.select("Pod", service["spec"]["selector"]) == [namespace.get("Pod", "db-rs0-1")]
    assert (service["spec"]["ports"][0]["nodePort"], service["spec"]["publishNotReadyAddresses"]) == (30001, True)
    assert service["metadata"]["annotations"]["dns"] == "db-rs0-1.example.com"
    assert plan_exposure(namespace, spec, spec.components) == []
    namespace.patch("Service", "db-rs0-1", {"spec": {"type": "NodePort"}})
    assert texts(plan_exposure(namespace, spec, spec.components)) == ["update Service db-rs0-1: type"]


def test_routers_share_one_sticky_service_and_may_have_an_ip_address():
    variables = {"mongos": {"expose": {"host": "2001:db8::1"}}}
    namespace, spec = running(**variables), cluster(**variables)
    service = namespace.get("Service", "db-mongos-exposed")["spec"]
    reached = [name for name in namespace.names("Pod") if matches(namespace.get("Pod", name), service["selector"])]
    assert (reached, service["sessionAffinity"]) == (["db-mongos-0", "db-mongos-1"], "ClientIP")
    assert connection_string(spec, outside=True) == "mongodb://[2001:db8::1]:27017/?authSource=admin&tls=true"
    assert (spec.outside_names, spec.entrance.horizons) == (["2001:db8::1"], {})


def test_a_service_of_someone_else_is_not_taken():
    spec = cluster(**replset(expose=True))
    with pytest.raises(Refusal, match="Service db-rs0-1 exists and belongs to someone else"):
        plan_exposure(Namespace(resource("Service", "db-rs0-1")), spec, spec.components)


def test_a_leaving_member_keeps_its_service_while_it_runs():
    namespace, smaller = running(**replset(size=3, expose=True)), cluster(**replset(size=1, expose=True))
    assert plan_unexposed(namespace, smaller, []) == []
    assert len(plan_unexposed(namespace, cluster(), [])) == 3
    del namespace.items["Pod", "db-rs0-2"]
    assert texts(plan_unexposed(namespace, smaller, [])) == ["delete Service db-rs0-2: it is no longer exposed"]


def test_the_secrets_have_an_outside_string_and_the_certificate_its_names():
    def seen(namespace):
        server, client = namespace.get("Secret", "db-ssl"), namespace.get("Secret", "db-admin-connection")
        pair = KeyPair(secret_value(server, "tls.crt"), secret_value(server, "tls.key"))
        uri = secret_value(client, "connectionStringExternal").replace(secret_value(client, "password"), "PASSWORD")
        return uri, bool(defect(pair, secret_value(client, "ca.crt"), [*hosts, "db-rs0-hidden-0.example.com"], NOW))

    hosts = [f"db-rs0-{n}.example.com" for n in range(3)]
    seeds = ",".join(f"{host}:27017" for host in hosts)
    uri = f"mongodb://admin:PASSWORD@{seeds}/?replicaSet=rs0&authSource=admin&tls=true"
    assert seen(deployed(**replset(expose=NAMED, hidden={}))) == (uri, False)
    assert seen(deployed(**replset(expose=True))) == ("", True)


def surveyed(before, after):
    """The set stands at `before`, and the StatefulSets' templates are left out of it."""
    namespace, component, spec = running(**before), cluster(**before).home, cluster(**after)
    reports = answering(component, list(component.configs), "db-rs0-0")
    for config in reports["db-rs0-0"].config["members"] if component.horizons else ():
        config["horizons"] = {HORIZON: component.horizons[config["host"].partition(".")[0]]}
    return spec, survey(namespace, spec, spec.home, reports, Request(), [])


def member_steps(before, after, request=None):
    spec, view = surveyed(before, after)
    steps = plan_members(spec, spec.home, view, request or Request())
    return [step for step in steps if isinstance(step, SetHorizons | Reconfigure | Scale)]


def test_horizons_are_set_changed_and_removed_in_one_step_each():
    exposed, moved = replset(expose=NAMED), replset(expose=NAMED | {"port": 443})
    for before, after in (({}, exposed), (exposed, moved), (exposed, {})):
        assert [step.horizons for step in member_steps(before, after)] == [cluster(**after).home.horizons]
    assert member_steps(exposed, exposed) == []
    assert member_steps({}, exposed, Request(reshape=False)) == []


def test_a_member_that_is_not_exposed_gets_a_name_that_leads_nowhere():
    (step,) = member_steps(replset(hidden={}), replset(expose=NAMED, hidden={"expose": False}))
    assert step.horizons["db-rs0-hidden-0"] == "db-rs0-hidden-0.invalid:27017"


def test_a_member_joins_with_its_horizon_and_leaves_with_it():
    small, large = replset(expose=NAMED), replset(size=5, expose=NAMED)
    for before, after in ((small, large), (large, small)):
        assert {type(step) for step in member_steps(before, after)} == {Reconfigure, Scale}


def test_at_every_step_all_members_have_a_horizon_or_none_has():
    rng = random.Random(7)
    exposures = [False, NAMED, {"host": "m{ordinal}.example.com"}]
    for _ in range(12):
        before, after = (replset(size=rng.choice([1, 3, 5]), expose=rng.choice(exposures)) for _ in range(2))
        spec, view = surveyed(before, after)
        view = replace(view, pdb=None)
        goal = goal_of(spec, spec.home, view, Request())
        for step in plan_members(spec, spec.home, view, Request()):
            view = foresee(goal, view, step)
            assert set(view.horizons) in (set(), set(view.configs)), (before, after, step.text)
            assert not any(".invalid:" in view.horizons.get(pod, "") for pod in spec.home.horizons), step.text
        assert (view.horizons, next_step(goal, view)) == (spec.home.horizons, None), (before, after)
