"""What the members' reports are taken to mean."""

from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._model.reports import Peer, State
from unit.namespace import answering, cluster, replset, running, texts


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


@pytest.mark.parametrize("reshape", [True, False])
@pytest.mark.parametrize(
    ("sees", "uptimes", "priority", "waits"),
    [
        ((State.SILENT, State.SECONDARY), (600, 59), 1, True),
        ((State.SILENT, State.SECONDARY), (59, 600), 1, True),
        ((State.SECONDARY, State.PRIMARY), (35, 35), 1, True),  # It knows of an earlier election.
        ((State.PRIMARY, State.SILENT), (35, 35), 1, False),
        ((State.SILENT, State.SECONDARY), (35, 35), 0, False),  # It can call no election.
        ((State.SILENT, State.SECONDARY), (60, 60), 1, False),  # A lasting fault of the network.
        ((), (35, float("inf")), 1, False),  # We know of it only from the others.
    ],
)
def test_a_run_ends_only_once_members_that_have_just_met_know_the_primary(reshape, sees, uptimes, priority, waits):
    variables = replset(overrides={2: {"priority": priority}})
    spec, namespace = cluster(**variables), running(**variables)
    reports = answering(spec.home, spec.home.configs, primary="db-rs0-0")
    peers = {spec.home.address(f"db-rs0-{ordinal}"): Peer(state, "", 0) for ordinal, state in enumerate(sees)}
    reports["db-rs0-0"] = replace(reports["db-rs0-0"], uptime=uptimes[0])
    reports["db-rs0-2"] = replace(reports["db-rs0-2"], uptime=uptimes[1], peers=peers)
    request = Request(reshape=reshape)
    steps = plan_members(spec, spec.home, survey(namespace, spec, spec.home, reports, request, []), request)
    assert [text for text in texts(steps) if "hear" in text] == ["wait for db-rs0-2 to hear from the primary"] * waits
