"""What PBM's log says of a resync. The messages are those of PBM 2.15."""

import pytest

from plugins.module_utils._base.errors import Failure
from plugins.module_utils._features.backups.pbm.log import ResyncRaced, resync_progress

STARTED, SUCCEEDED = ({"node": "db-rs0-0:27017", "s": 3, "msg": text} for text in ("started", "succeed"))
LOST_RACE = {
    "node": "db-rs0-1:27017",
    "s": 1,
    "msg": "acquiring lock: check for the peer: mongo: no documents in result",
}


def winners_error(message):
    return STARTED | {"s": 1, "msg": message}


def test_the_error_of_an_agent_that_lost_the_race_for_the_lock_is_no_failure():
    assert resync_progress([LOST_RACE, STARTED]) == "it is reading the list of backups"
    assert resync_progress([LOST_RACE, STARTED, SUCCEEDED]) == ""


def test_until_an_agent_has_begun_the_others_errors_are_the_obstacle():
    assert resync_progress([LOST_RACE]) == f"no agent has begun to read the list of backups; {LOST_RACE['msg']}"


def test_a_lock_that_was_not_released_does_not_undo_a_resync():
    assert resync_progress([STARTED, SUCCEEDED, winners_error("release lock: deleteOne: not primary")]) == ""


def test_the_error_of_the_agent_that_reads_the_storage_is_a_failure():
    with pytest.raises(Failure, match=r"PBM cannot read its storage: resync: access denied$"):
        resync_progress([LOST_RACE, STARTED, winners_error("resync: access denied")])
    with pytest.raises(ResyncRaced):
        resync_progress([STARTED, winners_error("resync: E11000 duplicate key error")])
