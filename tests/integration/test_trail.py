"""What a run leaves behind for the next person: the history, Events, and a bundle."""

import getpass
import json
import re
import socket

import pytest

from integration.harness import IMAGE, eventually, replset
from plugins.module_utils._model.kubernetes.pods import restarts

pytestmark = pytest.mark.timeout(900)
LOUD_HOOK = 'echo "the hook saw $LICENCE and $(cat /etc/licence/text)"; [[ ! -e /data/db/broken ]]'


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(users=[{"name": "app", "roles": ["read@app"], "password": "given p@ss/wörd"}]).confined()
    site.create("Secret", "licence", stringData={"text": "a licence that is secret"})
    site.rs0 = replset(
        size=1,
        hook_script={"script": LOUD_HOOK},
        env=[
            {"name": "LICENCE", "valueFrom": {"secretKeyRef": {"name": "licence", "key": "text"}}},
            {"name": "API_TOKEN", "value": "from-the-vault"},
        ],
        volumes=[{"name": "licence", "secret": {"secretName": "licence"}}],
        volume_mounts=[{"name": "licence", "mountPath": "/etc/licence"}],
    )
    site.run()
    return site


def history(site, **options):
    return site.status(**options)[1]["db"]["history"]


def events(site):
    found = site.all("event").values()
    ours = [one for one in found if one["involvedObject"]["name"] == "db-mongodb-history"]
    return [(one["reason"], one["message"]) for one in sorted(ours, key=lambda one: one["lastTimestamp"])]


def test_a_change_leaves_who_what_and_how_it_ended_and_no_change_leaves_nothing(site):
    (first,) = history(site)
    assert (first["playbook"], first["outcome"], first["plan"]) == ("deploy", "succeeded", "")
    assert (first["user"], first["host"], first["account"]) == (getpass.getuser(), socket.gethostname(), "deploy")
    site.variables["users"].append({"name": "second"})
    site.rs0["labels"] = {"not": "now"}
    plan = re.search(r"plan (\w+):", site.run("--check", "--tags", "users").output)[1]
    done = site.run("--tags", "users", "-e", "awx_user_name=ada", "-e", "awx_job_id=7", plan_id=plan)
    del site.rs0["labels"]
    assert done.named("create user") == ["second"] and done.named("restart") == []
    before = site.versions()
    assert site.run().changed == 0 and site.versions() == before
    output, facts = site.status(env=site.account("observe"))
    assert f"deploy by ada in AWX job 7 as deploy: succeeded, plan {plan}, 3 steps" in output
    assert facts["db"]["history"][1] == first and "create user second on db-rs0" in facts["db"]["history"][0]["steps"]
    assert ("Started", f"deploy by ada in AWX job 7 as deploy, plan {plan}") in events(site)
    assert [reason for reason, _message in events(site)].count("Succeeded") == 2


def test_a_failure_a_kill_and_an_account_that_may_write_no_event(site):
    insert = {"command": {"insert": "things", "documents": [{"_id": "a private value"}]}, "database": "app"}
    site.play(tasks=[{"operatorless.mongodb.command": insert}] * 2, fails=True)
    latest = history(site)[0]
    assert (latest["playbook"], latest["outcome"], latest["changes"]) == ("playbook", "failed", 2)
    assert "Failed" in dict(events(site)) and "private" not in json.dumps([latest, events(site)])

    site.kill_at("restart db-rs0-0", playbook="restart")
    eventually(lambda: history(site)[0]["outcome"] == "interrupted")
    assert ("Step", "restart db-rs0-0: a restart was asked for") in events(site)

    rules = [one for one in site.get("role", "mongodb-deploy")["rules"] if one["resources"] != ["events"]]
    site.patch("role", "mongodb-deploy", {"rules": rules})
    before = events(site)
    revision = {"name": "v1", "state": "active", "image": IMAGE, "command": ["false"]}
    with site.edited():
        site.variables["addons"] = [{"name": "broken", "revisions": [revision]}]
        assert "not in the history" not in site.fails(timeout=20)
    latest, killed = history(site)[:2]
    assert (latest["outcome"], killed["outcome"], events(site)) == ("failed", "interrupted", before)
    assert "db-broken" in latest["error"]
    site.run()


def test_a_lock_that_spans_plays_and_a_failure_that_is_rescued(site):
    def task(module, **options):
        return {f"operatorless.mongodb.{module}": options}

    held, note = {"lock": "{{ held.lock }}"}, {"command": {"insert": "notes", "documents": [{}]}, "database": "app"}
    hook = {"namespace": site.namespace, "owner": "web", "hooks": [{"name": "web-hook", "script": "true"}]}
    plays = [[task("cluster_lock") | {"register": "held"}, task("hook_script", **hook, **held)]]
    plays.append([task("cluster_lock", state="released", **held)])
    failing = task("command", command={"drop": "system.users"})
    plays.append([{"block": [failing], "rescue": [task("command", **note)]}])
    listed = [{"hosts": "all", "connection": "local", "gather_facts": False, "tasks": tasks} for tasks in plays]
    (playbook := site.folder / "plays.yml").write_text(json.dumps(listed))
    site.run(playbook=playbook)
    assert [(run["playbook"], run["outcome"]) for run in history(site)[:2]] == [
        ("plays", "failed"),
        ("plays", "succeeded"),
    ]
    assert "web-mongodb-history" not in site.all("configmap")
    site.kubectl("delete", "configmap", "--selector=app.kubernetes.io/instance=web")


