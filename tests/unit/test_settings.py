"""Live settings, against a model of what a server has when it runs and when it starts again."""

import json
import random

import pytest
import yaml

from plugins.module_utils._base.data import flattened
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.settings.manifests import mounted_key
from plugins.module_utils._features.settings.plan import SetLive
from plugins.module_utils._model.kubernetes.claims import by_volume
from plugins.module_utils._model.record import read_record
from plugins.module_utils._model.reports import Observed, Settings
from plugins.module_utils._model.steps import Restart, changes
from unit.namespace import NOW, cluster, of_generation, replset, start
from unit.scene import PODS, Scene

CURSOR, FIXED = "setParameter.cursorTimeoutMillis", "setParameter.startupOnly"
SLOW, LEVEL, OPLOG = "operationProfiling.slowOpThresholdMs", "systemLog.verbosity", "replication.oplogSizeMB"
USUAL = {CURSOR: 600000, SLOW: 100, LEVEL: 0}


class Servers(Scene):
    def __init__(self, configuration):
        super().__init__(**replset(configuration=configuration))
        self.running = {pod: self.at_start(pod) | {OPLOG: 2000} for pod in PODS}

    def at_start(self, pod):
        live = self.namespace.get("Pod", pod)
        text = self.namespace.get("ConfigMap", by_volume(live)["mongodb-files"]["configMap"]["name"])["data"]
        found = USUAL | {k: int(v) for k, v in flattened(yaml.safe_load(text["mongod.conf"])).items() if k in USUAL}
        record = self.namespace.get("ConfigMap", "db-mongodb-record")["data"]
        for flag in record.get(f"flags.{mounted_key(live)}", "").splitlines():
            option, _equals, value = flag.rpartition("=")
            if option.endswith("logComponentVerbosity"):
                found[LEVEL] = json.loads(value)["verbosity"]
            elif option != "--oplogSize":
                found[{"--slowms": SLOW, "--setParameter=cursorTimeoutMillis": CURSOR}[option]] = int(value)
        return found

    def plan(self, configuration, refused=()):
        spec = as_recorded(self.namespace, cluster(**replset(configuration=configuration)))
        seen = {pod: Settings(dict(values), dict(refused)) for pod, values in self.running.items()}
        return plan_cluster(spec, Observed(self.namespace, NOW, self.reports, self.accounts, None, settings=seen))

    def deploy(self, configuration, most=None):
        steps = changes(self.plan(configuration).steps)[:most]
        for step in steps:
            self.namespace.carry_out([step])
            if isinstance(step, SetLive):
                self.running[step.pod] |= step.settings
            elif isinstance(step, Restart):
                start(self.namespace, step.pod)
                self.running[step.pod] |= self.at_start(step.pod)
        return steps


@pytest.mark.parametrize("seed", range(15))
def test_after_any_changes_and_kills_the_servers_have_the_inventorys_values_now_and_after_a_restart(seed):
    rng = random.Random(seed)

    def any_configuration():
        return {name: rng.choice([1, 2, "3"]) for name in USUAL if rng.random() < 0.6}

    servers = Servers(any_configuration())
    for _change in range(6):
        wanted = any_configuration()
        # A run that failed halfway, with settings that the inventory then gave up.
        given_up = any_configuration()
        if not any(step.restarts for step in servers.plan(given_up).steps):
            servers.deploy(given_up, most=rng.randrange(4))
        restarts = any(step.restarts for step in servers.plan(wanted).steps)
        servers.deploy(wanted, most=rng.randrange(5))
        servers.deploy(wanted)
        if restarts:
            assert CURSOR not in wanted  # Its default is unknown if the pods were made with it.
            break  # No controller here tells old pods from new.
        expected = USUAL | {name: int(value) for name, value in wanted.items()}
        for pod in PODS:
            assert servers.running[pod] == expected | {OPLOG: 2000} and servers.at_start(pod) == expected
        assert servers.deploy(wanted) == []


