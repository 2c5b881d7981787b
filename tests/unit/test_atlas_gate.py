"""What bounds a run on Atlas: the plan's ID, the allowed disruption, writes in doubt, and deadlines."""

import pytest

from atlas_stand_in.server import Fault
from unit.atlas import serving, simple


@pytest.fixture
def atlas():
    with serving() as stand_in:
        yield stand_in


def test_a_plans_id_binds_the_run(atlas):
    atlas.run(deployment=simple())
    approved = atlas.run(check=True, deployment=simple("M20", tags={"team": "a"}))["plan_id"]
    assert f"plan {approved}: 1 step, 1 restart, 1 election, nothing irreversible" in atlas.said
    assert "the plan is now" in atlas.refusal(deployment=simple("M20", tags={"team": "b"}), plan_id=approved)
    assert atlas.run(deployment=simple("M20", tags={"team": "a"}), plan_id=f"other,{approved}")["changed"]
    assert not atlas.run(deployment=simple("M20", tags={"team": "a"}), plan_id=approved).get("failed")


def test_an_approved_creation_takes_all_its_steps(atlas):
    wanted = {"deployment": simple(), "process_args": {"javascript_enabled": False}, "paused": True}
    result = atlas.run(**wanted, plan_id=atlas.run(check=True, **wanted)["plan_id"])
    assert (result.get("msg"), len(result["steps"]), result["paused"]) == (None, 3, True)


def test_the_allowed_disruption_holds(atlas):
    assert atlas.run(deployment=simple(), allow_disruption="none")["changed"]
    assert atlas.run(deployment=simple(tags={"team": "a"}), allow_disruption="none")["changed"]
    assert "mongodb_allow_disruption" in atlas.refusal(deployment=simple("M20"), allow_disruption="restart")
    for stopping in ({"paused": True}, {"state": "absent", "deletion_protection": False}):
        assert "mongodb_allow_disruption" in atlas.refusal(**stopping, allow_disruption="none")


def test_a_write_in_doubt_is_looked_for_before_it_is_sent_again(atlas):
    atlas.run(deployment=simple())
    atlas.faults.append(Fault("PATCH", 503))
    assert atlas.run(deployment=simple("M20"), timeout=2)["changed"]
    first, second = atlas.writes
    assert len([request for request in atlas.log if first.at < request.at < second.at]) >= 2


def test_pages_that_never_end_have_a_deadline(atlas):
    atlas.run(name="a", deployment=simple("FLEX"))
    page = atlas.api._page(True, {}) | {"links": [{"rel": "next", "href": "?pageNum=2"}]}
    atlas.api._page = lambda flex, _query: page if flex else page | {"results": [], "links": []}
    assert "pages of groups/" in atlas.refusal(deployment=simple(), timeout=1)
