"""Who enters maintenance mode before a restart, and what becomes of one that stays in it."""

from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._features.members.plan.maintenance import needs_maintenance
from plugins.module_utils._features.members.plan.steps import EndMaintenance
from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._features.recovery.plan.majority import as_returned, plan_recovery
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.plan import disturbs
from plugins.module_utils._model.reports import State
from unit.namespace import answering, cluster, replset, running

POD, ENTERED = "db-cfg-1", {"state": State.SYNCING, "in_maintenance": True}
SHARDED = {"mongos": {"size": 2}}
PATIENT = SHARDED | replset(quiesce_period=15) | {"config_server": {"quiesce_period": 15}}


@pytest.mark.parametrize(
    ("variables", "name", "expected"),
    [
        ({}, "rs0", []),
        (SHARDED, "rs0", [1, 2]),
        (SHARDED, "cfg", [1, 2]),
        (PATIENT, "rs0", []),
        (PATIENT, "cfg", [1, 2]),
    ],
)
def test_it_is_for_the_secondaries_that_routers_dial(variables, name, expected):
    spec = cluster(**variables)
    component = spec.component(name)
    reports = answering(component, component.configs, primary=f"db-{name}-0")
    assert [n for n in range(4) if needs_maintenance(spec, component, reports, f"db-{name}-{n}")] == expected


def planned(asked, primary, marked=True, size=3, **report):
    variables = SHARDED | {"config_server": {"size": size}, "allow_unsafe": True}
    spec, namespace = cluster(**variables), running(**variables)
    reports = answering(spec.home, spec.home.configs, primary)
    reports[POD] = replace(reports[POD], **report)
    if marked:
        namespace.patch("Pod", POD, {"metadata": {"annotations": {meta.MAINTENANCE: "true"}}})
    return plan_members(spec, spec.home, survey(namespace, spec, spec.home, reports, asked, []), asked)


def endings(steps):
    return [(step.pod, step.entered) for step in steps if isinstance(step, EndMaintenance)]


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("primary", ["db-cfg-0", None])
@pytest.mark.parametrize("asked", [Request(), Request(reshape=False, rolls=False)])
def test_what_a_killed_run_left_ends_first_and_disturbs_nobody(size, primary, asked):
    steps = planned(asked, primary, size=size, **ENTERED)
    assert endings(steps[:1]) == endings(steps) == [(POD, True)]
    assert not any(step.restarts or disturbs(step) for step in steps)


def test_its_restart_then_counts_as_that_of_a_serving_member():
    steps = planned(Request(restarts={f"uid-{POD}": "it was asked for"}), "db-cfg-0", size=2, **ENTERED)
    assert [step.disturbs_clients for step in steps if step.restarts] == [True]


def test_the_plan_says_which_restart_begins_with_the_mode():
    steps = planned(Request(restarts={f"uid-{POD}": "it was asked for"}), "db-cfg-0", marked=False)
    assert [(step.pod, step.enters_maintenance) for step in steps if step.restarts] == [(POD, True)]


def test_a_mark_alone_is_only_removed():
    assert endings(planned(Request(), "db-cfg-0")) == [(POD, False)]


def test_the_mode_stays_where_its_owner_has_set_it():
    assert endings(planned(Request(), "db-cfg-0", marked=False, **ENTERED)) == []


@pytest.mark.parametrize("named", [[], [POD]])
def test_a_recovery_does_not_take_it_for_a_member_without_data(named):
    spec, namespace = cluster(**SHARDED), running(**SHARDED)
    reports = {POD: replace(answering(spec.home, spec.home.configs)[POD], **ENTERED)}
    with pytest.raises(Refusal, match=f"{POD} has its data, but cannot become primary while it is in maintenance"):
        plan_recovery(namespace, spec, spec.home, reports, named)


@pytest.mark.parametrize("marked", [True, False])
def test_the_plan_of_a_recovery_foresees_the_end_of_our_mode_alone(marked):
    spec, namespace = cluster(**SHARDED), running(**SHARDED)
    serving = answering(spec.home, spec.home.configs)
    reports = serving | {POD: replace(serving[POD], **ENTERED)}
    if marked:
        namespace.patch("Pod", POD, {"metadata": {"annotations": {meta.MAINTENANCE: "true"}}})
    assert as_returned(namespace, reports) == (serving if marked else reports)
