"""What the members' reports are taken to mean."""

from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from unit.namespace import answering, cluster, running, texts


@pytest.mark.parametrize(
    ("observer", "heard", "first"),
    [
        ("db-rs0-0", 1.5, "step down db-rs0-0: it must restart"),
        ("db-rs0-0", 8, "wait for db-rs0-1 to catch up"),
        ("db-rs0-2", 8, "wait for db-rs0-1 to be heard by every voter"),
    ],
)
def test_a_heartbeat_from_before_a_members_restart_is_no_sign_that_it_can_take_over(observer, heard, first):
    spec, namespace = cluster(), running()
    reports = answering(spec.home, spec.home.configs, primary="db-rs0-0")
    reports["db-rs0-1"] = replace(reports["db-rs0-1"], uptime=3)
    reports[observer] = replace(reports[observer], heard={spec.home.address("db-rs0-1"): heard})
    request = Request(reshape=False, rolls=False, restarts={"uid-db-rs0-0": "it was asked for"})
    steps = plan_members(spec, spec.home, survey(namespace, spec, spec.home, reports, request, []), request)
    assert texts(steps)[0] == first
