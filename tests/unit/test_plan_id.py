"""A plan's ID covers all that would be written, and nothing else."""

import copy
import importlib
import random
from dataclasses import fields, is_dataclass, replace
from datetime import timedelta
from pathlib import Path

import pytest

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._model import plan as plans
from plugins.module_utils._model.kubernetes.secrets import encoded, secret
from plugins.module_utils._model.plan import plan_id, require_plan
from plugins.module_utils._model.reports import Observed
from plugins.module_utils._model.steps import Step, Wait, Write, changes
from unit.namespace import NOW, Namespace, answering, cluster, running, storage_class, texts

THIS, OTHER = "5d1e0c7b42", "a489ff5d11"
S3 = {"bucket": "saved", "endpoint_url": "https://one.invalid", "credentials_secret": "keys"}
KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}
BASE = {
    "replsets": [{"name": "rs0", "storage": {"size": "1Gi"}, "hook_script": {"script": "true"}}],
    "mongos": {"expose": {"host": "db.invalid"}},
    "users": [{"name": "app", "roles": ["read"], "password": "one"}, {"name": "generated"}],
    "roles": [{"name": "reporter", "roles": ["read"]}],
    "backup": {"storage": {"s3": S3}, "pitr": {"interval": 60}, "schedules": [{"name": "a", "schedule": "@daily"}]},
    "monitoring": True,
    "addons": [{"name": "ui", "user": "app", "revisions": [{"name": "a", "state": "active", "image": "ui:1"}]}],
}
# Pairs of edits whose plans read alike.
EDITS = {
    "endpoint": lambda word: {"backup": {"storage": {"s3": {"endpoint_url": f"https://{word}.invalid"}}}},
    "interval": lambda word: {"backup": {"pitr": {"interval": 100 + len(word)}}},
    "password": lambda word: {"users": [BASE["users"][0] | {"password": word}]},
    "admin": lambda word: {"users": [*BASE["users"], {"name": "admin", "password": word}]},
    "rights": lambda word: {"users": [BASE["users"][0] | {"roles": [f"readWrite@{word}"]}]},
    "duration": lambda word: {"tls": {"duration": f"{len(word)}d"}},
    "outside port": lambda word: {"mongos": {"expose": {"port": 2000 + len(word)}}},
    "variable": lambda word: {"member_defaults": {"env": {"A": word}}},
    "write concern": lambda word: {"default_write_concern": {"w": 1, "wtimeout": len(word)}},
}
# What a step may hold beside what it writes: its wording, its cost, what was seen, and what follows from the rest.
UNWRITTEN = {
    *("text", "restarts", "elections", "irreversible", "disturbs_backups", "disturbs_clients"),
    *("live", "before", "after", "awaits_majority", "uid", "wipe", "claim", "pod", "saved", "successors"),
    *("checksum", "fingerprint", "password_only", "enters_maintenance"),
}


@pytest.fixture(autouse=True)
def _quick_hash(monkeypatch):
    monkeypatch.setattr(plans, "_ITERATIONS", 1)


def namespace_with(keys=KEYS):
    return Namespace(storage_class(), secret(cluster(), "keys", keys))


def steps_for(namespace, variables, now=NOW):
    spec = as_recorded(namespace, cluster(**variables))
    reports = {
        one.name: answering(one, list(one.configs), f"{one.service}-0") if namespace.select("Pod") else {}
        for one in spec.present
    }
    return plan_cluster(spec, Observed(namespace, now, reports, {}, None)).steps


def identify(steps):
    return plan_id(steps, "mongodb/db", "key")


def deployed_base():
    namespace = running(**BASE | {"backup": None}).add(secret(cluster(), "keys", KEYS))
    return namespace.carry_out(steps_for(namespace, BASE))


def mutations(value):
    """The value with one leaf changed, for each leaf."""
    if is_dataclass(value):
        for one in fields(value):
            if one.compare and one.name != "new_pods":
                yield from (replace(value, **{one.name: other}) for other in mutations(getattr(value, one.name)))
    elif isinstance(value, dict):
        if value.get("kind") == "Secret":
            yield from (merged(value, {"data": encoded({key: "other"})}) for key in value["data"])
        for key in value.keys() - ({"data"} if value.get("kind") == "Secret" else set()) - {"kind"}:
            yield from (value | {key: other} for other in mutations(value[key]))
    elif isinstance(value, list | tuple) and not isinstance(value, Write):
        for index, item in enumerate(value):
            yield from (type(value)([*value[:index], other, *value[index + 1 :]]) for other in mutations(item))
    elif value is not None and not isinstance(value, Write):
        yield not value if isinstance(value, bool) else value + ("x" if isinstance(value, str) else 1)


