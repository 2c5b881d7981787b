"""The AWX example: its jobs under ansible-runner, from the installed tarball, and the playbook that sets AWX up."""

import json
import re
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from integration.awx import Controller, Job, Json, Launcher
from integration.harness import Site, long, replset
from integration.package import ROOT, build, install, run
from plugins.module_utils._cluster.spec.variables import SPEC_VARIABLES

PROJECT = ROOT / "examples/awx"
TEMPLATES = yaml.safe_load((PROJECT / "vars/templates.yml").read_text())["awx_templates"]
PASSWORD = "a-password-from-the-inventory"
# One cluster runs. The second is paused, and the third is edited while its plan awaits approval.
FLEET: Json = {"db": {}, "idle": {"mongodb_paused": "true"}, "edited": {}}


@pytest.fixture(scope="module")
def awx(new_site: Callable[..., Site], tmp_path_factory: pytest.TempPathFactory) -> Launcher:
    users = [{"name": "app", "db": "shop", "roles": ["readWrite"], "password": PASSWORD}]
    site = new_site(replsets=[replset(size=1)], users=users).create_namespace()
    tarball = build(ROOT, tmp_path_factory.mktemp("tarball"))
    return Launcher(site, install(tmp_path_factory.mktemp("collections"), tarball))


@dataclass
class Workflow:
    plan: Job
    written_by_plan: set[tuple[str, str]]
    apply: Job


@pytest.fixture(scope="module")
def workflow(awx: Launcher) -> Workflow:
    before, answers = awx.site.versions(), {"mongodb_only": ""}
    plan = awx.launch("plan", answers, hosts=FLEET)
    written = {key for key, _version in awx.site.versions().items() ^ before.items()}
    edited = FLEET | {"edited": {"mongodb_labels": {"team": "another"}}}
    return Workflow(plan, written, awx.launch("apply", plan.artifacts | answers, hosts=edited))


def test_the_plan_job_writes_nothing_and_passes_on_a_plan_for_each_cluster(workflow: Workflow) -> None:
    assert (workflow.plan.status, workflow.written_by_plan) == ("successful", set())
    plans = workflow.plan.artifacts["mongodb_plans"]
    assert plans.keys() == FLEET.keys()
    assert f"db: plan {plans['db']['id']}: {plans['db']['summary']}" in workflow.plan.output
    assert "create StatefulSet db-rs0" in plans["db"]["steps"]
    assert plans["idle"]["steps"] == []


def test_the_apply_job_deploys_only_what_is_still_as_planned(awx: Launcher, workflow: Workflow) -> None:
    assert awx.site.ready() == {"db-rs0-0"}
    assert workflow.apply.stats["failures"] == {"edited": 1}
    assert f"not {workflow.plan.artifacts['mongodb_plans']['edited']['id']}: the inventory" in workflow.apply.output
    assert [name for _kind, name in awx.site.versions() if name.startswith("edited")] == []


def test_steps_arrive_while_their_task_is_still_running(workflow: Workflow) -> None:
    events = workflow.apply.events
    step = next(event for event in events if "db: wait" in event.get("stdout", ""))
    results = [event for event in events if event["event"] == "runner_on_ok"]
    end = next(event for event in results if event["event_data"]["task"] == "Bring up the members of replsets")
    assert step["event"] == "verbose"
    assert end["received"] - step["received"] > 0.3


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "no plan for db"),
        pytest.param(
            {"mongodb_plans": {"idle": {"id": "0123456789"}, "db": {"id": " "}}}, "no plan for db", marks=long
        ),
        pytest.param({"mongodb_plans": ""}, "no plan for db", marks=long),
        pytest.param({"mongodb_plans": {"idle": {"id": "0123456789"}}}, "no plan for db", marks=long),
        pytest.param({"mongodb_plans": {"db": {"id": None}}}, "no plan for db", marks=long),
        ({"mongodb_plans": {name: {"id": "0123456789"} for name in FLEET}, "mongodb_plan_id": ""}, "would override"),
    ],
)
def test_the_apply_job_starts_no_cluster_unless_all_are_bound(awx: Launcher, variables: Json, message: str) -> None:
    job = awx.launch("apply", variables, hosts={"db": {}, "idle": FLEET["idle"]})
    assert job.status == "failed" and message in job.output
    assert "Deploy MongoDB clusters" not in job.output


def test_the_nightly_job_fails_on_drift_and_no_job_shows_a_secret(awx: Launcher, workflow: Workflow) -> None:
    hosts = {"db": {"mongodb_labels": {"team": "shop"}}, "idle": FLEET["idle"]}
    nightly = awx.launch("status", {"mongodb_fail_on": "drift"}, hosts=hosts)
    assert (nightly.status, nightly.stats["failures"]) == ("failed", {"db": 1})
    states = {host: status["state"] for host, status in nightly.artifacts["mongodb_status"].items()}
    assert states == {"db": "drifted", "idle": "paused"}
    # Events hold each task's whole result, and the artifacts.
    stored = json.dumps([job.events for job in (workflow.plan, workflow.apply, nightly)])
    hidden = awx.site.secret_values()
    assert PASSWORD in hidden
    assert [value for value in (*hidden, awx.credential["K8S_AUTH_API_KEY"]) if value in stored] == []


@pytest.mark.usefixtures("workflow")
def test_a_check_job_with_its_survey_unanswered_finds_nothing_to_do(awx: Launcher) -> None:
    job = awx.launch("deploy", check=True)
    assert job.status == "successful" and "db: nothing to change" in job.output


