"""What the executor checks before each write."""

import time
from dataclasses import replace

import pytest

from plugins.module_utils._base import gate
from plugins.module_utils._base.clock import uptime
from plugins.module_utils._base.errors import Failure, InputError, Stale, Transient
from plugins.module_utils._base.gate import UngatedWrite
from plugins.module_utils._base.task import Task, attempt
from plugins.module_utils._engine.executor import Bounds, Executor, Look
from plugins.module_utils._kubernetes.lock import Lock
from plugins.module_utils._model.plan import approval_of
from plugins.module_utils._model.steps import Note, Patch, Restart, Step, Wait
from unit.leases import lease_server
from unit.namespace import OURS, Namespace, claim, resource

RESTART = Restart("restart db-0", "db-0", "uid", "", restarts=1)
WIPE = Restart("wipe db-0", "db-0", "uid", "claim-uid", "data-db-0", restarts=1, irreversible=True)
PATCH = Patch("edit it", "ConfigMap", "db", {})
THEIRS = {"app.kubernetes.io/instance": "other"}


class Bench(Executor):
    """Its steps write as a client does: they ask the gate first."""

    def __init__(self, check_mode=False, fresh_seconds=15, **bounds):
        self.said, self.written = [], []
        super().__init__(Task({}, check_mode, False, self.said.append), Bounds("db", **bounds), fresh_seconds)

    def write(self, step):
        gate.before_write()
        self.written.append(step.text)

    def run(self, step, *objects, age=0, perform=None):
        self.execute(step, perform or self.write, Look(Namespace(*objects), uptime() - age))
        return self

    def refuses(self, step, *objects, error=Failure, **options):
        before = list(self.written)
        with pytest.raises(error) as caught:
            self.run(step, *objects, **options)
        assert self.written == before
        return str(caught.value)


def test_a_step_is_said_written_and_reported_and_check_mode_only_says_it():
    real, checked = Bench().run(PATCH), Bench(check_mode=True).run(PATCH)
    assert (real.said, real.written, checked.said, checked.written) == (["edit it"], ["edit it"], ["would edit it"], [])
    assert real.task.result == checked.task.result == {"changed": True, "steps": ["edit it"]}


def test_a_wait_cannot_write_even_within_a_step_and_an_aside_is_no_change():
    bench = Bench()
    bench.refuses(PATCH, error=UngatedWrite, perform=lambda _step: bench.run(Wait("wait", ())))
    bench.aside("nudge", lambda: bench.write(PATCH))
    assert (bench.written, bench.task.result["changed"]) == (["edit it"], False)


@pytest.mark.parametrize(("allowed", "step"), [("none", RESTART), ("restart", Step("step down", elections=1))])
def test_more_disruption_than_is_allowed_is_refused(allowed, step):
    assert f"mongodb_allow_disruption is '{allowed}'" in Bench(disruption=allowed).refuses(step)


def test_only_approved_writes_and_bookkeeping_pass():
    bench = Bench(approved=frozenset(approval_of([RESTART])))
    bench.run(replace(RESTART, text="in other words")).run(Note("note it", "ConfigMap", "record", {}))
    for step in (replace(RESTART, pod="db-1"), WIPE, PATCH):
        assert "which the approved plan does not have" in bench.refuses(step)


def test_another_owners_object_is_never_written():
    assert "belongs to someone else" in Bench().refuses(PATCH, resource("ConfigMap", "db"))
    assert Bench().run(PATCH, resource("ConfigMap", "db", OURS)).written


def test_marking_a_claim_that_is_still_to_be_made_costs_no_read():
    read, namespace = [], Namespace(claim("data-db-0"))
    namespace.get = lambda _kind, name: read.append(name)
    Bench(is_cluster=True).admit([Patch("mark it", "PersistentVolumeClaim", "data-db-1", {}), PATCH], Look(namespace))
    assert read == ["db"]


def test_a_clusters_claim_may_lack_our_labels_but_is_not_deleted_with_anothers():
    assert "instance=other" in Bench(is_cluster=True).refuses(WIPE, claim("data-db-0", labels=THEIRS))
    assert Bench(is_cluster=True).run(WIPE, claim("data-db-0")).written
    mark = Patch(
        "mark it", "PersistentVolumeClaim", "data-db-0", {}
    )  # Helm may have made the claim that a member mounts.
    assert Bench(is_cluster=True).run(mark, claim("data-db-0", labels=THEIRS)).written
    assert Bench().run(WIPE, claim("data-db-0", labels=THEIRS)).written  # Another workload's labels are its user's.


