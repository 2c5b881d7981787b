"""Which members are helped past a timer of MongoDB's."""

from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan.shortcuts import new_sources, outdated_peers
from plugins.module_utils._model.reports import State
from unit.namespace import answering, cluster, running

SPEC = cluster()
UNIT = SPEC.home


def redirected(source, stopping=True, primary="db-rs0-1", state=State.SECONDARY, votes=1):
    """Where db-rs0-2 is sent while db-rs0-0 stops."""
    namespace = running()
    if stopping:
        namespace.patch("Pod", "db-rs0-0", {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}})
    reports = answering(UNIT, ["db-rs0-1", "db-rs0-2"], primary=primary)
    reports["db-rs0-2"] = replace(reports["db-rs0-2"], source=source and UNIT.address(source), state=state)
    reports["db-rs0-1"].config["members"][2]["votes"] = votes
    return new_sources(namespace, SPEC, UNIT, reports)


@pytest.mark.parametrize("source", ["db-rs0-0", ""])
def test_a_secondary_that_is_about_to_lose_its_source_is_sent_to_the_primary(source):
    assert redirected(source) == {"db-rs0-2": UNIT.address("db-rs0-1")}


def test_a_source_that_stays_is_left_alone():
    assert redirected("db-rs0-1") == redirected("db-rs0-0", stopping=False) == redirected("", stopping=False) == {}


def test_a_member_that_no_write_waits_for_keeps_its_own_choice():
    assert redirected("db-rs0-0", votes=0) == {}


def test_nobody_is_redirected_without_a_primary():
    assert redirected("db-rs0-0", primary=None) == {}


def test_an_initial_sync_is_never_made_to_start_over():
    assert redirected("db-rs0-0", state=State.SYNCING) == {}


@pytest.mark.parametrize(("heard", "outdated"), [(1.5, False), (8, True)])
def test_a_peer_that_was_last_heard_before_it_started_is_dialled_again(heard, outdated):
    reports, address = answering(UNIT, UNIT.configs, primary="db-rs0-0"), UNIT.address("db-rs0-1")
    reports["db-rs0-1"] = replace(reports["db-rs0-1"], uptime=3)
    reports["db-rs0-2"] = replace(reports["db-rs0-2"], heard={address: heard})
    assert outdated_peers(UNIT, reports) == ({"db-rs0-2": [address]} if outdated else {})
