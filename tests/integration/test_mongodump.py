"""Backups with the engine mongodump."""

import pytest

from integration.harness import IMAGE, eventually, lab_only, long, replset
from integration.shop import FINGERPRINT, assert_stocked, failed_restore, listed, restore, states, stock, take

YEARLY = {"name": "main", "schedule": "@yearly", "keep": 2}


@pytest.fixture(scope="module")
def site(new_site):
    backup = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}, "schedules": [YEARLY]}
    site = new_site(backup=backup).confined()
    site.run()
    stock(site)
    return site


@pytest.fixture
def latest(site):
    """The name of the latest backup, which is taken if there is none."""
    return listed(site)["latest"] or take(site)


def take_last_backup(site):
    """With no schedule left that could fire beside it or after it."""
    site.kubectl("delete", "cronjob,job", "--all", "--cascade=foreground")
    site.variables["backup"]["schedules"] = [YEARLY]
    site.run()
    take(site)


def folder(site):
    return f"{site.namespace}/db"


def test_bad_settings_are_refused_before_any_write(site):
    assert site.run().changed == 0
    with site.edited():
        site.variables["backup"]["schedules"] = [YEARLY | {"time_zone": "Europe/Atlantis"}]
        assert "unknown time zone" in site.refused()
    assert "To go ahead, set it to 'db'" in site.refused(playbook="restore", restore_from="latest")


def test_a_dropped_database_comes_back_from_a_dump_of_a_secondary_though_the_run_is_killed(site):
    with site.writer():
        taken = site.run(playbook="backup")
    assert taken.named("dump") in (["db-rs0-1"], ["db-rs0-2"]) and site.primary() == "db-rs0-0"
    site.mongo("rs0", {"dropDatabase": 1}, "shop")
    site.mongo("rs0", {"insert": "later", "documents": [{}]}, "afterwards")
    before = site.versions()
    assert "would drop the databases: afterwards" in restore(site, "--check", restore_from="latest").output
    assert site.versions() == before
    site.kill_at("replace all data", playbook="restore", confirm="db", restore_from="latest")
    site.expire_lock()
    assert "Restore again first" in site.fails(playbook="backup")
    assert site.get("cronjob", "db-backup-main")["spec"]["suspend"]
    restore(site, restore_from="latest")
    assert_stocked(site)
    assert site.documents("rs0", "afterwards", "later") == []
    assert site.run().changed == 0


@long
def test_another_restore_after_a_killed_one_leaves_no_job_behind(site, latest):
    def jobs():
        return [job for name, job in site.all("job").items() if "restore" in name]

    with site.start(playbook="restore", confirm="db", restore_from="latest") as killed:
        eventually(jobs, 120)
        killed.kill()
    site.expire_lock()
    eventually(lambda: jobs()[0]["status"].get("succeeded"), 120)
    site.mongo("rs0", {"dropDatabase": 1}, "shop")
    restore(site, restore_from=latest)
    assert_stocked(site)
    assert jobs() == []
    assert site.run().changed == 0


def test_a_rollout_waits_for_a_backup_and_a_killed_one_blocks_nothing_and_is_never_restored(site, latest):
    # The hook makes the dump hang, as one that meets a dead mount would.
    slow = 'mkdir /tmp/bin; printf "#!/bin/bash\\nsleep 600" >/tmp/bin/mongodump; chmod +x /tmp/bin/*; '
    with site.edited():
        site.variables["backup"]["hook_script"] = {"script": slow + 'echo "PATH=/tmp/bin:$PATH" >>"$HOOK_ENV_FILE"'}
        site.run()
        site.kill_at("dump db-rs0", playbook="backup")
        site.expire_lock()
        uids = site.uids()
        (dump,) = site.all("job")
        eventually(lambda: "Running" in site.kubectl("get", "pod", f"--selector=job-name={dump}"))
        assert latest in site.run(playbook="backups").output  # From a second Job, on the node that has the volume.
        with site.start(playbook="restart", members="db-rs0-2") as rollout:
            assert any("wait for the running backup" in line for line in rollout.stdout)
            assert site.replaced_since(uids) == set()
            site.kubectl("delete", "job", "--all", "--cascade=foreground")
            assert site.finish(rollout).named("restart") == ["db-rs0-2"]
    site.run()
    (partial,) = states(site).keys() - {latest}
    assert "is not whole" in failed_restore(site, restore_from=partial)
    assert take(site) > partial
    assert not site.get("cronjob", "db-backup-main")["spec"]["suspend"]


