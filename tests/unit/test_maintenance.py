"""Who enters maintenance mode before a restart, and what becomes of one that stays in it."""

from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan.maintenance import needs_maintenance
from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import changes
from unit.namespace import answering, cluster, replset, running, texts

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


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("asked", [Request(), Request(reshape=False, rolls=False)])
@pytest.mark.parametrize(("marked", "entered"), [(True, True), (True, False), (False, True)])
def test_only_one_that_a_run_has_put_there_is_restarted(size, asked, marked, entered):
    variables = SHARDED | {"config_server": {"size": size}, "allow_unsafe": True}
    spec, namespace, pod = cluster(**variables), running(**variables), "db-cfg-1"
    reports = answering(spec.home, spec.home.configs, primary="db-cfg-0")
    if marked:
        namespace.patch("Pod", pod, {"metadata": {"annotations": {meta.MAINTENANCE: "true"}}})
    if entered:
        reports[pod] = replace(reports[pod], state=State.SYNCING, in_maintenance=True)
    steps = plan_members(spec, spec.home, survey(namespace, spec, spec.home, reports, asked, []), asked)
    restarts = [text for text in texts(changes(steps)) if text.startswith("restart")]
    assert restarts == [f"restart {pod}: an earlier run began to stop it"] * (marked and entered)