@pytest.mark.parametrize("name", USUAL)
def test_a_dropped_setting_is_remembered_until_every_running_server_has_given_it_up(name):
    servers = Servers({})
    servers.deploy({name: 3})
    silent = servers.running.pop("db-rs0-1")
    servers.deploy({})
    assert servers.deploy({}) == []
    servers.running["db-rs0-1"] = silent
    servers.deploy({})
    assert [values[name] for values in servers.running.values()] == [USUAL[name]] * 3
    assert read_record(servers.namespace, cluster()).overlays == {}


def test_the_plan_says_which_are_live_and_which_take_a_restart():
    plan = Servers({}).plan({CURSOR: 5, FIXED: 1, "net.maxIncomingConnections": 9})
    assert plan.notes == [f"a change of net.maxIncomingConnections, {FIXED} takes a restart of db-rs0"]
    assert f"set {CURSOR} to 5 on db-rs0-0, with no restart" in [step.text for step in plan.stages["settings"]]


def test_an_earlier_generation_restarts_once_and_says_why():
    servers = Servers({})
    of_generation(servers.namespace, 2)
    assert servers.plan({CURSOR: 5}).notes[0].endswith("whose pod template is of an earlier generation")


def test_a_parameter_is_not_taken_for_live_while_no_server_can_say_so():
    servers = Servers({})
    servers.running = {}
    assert any(step.restarts for step in servers.plan({CURSOR: 5}).steps)


@pytest.mark.parametrize(
    ("configuration", "complaint"),
    [
        ({OPLOG: 200}, "only to 990 MB or more"),
        ({OPLOG: 20000}, "would fill the volume of 10Gi"),
        ({CURSOR: "soon"}, "expected a whole number"),
        ({"storage.oplogMinRetentionHours": -1}, "expected 0 or more"),
        ({LEVEL: 9}, "from 0 to 5"),
        ({"setParameter.nope": 1}, "db-rs0-0 has no such parameter"),
    ],
)
def test_one_that_cannot_take_effect_is_an_error(configuration, complaint):
    servers = Servers({})
    servers.running["db-rs0-0"]["storage.oplogMinRetentionHours"] = 0.0
    with pytest.raises(InputError, match=complaint):
        servers.plan(configuration, {"setParameter.nope": "has no such parameter."})


def test_only_a_smaller_oplog_is_irreversible_and_no_password_is_recorded():
    servers = Servers({})
    assert [sum(step.irreversible for step in servers.plan({OPLOG: size}).steps) for size in (1000, 3000)] == [3, 0]
    servers.running["db-rs0-0"]["setParameter.somePassword"] = "###"
    steps = servers.plan({"setParameter.somePassword": "hunter2", CURSOR: 5}).stages["settings"]
    assert steps and "hunter2" not in str([step.content for step in steps])


@pytest.mark.parametrize(("size", "advice"), [(1000, "-e mongodb_confirm=db"), (500, "cannot resize it to 500 MB")])
def test_an_unchanged_inventory_neither_shrinks_an_oplog_nor_fails_on_it(size, advice):
    plan = Servers({OPLOG: size}).plan({OPLOG: size})
    assert changes(plan.steps) == [] and advice in plan.warnings[0]


def test_the_file_is_kept_while_the_statefulset_is_being_recreated():
    servers = Servers({})
    servers.deploy({SLOW: 5})
    del servers.namespace.items["StatefulSet", "db-rs0"]
    assert not any(step.restarts for step in servers.plan({SLOW: 5}).steps)


def test_of_two_names_for_the_log_level_the_parameter_wins():
    servers, both = Servers({}), {"setParameter.logLevel": 2, LEVEL: 1}
    servers.running["db-rs0-0"]["setParameter.logLevel"] = 0
    plan = servers.plan(both)
    assert [step.settings for step in plan.steps if isinstance(step, SetLive)] == [{"setParameter.logLevel": 2}]
    assert "wins over" in plan.warnings[0]


def test_a_parameter_that_the_servers_started_with_is_not_refused():
    assert Servers({FIXED: 1}).plan({FIXED: 1}, {FIXED: "has no such parameter."}).steps == []