def test_a_refusal_under_no_lock_is_the_outcome_of_a_play_that_has_changed_something(site):
    note = {"command": {"insert": "notes", "documents": [{}]}, "database": "app"}
    unapproved = {"mongodb_plan_id": "0123456789", "mongodb_users": [{"name": "late"}]}
    plan = {"operatorless.mongodb.cluster_plan": {}, "vars": unapproved}
    site.play(tasks=[{"operatorless.mongodb.command": note}, plan], fails=True)
    latest = history(site)[0]
    assert (latest["outcome"], latest["changes"]) == ("failed", 1) and "0123456789" in latest["error"]
    site.play(tasks=[plan], fails=True)
    assert history(site)[0] == latest


def gather(site, folder, **options):
    output = site.run(playbook="diagnose", diagnose_to=folder, **options).output
    (bundle,) = folder.iterdir()
    assert str(bundle) in output and bundle.stat().st_mode & 0o077 == 0
    files = {str(path.relative_to(bundle)): path.read_text() for path in bundle.rglob("*") if path.is_file()}
    hidden = {*site.secret_values(), "a licence that is secret", "from-the-vault", "given p@ss"}
    assert [(name, value) for name, text in files.items() for value in hidden if value in text] == []
    return files


def test_a_bundle_has_no_secret_and_is_gathered_from_a_cluster_that_is_down_too(site, tmp_path):
    eventually(lambda: site.ready() == {"db-rs0-0"})
    # The kubelet keeps one dead container, so only one that runs again is sure to have a previous log.
    site.kubectl("exec", "db-rs0-0", "--", "bash", "-c", "kill 1")
    eventually(lambda: restarts(site.get("pod", "db-rs0-0")) and site.ready() == {"db-rs0-0"})
    eventually(lambda: site.status()[1]["db"]["healthy"])
    before = site.versions()
    assert "would write" in site.run("--check", playbook="diagnose", diagnose_to=tmp_path / "none").output
    files = gather(site, tmp_path / "up")
    assert site.versions() == before and not (tmp_path / "none").exists()
    assert json.loads(files["mongodb/db-rs0-0/replSetGetStatus.json"])["myState"] == 1
    assert json.loads(files["status.json"])["state"] == "ok"
    assert json.loads(files["history.json"])[-1]["number"] == 1
    assert "the hook saw (hidden) and (hidden)" in files["logs/db-rs0-0/mongod.log"]
    assert "the hook saw (hidden) and (hidden)" in files["logs/db-rs0-0/mongod.previous.log"]
    assert json.loads(files["objects/Secret/licence.json"])["data"] == {"text": "(hidden)"}
    assert "Scheduled" in files["events.json"] and files["missing.txt"].startswith("Node ")

    site.kubectl("exec", "db-rs0-0", "--", "bash", "-c", "touch /data/db/broken; kill 1")
    eventually(lambda: "CrashLoopBackOff" in site.kubectl("get", "pods"))
    with site.edited():
        site.variables["users"] = "{{ vault_users_undefined }}"
        files = gather(site, tmp_path / "down")
    logs = [text for name, text in files.items() if name.startswith("logs/db-rs0-0/mongod.")]
    assert any(logs) and all("the hook saw (hidden)" in text for text in logs if text)
    assert len(logs) == 2 or "log of mongod in db-rs0-0: the kubelet has cleared" in files["missing.txt"]
    assert "the status of db-rs0-0: it is down" in files["missing.txt"] and "status.json" not in files
    assert site.status()[1]["db"]["replsets"]["rs0"]["members"][0]["restarts"] > 0


def test_the_history_stays_with_the_volumes_and_goes_with_them(site):
    destroy = {"playbook": "destroy", "confirm": "db", "deletion_protection": "false"}
    site.run(**destroy)
    assert [run["playbook"] for run in history(site)[:1]] == ["destroy"]
    site.run(**destroy, destroy_volumes="true")
    assert list(site.all("configmap")) == ["kube-root-ca.crt"]
    assert "there is no cluster db" in site.fails(playbook="diagnose")


@pytest.mark.parametrize(("playbook", "inputs"), [("destroy", {}), ("adopt", {"adopt_step": "back"})])
def test_the_history_goes_though_the_run_that_deleted_the_record_was_killed(fresh, playbook, inputs):
    labels = {"app.kubernetes.io/managed-by": "operatorless.mongodb", "app.kubernetes.io/instance": "db"}
    fresh.create_namespace().create("ConfigMap", "db-mongodb-history", metadata={"labels": labels})
    run = {"playbook": playbook, "confirm": "db", "deletion_protection": "false", **inputs}
    assert "would delete ConfigMap db-mongodb-history" in fresh.run("--check", **run).output
    assert "db-mongodb-history" in fresh.all("configmap")
    fresh.run(**run)
    assert "db-mongodb-history" not in fresh.all("configmap")
    assert fresh.run(**run).changed == 0