@long
@pytest.mark.usefixtures("workflow")
def test_an_approved_change_is_applied_and_its_plan_fits_no_other(awx: Launcher) -> None:
    def fleet(role: str) -> Json:
        return {"db": {"mongodb_users": [*awx.site.variables["users"], {"name": "report", "roles": [role]}]}}

    answers = {"mongodb_only": "users"}
    approved = awx.launch("plan", answers, hosts=fleet("read")).artifacts | answers
    assert "the plan is now" in awx.launch("apply", approved, hosts=fleet("root")).output
    assert awx.launch("apply", approved, hosts=fleet("read")).status == "successful"
    assert awx.site.secret("db-report-connection")["username"] == "report"
    assert awx.launch("status", {"mongodb_fail_on": "drift"}, hosts=fleet("read")).status == "successful"


@long
@pytest.mark.usefixtures("workflow")
@pytest.mark.parametrize(
    ("name", "answers", "words"),
    [
        ("status", {}, "db-rs0-0"),
        ("restart", {}, "would restart db-rs0-0"),
        ("switchover", {}, "db-rs0 has no second member that can become primary"),
        ("resync", {"mongodb_confirm": "db"}, "db-rs0-0 cannot be refilled"),
        ("backup", {}, "db has no backups"),
        ("backups", {}, "db has no backups"),
        ("restore", {"mongodb_confirm": "db"}, "db has no backups"),
        ("rotate", {"mongodb_rotate": ["passwords"]}, "would correct the password of user monitor"),
        ("recover", {"mongodb_confirm": "db", "mongodb_recover": "majority"}, "every replica set has a primary"),
        ("destroy", {"mongodb_confirm": "db", "mongodb_deletion_protection": "false"}, "would delete StatefulSet"),
    ],
)
def test_every_other_job_takes_its_survey(awx: Launcher, name: str, answers: Json, words: str) -> None:
    output = awx.launch(name, answers, check=True).output
    assert words in output
    assert "Unexpected" not in output and "would delete PersistentVolumeClaim" not in output


def test_each_template_has_a_wrapper_and_asks_only_what_its_playbook_reads() -> None:
    assert {path.stem for path in (PROJECT / "playbooks").iterdir()} == TEMPLATES.keys()
    for name, template in TEMPLATES.items():
        [play] = yaml.safe_load((PROJECT / f"playbooks/{name}.yml").read_text())
        assert play["ansible.builtin.import_playbook"] == f"operatorless.mongodb.{name}"
        read = set(re.findall(r"mongodb_\w+", (ROOT / f"playbooks/{name}.yml").read_text()))
        read |= {f"mongodb_{key}" for key in SPEC_VARIABLES}
        assert {question["variable"] for question in template.get("survey", [])} <= read


@pytest.fixture(scope="module")
def awx_collection(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """PyPI has it only as a part of `ansible`, whose other collections must stay out of the venv."""
    folder = tmp_path_factory.mktemp("awx")
    run(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "ansible==12.*", cwd=folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("ansible_collections/awx/")])
    return folder


@long
def test_the_real_modules_accept_the_setup(awx_collection: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with Controller() as api:
        api.add("organizations", name="Default")
        deploy, observe = (api.add("credentials", name=name) for name in ("MongoDB deploy", "observe"))
        monkeypatch.setenv("CONTROLLER_HOST", f"http://127.0.0.1:{api.server_port}")
        monkeypatch.setenv("CONTROLLER_OAUTH_TOKEN", "token")
        given = {
            "awx_project_url": "file:///project",
            "awx_image": "mongodb-ee",
            "awx_observe_credentials": ["observe"],
        }
        try:
            run("ansible-playbook", "configure.yml", "-e", json.dumps(given), cwd=PROJECT, collections=awx_collection)
        finally:
            api.shutdown()

    templates = {item["name"].removeprefix("MongoDB "): item for item in api.find("job_templates")}
    assert templates.keys() == TEMPLATES.keys()
    for name, template in templates.items():
        assert (PROJECT / template["playbook"]).stem == name and (PROJECT / template["playbook"]).is_file()
        assert api.linked(template, "credentials") == [observe if name == "status" else deploy]
        assert api.attached.get(template["related"]["survey_spec"], {}).get("spec") == TEMPLATES[name].get("survey")
        assert template["ask_limit_on_launch"] and not template["ask_variables_on_launch"]
    assert (templates["plan"]["job_type"], templates["apply"]["job_type"]) == ("check", "run")
    assert (PROJECT / api.find("inventory_sources")[0]["source_path"]).is_file()

    [schedule] = api.find("schedules", unified_job_template=templates["status"]["id"])
    assert schedule["extra_data"] == {"mongodb_fail_on": "drift"}
    [weekly] = api.find("schedules", unified_job_template=templates["drill"]["id"])
    assert "FREQ=WEEKLY" in weekly["rrule"]

    [approval] = api.find("workflow_approval_templates", timeout=86400)
    nodes = api.find("workflow_job_template_nodes")
    leads_to = {
        node["unified_job_template"]: [then["unified_job_template"] for then in api.linked(node, "success_nodes")]
        for node in nodes
    }
    plan, apply = templates["plan"]["id"], templates["apply"]["id"]
    assert leads_to == {plan: [approval["id"]], approval["id"]: [apply], apply: []}
    assert [node for node in nodes if api.linked(node, "failure_nodes") or api.linked(node, "always_nodes")] == []