def random_plan(seed):
    chance = random.Random(seed)
    edits = [EDITS[name](chance.choice(["ab", "abc"])) for name in chance.sample(sorted(EDITS), 3)]
    return changes(steps_for(deployed_base() if seed % 2 else namespace_with(), merged(BASE, *edits))), chance


@pytest.mark.parametrize("seed", range(6))
def test_changing_any_written_value_or_leaving_out_any_step_changes_the_id(seed):
    steps, chance = random_plan(seed)
    identifier, tried = identify(steps), 0
    for index, step in enumerate(steps):
        others = list(mutations(step))
        for instead in [[], *([other] for other in chance.sample(others, min(len(others), 8)))]:
            assert identify([*steps[:index], *instead, *steps[index + 1 :]]) != identifier, step.text
            tried += 1
    assert tried > 4 * len(steps) > 40


@pytest.mark.parametrize("seed", range(6))
def test_rewording_every_step_and_adding_waits_leaves_the_id(seed):
    steps, chance = random_plan(seed)
    reworded = [replace(step, text=str(chance.random())) for step in steps]
    assert identify([Wait("wait", ("db-rs0-0",)), *reworded]) == identify(steps)


@pytest.mark.parametrize("new", [True, False], ids=["new", "running"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_id_and_planning_again_later_does_not(edit, new):
    namespace = namespace_with() if new else deployed_base()
    approved, sneaked = (merged(BASE, EDITS[edit](word)) for word in ("ab", "abc"))
    again = steps_for(copy.deepcopy(namespace), approved, NOW + timedelta(minutes=7))
    assert identify(steps_for(namespace, approved)) == identify(again) != identify(steps_for(namespace, sneaked))


def test_a_member_that_lags_changes_the_order_of_a_rollout_and_not_its_id():
    namespace = running()
    spec = as_recorded(namespace, cluster(member_defaults={"env": {"A": "b"}}))
    well = answering(spec.home, list(spec.home.configs), "db-rs0-0")
    lagging = well | {"db-rs0-1": replace(well["db-rs0-1"], applied=well["db-rs0-0"].applied - 5)}
    plans = [plan_cluster(spec, Observed(namespace, NOW, {"rs0": one}, {}, None)).steps for one in (well, lagging)]
    assert texts(changes(plans[0])) != texts(changes(plans[1])) and identify(plans[0]) == identify(plans[1])


def test_other_storage_keys_change_the_id():
    other = namespace_with(KEYS | {"AWS_SECRET_ACCESS_KEY": "other"})
    assert identify(steps_for(namespace_with(), BASE)) != identify(steps_for(other, BASE))


def test_the_id_cannot_be_had_without_the_key_and_fits_no_other_cluster():
    steps = steps_for(namespace_with(), BASE)
    assert len({identify(steps), plan_id(steps, "mongodb/db"), plan_id(steps, "other/db", "key")}) == 3


def approve(typed, steps=None):
    require_plan(cluster(plan_id=typed).limits.plan_id, THIS, steps or steps_for(namespace_with(), BASE))


@pytest.mark.parametrize(
    "typed", [f"{OTHER}, {THIS}", [OTHER, THIS], [1234567890, THIS], THIS.upper(), f"'{THIS}'\n", f"plan {THIS}:"]
)
def test_any_of_several_ids_is_accepted_as_people_paste_it(typed):
    approve(typed)


def test_a_plan_with_no_change_needs_no_id():
    approve(OTHER, [Wait("wait", ())])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (OTHER, f"the plan is now {THIS}, not {OTHER}"),
        *((typed, "is no plan ID") for typed in (THIS[:-1], f"{THIS}0", 0o123456701, ",", False, 0)),
        *((typed, "the list holds no plan ID") for typed in ([], [" "])),
    ],
)
def test_anything_else_approves_nothing(typed, message):
    with pytest.raises(InputError, match=f"^mongodb_plan_id: .*{message}"):
        approve(typed)


def test_no_kind_of_step_leaves_a_field_out_of_the_id_unnoticed():
    def kinds(base):
        return [base, *(kind for one in base.__subclasses__() for kind in kinds(one))]

    root = Path(__file__).parents[2]
    for path in (root / "plugins/module_utils").rglob("*.py"):
        importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    assert {one.name for kind in kinds(Step) for one in fields(kind) if not one.compare} == UNWRITTEN
