"""Goals, states and mishaps for the model of a replica set, set up by hand or drawn from a seed."""

import random
from contextlib import contextmanager

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.members.plan import replset
from plugins.module_utils._features.members.plan.steps import RecordIdentity
from plugins.module_utils._features.members.plan.view import Goal
from plugins.module_utils._model.steps import changes
from unit.replset_model import Cure, Health, ReplicaSet, electable, elects

SEEDS = 160
AILMENTS = [health for health in Health if health is not Health.WELL]
PSA = {"size": 2, "arbiter": {}}


def goal_for(**options):
    component = parse_cluster({"name": "c", "allow_unsafe": True, "replsets": [{"name": "rs", **options}]}).home
    concern = {"w": "majority", "wtimeout": 0} if "arbiter" in options else None
    return Goal(
        component.service, {group.statefulset: group.size for group in component.groups}, component.configs, concern
    )


def request(model, primary_among=None):
    return Goal("c-rs", dict(model.replicas), dict(model.config), reshape=False, primary_among=primary_among)


def any_goal(rng, equal_priorities=False):
    overrides = [{"votes": 0}, {"votes": 0}, {"priority": 0}, {"tags": {"zone": rng.choice("ab")}}]
    overrides += [] if equal_priorities else [{"priority": 2}, {"priority": 3}]
    while True:
        size, odd = rng.choice([1, 2, 2, 3, 3, 4, 5, 6, 7, 9]), rng.choice([0, 0.3, 0.7])
        options = {"size": size, "overrides": {n: rng.choice(overrides) for n in range(size) if rng.random() < odd}}
        subgroups = {
            "hidden": {"size": rng.randint(1, 3), "votes": rng.randint(0, 1)},
            "nonvoting": {"size": rng.randint(1, 2)},
            "arbiter": {},
        }
        try:
            return goal_for(**options, **{kind: group for kind, group in subgroups.items() if rng.random() < 0.3})
        except InputError:
            continue


def outdate(model, pods=None):
    for pod in model.pods if pods is None else pods:
        model.pods[pod].outdated = True
    return model


def afflict(model, pod, health, cure=Cure.TIME):
    model.pods[pod].health, model.pods[pod].cure = health, cure
    if model.primary in model.voting and elects(model.config, model.voting):
        return
    model.primary = None


def any_state(rng):
    """Often halfway through an earlier change, with ailments that time or a pending restart cures."""
    model = ReplicaSet(any_goal(rng))
    model.primary = rng.choice(sorted(electable(model.config)))
    if rng.random() < 0.3:
        model = model if rng.random() < 0.7 else ReplicaSet()
        earlier, pdb = any_goal(rng), iter(range(rng.randint(1, 12)))
        model.converge(lambda *seen: None if next(pdb, None) is None else replset.next_step(*seen), earlier)
    share = rng.choice([0, 0.4, 1])
    outdate(model, [pod for pod in model.pods if rng.random() < share])
    share = rng.choice([0, 0.15, 0.4])
    for name, pod in model.pods.items():
        if name in (model.config or {}) and rng.random() < share:
            health = rng.choice([Health.DOWN, Health.UNREACHABLE] if name == model.primary else AILMENTS)
            afflict(model, name, health, Cure.RESTART if pod.outdated and health is Health.DOWN else Cure.TIME)
    return model


def any_change(rng):
    model, goal = any_state(rng), any_goal(rng)
    for name in set(model.pods) - set(goal.configs):
        model.pods[name].cure = Cure.TIME  # It will not be restarted. Dead leavers have a test of their own.
    return model, goal


def eventful(model, rng):
    """Between steps, members recover by stages, priorities move the primary, and the run is killed."""

    def between(_step):
        for pod in model.pods:
            if rng.random() < 0.2:
                model.recover(pod, gradually=True)
        if rng.random() < 0.3:
            model.hold_election()
        if rng.random() < 0.2:
            model.on_trial.clear()

    return between


@contextmanager
def seeded(seed):
    try:
        yield random.Random(seed)
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise


def texts(steps):
    """When a new claim is marked depends on how soon Kubernetes creates it, which no plan can tell."""
    return [step.text for step in changes(steps) if not isinstance(step, RecordIdentity)]


def run(model, goal):
    return model.converge(replset.next_step, goal)
