"""A run that gets the lock only after another has had it acts on what that one left."""

from integration import lookalikes
from integration.adoption import adopt, discover, overtaken_at
from integration.harness import lab_only, long
from integration.overtaking import overtaken
from integration.shop import take, with_backups

pytestmark = lab_only


def destroy(site):
    site.run(playbook="destroy", confirm="db", deletion_protection="false")


def test_no_secret_is_rotated_after_a_destroy(fresh):
    fresh.rs0["size"] = 1
    fresh.run()
    with overtaken(fresh, playbook="rotate", rotate="ca") as late:
        destroy(fresh)
        secrets = fresh.all("secret")
    assert "there is no cluster db" in fresh.finish(late, fails=True).output
    assert secrets and fresh.all("secret") == secrets


@long
def test_a_restore_starts_no_schedule_after_a_destroy(fresh):
    fresh.rs0["size"] = 1
    with_backups(fresh, "mongodump").variables["backup"]["schedules"] = [{"name": "nightly", "schedule": "0 3 1 1 *"}]
    fresh.run()
    take(fresh)
    assert fresh.all("cronjob")
    with overtaken(fresh, playbook="restore", restore_from="latest", confirm="db") as late:
        destroy(fresh)
    assert "there is no cluster db" in fresh.finish(late, fails=True).output
    assert not fresh.all("cronjob")


@long
def test_the_way_back_stays_open_after_a_pause(fresh):
    site = fresh.create_namespace()
    discover(site, lookalikes.hand_written(site))
    adopt(site)
    with overtaken_at(site, "finish") as late:
        site.run(paused="true")
    assert "No pod of mongo serves" in site.finish(late, fails=True).output
    assert "db-mongodb-former" in site.all("secret")