def test_no_voter_goes_down_on_an_old_observation():
    bench = Bench()
    assert "seen 20 s ago" in bench.refuses(RESTART, age=20, error=Stale)
    assert bench.run(PATCH, age=600).run(RESTART).written == ["edit it", "restart db-0"]


def test_time_that_passes_within_the_step_before_its_first_write_counts_and_later_time_only_for_a_restart():
    def slowly(pauses):
        def perform(step):
            for pause in pauses:
                time.sleep(pause)
                bench.write(step)

        return perform

    bench = Bench()
    assert len(bench.run(Step("drain it", irreversible=True), age=13, perform=slowly([0, 2.1])).written) == 2
    with pytest.raises(Stale):  # Between its claim and its pod.
        bench.run(WIPE, age=13, perform=slowly([0, 2.1]))
    assert bench.written == ["drain it", "drain it", WIPE.text]
    bench.refuses(RESTART, age=14.9, error=Stale, perform=slowly([0.2]))


def test_a_cluster_that_is_always_slow_to_observe_gets_through_on_the_second_look():
    def restart():
        look = Look()
        time.sleep(0.6)
        bench.execute(RESTART, bench.write, look)

    bench = Bench(fresh_seconds=0.4)
    for _each_step in range(2):
        with pytest.raises(Stale):
            restart()
        restart()
    assert len(bench.written) == 2


def test_a_long_stall_does_not_excuse_the_next_one():
    bench = Bench(fresh_seconds=0.1)
    with pytest.raises(Stale):
        bench.execute(RESTART, bench.write, Look(None, uptime() - 3600))
    look = Look()
    time.sleep(0.5)
    with pytest.raises(Stale):
        bench.execute(RESTART, bench.write, look)


def test_a_second_look_is_allowed_no_longer_if_the_lock_lapsed_during_it(monkeypatch):
    monkeypatch.setattr("plugins.module_utils._kubernetes.lock.LEASE_SECONDS", 1)
    monkeypatch.setattr("plugins.module_utils._kubernetes.lock._RENEW_SECONDS", 0.1)
    with lease_server() as (_server, kube):
        bench = Bench(fresh_seconds=1)
        bench.lock = Lock(kube, "db-lock")
        bench.lock.acquire("db", 1, print)
        bench.refuses(RESTART, age=3, error=Stale)
        look = Look()
        time.sleep(1.2)
        with pytest.raises(Stale):
            bench.execute(RESTART, bench.write, look)


def test_of_steps_side_by_side_none_gets_through_on_the_look_that_another_was_refused_on():
    bench, old = Bench(), Look(None, uptime() - 600)
    assert {type(failure) for failure in bench.execute_together([RESTART] * 4, bench.write, old)} == {Stale}
    assert bench.written == []


def test_a_lock_that_is_lost_within_a_step_stops_its_next_write():
    def perform(step):
        bench.write(step)
        bench.lock.release()
        bench.write(step)

    with lease_server() as (_server, kube):
        bench = Bench()
        bench.lock = Lock(kube, "db-lock")
        bench.lock.acquire("db", 0, print)
        with pytest.raises(Failure, match="lost its lock"):
            bench.run(PATCH, perform=perform)
        assert "lost its lock" in bench.refuses(RESTART)
    assert (bench.written, bench.said, bench.task.result["steps"]) == (["edit it"], ["edit it"], [])


def test_steps_side_by_side_are_all_judged_first_and_one_failure_stops_no_other():
    def perform(step):
        if step.pod == "db-1":
            raise Transient("no answer")
        bench.write(step)

    steps = [replace(RESTART, text=f"restart db-{number}", pod=f"db-{number}") for number in range(3)]
    bench = Bench(approved=frozenset(approval_of(steps[:2])))
    with pytest.raises(InputError):
        bench.execute_together(steps, perform, Look())
    assert bench.written == []
    assert [str(failure) for failure in bench.execute_together(steps[:2], perform, Look())] == ["None", "no answer"]
    assert bench.task.result["steps"] == ["restart db-0"]


def test_an_unexpected_error_keeps_its_traceback_and_quotes_no_value():
    def operation(task):
        try:
            return {}[task.options["password"]]
        except KeyError as error:
            raise ValueError(task.options) from error

    result = attempt(operation, Task({"password": "hunter2"}, False, False))
    assert "Unexpected ValueError at test_executor.py" in result["msg"]
    assert 'return {}[task.options["password"]]' in result["traceback"] and "KeyError" in result["traceback"]
    assert "hunter2" not in str(result)
