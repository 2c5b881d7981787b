"""Rotating the keyfile."""

import random
import re
from datetime import timedelta

import pytest
import yaml

from plugins.module_utils._base.data import name_of
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._features.accounts.plan.credentials import plan_credentials
from plugins.module_utils._features.accounts.plan.keyfile import changed_at, next_phase, plan_phase, stale_pods
from plugins.module_utils._features.accounts.plan.rotation import check_rotation, forecast_keyfile, stale_restarts
from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._model.kubernetes.secrets import keys_of, secret, secret_value
from plugins.module_utils._model.steps import Patch
from unit.namespace import EVERY_KIND, NOW, OURS, answering, cluster, plan, resource, running, start, texts

KEYFILE, MINUTE = "db-mongodb-keyfile", timedelta(minutes=1)
PHASES = [
    "add a new key to the keyfile, beside the old",
    "take the old key out of the keyfile",
    "note that every member has the new key alone",
]


def keys(namespace):
    """As MongoDB reads them."""
    parsed = yaml.safe_load(secret_value(namespace.get("Secret", KEYFILE), "mongodb-key"))
    return set(parsed) if isinstance(parsed, list) else {parsed}


@pytest.mark.parametrize("seed", range(2))
def test_all_members_share_a_key_at_every_moment_of_a_rotation(seed):
    rng, spec, namespace, now = random.Random(seed), cluster(**EVERY_KIND), running(**EVERY_KIND), NOW + MINUTE
    old = keys(namespace)
    held, phases = dict.fromkeys(namespace.names("Pod"), old), []
    while not phases or changed_at(namespace.get("Secret", KEYFILE)):
        if stale := stale_pods(namespace, spec):
            name = rng.choice(sorted(held)) if rng.random() < 0.3 else name_of(rng.choice(stale))
            held[name] = keys(start(namespace, name, now))
        else:
            phases.append(next_phase(namespace, spec, now))
            namespace.carry_out(phases[-1:])
        now += MINUTE
        assert all(keys_of(cluster(), namespace.get("Secret", KEYFILE))[0] in found for found in held.values())
    (new,) = set.union(*held.values())
    assert new not in old and re.fullmatch("[A-Za-z0-9+/=]{6,1024}", new)
    assert texts(phases) == PHASES and new not in repr(phases)


def test_a_phase_that_is_planned_again_does_not_skip_ahead():
    spec, namespace, now = cluster(), running(), NOW
    for phase in PHASES:
        after, now = changed_at(namespace.get("Secret", KEYFILE)), now + MINUTE
        steps = plan_phase(namespace, spec, now, after)
        assert texts(steps) == [phase]
        assert plan_phase(namespace.carry_out(steps), spec, now, after) == []


def test_a_deploy_leaves_the_keyfile_alone_in_every_phase():
    spec, namespace = cluster(), running()
    for _phase in PHASES:
        namespace.carry_out([next_phase(namespace, spec, NOW)])
        assert plan_credentials(namespace, spec, NOW) == []


def test_a_pod_that_started_as_the_keyfile_changed_is_stale_and_a_jobs_pod_is_not():
    spec, namespace = cluster(), running().add(resource("Pod", "db-backup-nightly-1", OURS))
    assert stale_pods(namespace, spec) == []
    namespace.carry_out([next_phase(namespace, spec, NOW + MINUTE)])
    start(namespace, "db-rs0-1", NOW + MINUTE + timedelta(seconds=1))
    start(namespace, "db-rs0-2", NOW + 2 * MINUTE)
    assert list(map(name_of, stale_pods(namespace, spec))) == ["db-rs0-0", "db-rs0-1"]


def test_a_key_of_several_lines_is_still_one_key_beside_the_new():
    namespace = running().add(secret(cluster(), KEYFILE, {"mongodb-key": "first\nsecond\n"}))
    found = keys(namespace.carry_out([next_phase(namespace, cluster(), NOW)]))
    assert len(found) == 2 and "firstsecond" in found