@long
def test_a_backup_image_without_openssl_is_suspected(site):
    hide = 'mkdir /tmp/bin; ln -s /bin/false /tmp/bin/openssl; echo "PATH=/tmp/bin:$PATH" >>"$HOOK_ENV_FILE"'
    with site.edited():
        site.variables["backup"] |= {"image": IMAGE, "hook_script": {"script": hide}}
        site.run()
        assert "mongodb_backup.image has openssl" in site.fails(playbook="backup")
    site.kubectl("delete", "job", "--all", "--cascade=foreground")
    site.run()


def test_a_damaged_backup_is_refused_and_no_data_is_touched(site, latest):
    archive = f"{folder(site)}/{latest}/dump.archive.gz"
    site.on_volume("db-backups", f"printf damage | dd of={archive} bs=1 seek=300 conv=notrunc")  # One byte might match.
    output = failed_restore(site, restore_from="latest")
    assert f"Backup {latest} is damaged" in output and "No data was touched" in output
    assert_stocked(site)


@long
@pytest.mark.usefixtures("latest")
def test_a_schedule_fires_by_itself_and_prunes(site):
    site.on_volume(
        "db-backups",
        f"cd {folder(site)}; for day in 1 2; do cp -a $(ls | grep Z$ | tail -1) 2020-01-0${{day}}T00:00:00Z; done",
    )
    earlier = states(site)
    site.variables["backup"] |= {"schedules": [YEARLY | {"schedule": "* * * * *", "keep": 1}]}
    site.variables["backup"] |= {"hook_script": {"script": "echo 'hook: backup'"}}
    site.run(only="backup")
    eventually(lambda: "lastSuccessfulTime" in site.get("cronjob", "db-backup-main")["status"], 150)
    done = [name for name, state in states(site).items() if state == "done"]
    assert done and done[-1] not in earlier and not [name for name in done if name.startswith("2020")]
    (job, *_) = site.all("job")
    assert site.lines(f"job/{job}", "hook:") == ["hook: backup"]


def test_turning_backups_off_removes_all_of_them_but_the_backups(site):
    take_last_backup(site)
    del site.variables["backup"]
    site.run()
    assert [name for name in site.all("cronjob,configmap,secret,pvc") if "backup" in name] == ["db-backups"]
    assert site.mongo("rs0", {"usersInfo": "operatorless-backup"})["users"] == []
    assert site.run().changed == 0


@lab_only
@long
def test_another_namespace_restores_from_the_volume_alone_and_keeps_its_own_credentials(site, fresh):
    if "backup" in site.variables:  # Or else a last one was taken before they were turned off.
        take_last_backup(site)
    fresh.name, fresh.rs0 = "copy", replset(name="other", size=1)
    fresh.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    fresh.run()
    fresh.take_volume(site, "db-backups")
    before = fresh.on_volume("db-backups", FINGERPRINT.format(folder(site)))
    source = {"namespace": site.namespace, "name": "db", "storage": {"volume": {"claim_name": "db-backups"}}}
    fresh.variables["restore_source"] = source
    restore(fresh, restore_from="latest")
    assert_stocked(fresh, "other")
    assert fresh.probe()["with_secret"] == "hello"
    assert fresh.run().changed == 0
    assert states(fresh) == {}
    assert fresh.on_volume("db-backups", FINGERPRINT.format(folder(site))) == before
