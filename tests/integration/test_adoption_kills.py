"""An adoption that is killed after any kind of step is finished, or taken back, by the next run."""

import pytest

from faults.stream import STEP, kind_of
from integration import lookalikes
from integration.adoption import adopt, assert_back, assert_taken, discover, identity, objects, stop_operator
from integration.harness import lab_only, long

pytestmark = [lab_only, long, pytest.mark.timeout(5400)]


def killed(site, step, spent, until="PLAY RECAP"):
    """Kills a run after the first kind of step that is not `spent`. False if it reached `until` first."""
    last, reached = None, False
    with site.start(playbook="adopt", adopt_step=step, confirm=site.name) as run:
        for line in run.stdout:
            print(line, end="")
            assert not line.startswith("fatal"), line
            # A step is printed as it begins, so the next line shows that it has ended.
            if (reached := until in line) or (line.strip() and last and last not in spent):
                run.kill()
                break
            last = kind(found[1]) if (found := STEP.fullmatch(line.rstrip())) and found[1][:5] != "plan:" else last
    spent.add(last)
    site.expire_lock()
    return not reached


def kind(step):
    return kind_of(step.replace(": ", " "))


OPERATORS = [lookalikes.community, lookalikes.percona]


@pytest.mark.parametrize("make", [*OPERATORS, lookalikes.bitnami_replset, lookalikes.bitnami_standalone])
def test_killed_after_each_kind_of_step(fresh, make):
    site = fresh.create_namespace()
    theirs = make(site)
    if make in OPERATORS:
        stop_operator(site)
    discover(site, theirs)
    before, claims, spent = objects(site), identity(site, theirs)[1], set()
    with site.tallied_writer(secret=theirs.secret) as tally:
        while killed(site, "take", spent, until="TASK [Deploy the cluster]"):
            adopt(site, "back")
            assert_back(site, before)
        assert len(spent) > 6
        adopt(site, "back")
        for step in ("take", "back", "finish"):
            if step == "finish":
                adopt(site)
            spent = set()
            while killed(site, step, spent):
                pass
            assert adopt(site, step).changed == 0
            if step == "back":
                assert_back(site, before)
            else:
                assert_taken(site)
    assert tally["lost"] == [] and identity(site, theirs)[1] == claims
    assert tally["failed"] == [] or make is lookalikes.bitnami_standalone
