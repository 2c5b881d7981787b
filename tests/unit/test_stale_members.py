import pytest

from plugins.module_utils._features.members.plan.trouble import stale_patience
from plugins.module_utils._model.reports import Report, State

PRIMARY, STALE = Report(State.PRIMARY, applied=1000), Report(applied=100, too_stale=True)


@pytest.mark.parametrize(
    ("third", "seconds"),
    [
        (STALE, 5),
        (Report(State.SECONDARY, applied=991), 5),
        (Report(State.ARBITER), 5),
        (Report(State.SECONDARY, applied=100), 45),
        (Report(), 45),
    ],
)
def test_a_run_waits_longer_for_a_member_that_may_be_stale_too(third, seconds):
    assert stale_patience({"db-rs0-0": PRIMARY, "db-rs0-1": STALE, "db-rs0-2": third}) == seconds