def test_the_forecast_restarts_every_member_twice_and_resumes_where_a_run_was_killed():
    spec, namespace = cluster(), running()
    reports = {"rs0": answering(spec.home, spec.home.configs, primary="db-rs0-0")}

    def forecast(begin):
        steps = forecast_keyfile(namespace, spec, reports, NOW + 3 * MINUTE, begin)
        return [
            step.text if isinstance(step, Patch) else 1 for step in steps if isinstance(step, Patch) or step.restarts
        ]

    assert forecast(begin=False) == []
    assert forecast(begin=True) == [PHASES[0], 1, 1, 1, PHASES[1], 1, 1, 1, PHASES[2]]
    start(namespace.carry_out([next_phase(namespace, spec, NOW + MINUTE)]), "db-rs0-2", NOW + 2 * MINUTE)
    assert forecast(begin=False) == forecast(begin=True) == [1, 1, PHASES[1], 1, 1, 1, PHASES[2]]


def test_a_stopped_shard_gets_no_new_key_and_does_not_hold_up_the_deploy_that_starts_it():
    options = {"replsets": [{"name": "rs0"}, {"name": "rs1"}]}
    spec, namespace = cluster(**options), running(**options)
    shard = spec.component("rs1")
    namespace.patch("StatefulSet", "db-rs1", {"spec": {"replicas": 0}})
    namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"id.rs1": "an ID"}})
    for pod in shard.configs:
        del namespace.items["Pod", pod]
    with pytest.raises(Refusal, match="db-rs1 is stopped"):
        check_rotation(namespace, spec, {"keyfile"})
    restart = Request(reshape=False)
    with pytest.raises(Refusal, match="db-rs1 is stopped"):
        plan_members(spec, shard, survey(namespace, spec, shard, {}, restart, []), restart)

    namespace.carry_out([next_phase(namespace, spec, NOW + MINUTE)])
    reports = {one.name: answering(one, one.configs, primary=f"{one.service}-0") for one in spec.components}
    steps = texts(forecast_keyfile(namespace, spec, reports | {"rs1": {}}, NOW + 2 * MINUTE, begin=False))
    assert "restart db-rs1-0 too, once it exists" in steps and steps[-1] == PHASES[2]
    with pytest.raises(Refusal, match="db-rs1 is stopped"):
        check_rotation(namespace, spec, {"certificates"})
    with pytest.raises(Refusal, match="db-rs1 is stopped"):
        plan(namespace, cluster(**options, only=["config_server"]), reports | {"rs1": {}})


def test_the_plan_that_starts_a_paused_cluster_has_the_restarts_of_its_unfinished_rotation():
    spec, namespace = cluster(), running()
    namespace.carry_out([next_phase(namespace, spec, NOW + MINUTE)])
    namespace.patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
    for pod in spec.home.configs:
        del namespace.items["Pod", pod]
    steps = plan(namespace, spec).stages["rotation"]
    assert (sum(step.restarts for step in steps), sum(step.elections for step in steps)) == (3, 1)


def test_the_pods_of_a_removed_shard_are_not_stale():
    namespace = running(replsets=[{"name": "rs0"}, {"name": "rs1"}])
    spec = cluster(replsets=[{"name": "rs0"}, {"name": "rs1", "state": "absent"}])
    before = set(map(name_of, stale_pods(namespace.carry_out([next_phase(namespace, spec, NOW)]), spec)))
    namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"removed.rs1": "true"}})
    assert before - set(map(name_of, stale_pods(namespace, spec))) == {"db-rs1-0", "db-rs1-1", "db-rs1-2"}


def test_a_member_in_back_off_from_before_the_run_gets_a_fresh_start():
    spec, namespace = cluster(), running()
    namespace.carry_out([next_phase(namespace, spec, NOW + MINUTE)])
    start(namespace, "db-rs0-1", NOW + 2 * MINUTE)
    assert "uid-db-rs0-1" not in stale_restarts(namespace, spec).restarts
    crashing = {"name": "mongod", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 3}
    namespace.patch("Pod", "db-rs0-1", {"status": {"containerStatuses": [crashing]}})
    assert stale_restarts(namespace, spec).restarts["uid-db-rs0-1"] == "it keeps failing"
