"""The lock, against a server that keeps a Lease."""

import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from plugins.module_utils._base.errors import Failure, Refusal, Transient
from plugins.module_utils._base.task import Task
from plugins.module_utils._base.threads import side_by_side
from plugins.module_utils._engine.deadlines import Deadline
from plugins.module_utils._engine.diagnosis import container_log
from plugins.module_utils._engine.run import general_run
from plugins.module_utils._kubernetes import client
from plugins.module_utils._kubernetes import lock as locking
from plugins.module_utils._kubernetes.lock import Lock
from unit.leases import lease_server


@pytest.fixture
def api(monkeypatch):
    """With a lease of a second, which is renewed whenever it is asked about."""
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1)
    monkeypatch.setattr(locking, "_RENEW_SECONDS", 0)
    with lease_server() as (server, kube):
        server.kube, server.lock = kube, lambda holder: Lock(kube, "db-lock", holder)
        yield server


def holder(api):
    return api.lease and api.lease["spec"]["holderIdentity"]


def held(api, name):
    lock = api.lock(name)
    lock.acquire("db", 0, print)
    return lock


def test_a_released_lock_is_gone_and_can_be_taken_at_once(api):
    held(api, "first").release()
    assert api.lease is None
    said = []
    api.lock("second").acquire("db", 0, said.append)
    assert (holder(api), said) == ("second", [])


def test_a_lock_that_is_renewed_keeps_others_out_and_names_its_holder(api):
    first, said = held(api, "first"), []
    api.lease["spec"]["leaseDurationSeconds"] = 60
    with pytest.raises(Failure, match="first holds Lease db-lock"):
        api.lock("second").acquire("db", 0, said.append)
    first.require()
    assert (holder(api), said) == ("first", ["wait for the lock, which is held by first"])


def test_a_dead_holders_lock_is_waited_out_and_then_that_holder_may_neither_write_nor_release(api):
    first = held(api, "first")
    held(api, "second")
    with pytest.raises(Failure, match="lost its lock"):
        first.require()
    first.release()
    assert holder(api) == "second"


def test_a_lock_that_was_released_or_deleted_is_lost(api):
    lock = held(api, "first")
    lock.release()
    with pytest.raises(Failure, match="lost its lock"):
        lock.require()


def test_a_kept_lock_is_renewed_until_it_is_stopped(api):
    lock = held(api, "first")
    lock.keep()
    kept, deadline = api.lease["spec"]["renewTime"], Deadline(30)
    while api.lease["spec"]["renewTime"] == kept:
        assert not deadline.expired
        time.sleep(0.05)
    lock.release()
    time.sleep(1.2)
    assert api.lease is None


def holder_in(lease):
    """However long ago it was renewed."""
    return lease["spec"]["holderIdentity"] if lease else ""


def test_of_runs_that_race_one_wins(api, monkeypatch):
    def attempt(name):
        with suppress(Failure):
            lock = api.lock(name)
            lock.acquire("db", 0, print)
            lock.keep()
            return lock
        return None

    monkeypatch.setattr("plugins.module_utils._kubernetes.lock.holder_of", lambda live, _now: holder_in(live))
    (winner,) = filter(None, side_by_side(attempt, "abcdef"))
    assert holder(api) == winner.holder
    winner.stop()


def test_another_owners_lease_is_refused(api):
    held(api, "first")
    with pytest.raises(Refusal, match="belongs to someone else"):
        api.lock("second").acquire("other", 0, print)


def test_a_renewal_that_is_answered_after_the_lease_has_gone_to_another_does_not_count(api, monkeypatch):
    first, patch = held(api, "first"), locking.writes.patch

    def answer_late(*arguments):
        monkeypatch.setattr(locking.writes, "patch", patch)
        patch(*arguments)
        time.sleep(1)
        held(api, "second")

    monkeypatch.setattr(locking.writes, "patch", answer_late)
    with pytest.raises(Failure, match="lost its lock"):
        first.require()


def test_renewals_that_all_come_too_late_are_blamed_on_the_api(api, monkeypatch):
    first, patch = held(api, "first"), locking.writes.patch
    monkeypatch.setattr(locking.writes, "patch", lambda *arguments: (patch(*arguments), time.sleep(0.6)))
    with pytest.raises(Failure, match=r"The Kubernetes API took \d+ s to renew it"):
        first.require()


@pytest.mark.parametrize("step", [3600, -3600])
def test_the_api_servers_time_is_still_known_after_the_hosts_clock_has_stepped_during_a_request(api, monkeypatch, step):
    def stepped():
        """From the moment at which the second request has arrived."""
        return time.time() + step * (len(api.seen) > 1)

    monkeypatch.setattr(client, "time", SimpleNamespace(time=stepped))
    api.kube.get("Lease", "db-lock")
    api.kube.get("Lease", "db-lock")
    assert api.kube.now().timestamp() == pytest.approx(time.time(), abs=60)


def test_a_lease_that_cannot_be_written_is_not_blamed_on_another_run(api, monkeypatch):
    def refuse(*_arguments):
        raise Transient("a webhook is down")

    first = held(api, "first")
    monkeypatch.setattr(locking.writes, "patch", refuse)
    with pytest.raises(Failure, match="Cannot take the lock, Lease db-lock: a webhook is down"):
        held(api, "second")
    with pytest.raises(Failure, match="It could not be renewed: a webhook is down"):
        first.require()


def test_a_failure_after_the_lock_has_gone_is_told_as_the_loss_of_the_lock(api):
    options = {"host": f"http://127.0.0.1:{api.port}", "api_key": "token", "owner": "db", "namespace": "default"}
    task = Task(
        options | {"lock": {"name": "db-lock", "holder": "first"}}, check_mode=False, diff_mode=False, say=print
    )
    held(api, "first")
    with pytest.raises(Refusal, match="the data is lost"), general_run(task):
        raise Refusal("the data is lost")
    with pytest.raises(Failure, match="lost its lock"), general_run(task):
        api.lease["spec"]["holderIdentity"] = "second"
        time.sleep(2)
        raise Refusal("the data is lost")


def test_a_log_that_is_only_wanted_for_a_message_is_asked_for_once(api):
    api.failures += [500] * 3
    assert container_log(api.kube, "db-0", "mongod") == ""
    assert api.seen == ["GET"]
