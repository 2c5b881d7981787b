"""A member has no vote while its volume goes, and gets it back whatever happens next."""

from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan.replset import next_step
from plugins.module_utils._features.members.plan.steps import Reconfigure, disturbs_clients, forecast
from plugins.module_utils._features.members.plan.view import Goal, MemberState, View
from plugins.module_utils._features.members.plan.votes import suspend_vote
from plugins.module_utils._model.member import SUSPENDED_TAG, MemberConfig
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import changes
from unit.namespace import texts

VOTER, ARBITER = MemberConfig(), MemberConfig(priority=0, arbiter=True)
SUSPENDED = MemberConfig(votes=0, priority=0, tags={SUSPENDED_TAG: "3.0"})
WIPE = {"restart": "a resync", "wipe": "its claim's UID"}


def set_of(*configs, **last):
    """The first is the primary, and the keywords are for the last."""
    named = {f"db-rs0-{ordinal}": config for ordinal, config in enumerate(configs)}
    well = MemberState("", state=State.SECONDARY, ready=True, caught_up=True, seen_by_primary=True)
    members = [replace(well, name=name) for name in named]
    members[0], members[-1] = replace(members[0], state=State.PRIMARY), replace(members[-1], **last)
    view = View({"db-rs0": len(named)}, {member.name: member for member in members}, named, "an ID")
    return Goal("db-rs0", view.replicas, named, reshape=False), view


def test_the_vote_goes_before_the_volume_and_that_is_when_clients_begin_to_be_at_risk():
    goal, view = set_of(VOTER, VOTER, VOTER, **WIPE)
    steps = changes(forecast(next_step, goal, view))
    assert texts(steps)[:3] == [
        "suspend the vote of db-rs0-2, whose volume is to go",
        "delete the volume of db-rs0-2 and refill it from the others",
        "give db-rs0-2 its vote back",
    ]
    assert disturbs_clients(steps[0], view) and steps[2].configs == view.configs


def test_only_a_suspended_members_volume_waits_until_the_others_have_what_it_acknowledged():
    assert next_step(*set_of(VOTER, VOTER, SUSPENDED, **WIPE)).awaits_majority
    assert not next_step(*set_of(VOTER, VOTER, MemberConfig(votes=0, priority=0), **WIPE)).awaits_majority


def test_it_comes_back_with_its_priority_while_the_member_copies_and_even_outside_a_window():
    goal, view = set_of(VOTER, VOTER, SUSPENDED, state=State.SYNCING, ready=False, caught_up=False)
    step = next_step(goal, view)
    assert step.configs["db-rs0-2"] == MemberConfig(priority=3) and not disturbs_clients(step, view)
    assert disturbs_clients(Reconfigure("", view.configs | {"db-rs0-1": MemberConfig(priority=5)}), view)


@pytest.mark.parametrize(
    ("configs", "write_concern", "suspended"),
    [
        ([VOTER, ARBITER, VOTER], {"w": 1}, False),
        ([VOTER, ARBITER, *[VOTER] * 3], {"w": 1}, True),
        ([VOTER, ARBITER, *[VOTER] * 3], None, False),
        ([VOTER, ARBITER, *[VOTER] * 5], None, True),
    ],
)
def test_beside_an_arbiter_it_goes_where_that_helps_and_mongodb_allows_it(configs, write_concern, suspended):
    _goal, view = set_of(*configs, **WIPE)
    step = suspend_vote(replace(view, write_concern=write_concern), [*view.members.values()][-1])
    assert bool(step) == suspended


def test_beside_an_arbiter_and_a_lone_data_voter_the_vote_comes_back_before_the_priority():
    goal, view = set_of(VOTER, ARBITER, SUSPENDED)
    due = view.members | {"db-rs0-0": replace(view.member("db-rs0-0"), restart="its hook changed")}
    heard = {pod: replace(member, seen_by_all=True) for pod, member in due.items()}
    vote, priority, step_down, *_rest = changes(forecast(next_step, goal, replace(view, members=heard)))
    assert vote.configs["db-rs0-2"] == replace(SUSPENDED, votes=1)
    assert priority.configs["db-rs0-2"] == MemberConfig(priority=3) and step_down.successors == ("db-rs0-2",)
    assert vote.configs["db-rs0-2"].suspended() == SUSPENDED


def test_one_that_has_only_its_vote_back_does_not_wait_for_itself():
    step = next_step(*set_of(VOTER, ARBITER, replace(SUSPENDED, votes=1), **WIPE))
    assert step.text == "delete the volume of db-rs0-2 and refill it from the others"


@pytest.mark.parametrize("state", [State.SILENT, State.SYNCING])
def test_a_broken_one_that_has_only_its_vote_back_is_refilled_with_no_write_that_it_would_have_to_confirm(state):
    broken = {"state": state, "ready": False, "caught_up": False, "seen_by_primary": False}
    step = next_step(*set_of(VOTER, ARBITER, replace(SUSPENDED, votes=1), **broken, **WIPE))
    assert step.text == "delete the volume of db-rs0-2 and refill it from the others"
    assert not step.awaits_majority


def test_no_run_waits_for_a_vote_that_it_cannot_give_back():
    assert forecast(next_step, *set_of(*[VOTER] * 7, SUSPENDED)) == []
    goal, view = set_of(VOTER, VOTER)
    assert next_step(goal, replace(view, configs=view.configs | {"west:27017": SUSPENDED})) is None
