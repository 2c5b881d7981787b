"""Percona's own sample files, deployed with as little overridden as the lab allows."""

import os

import pytest

from integration.harness import ON_LAB, Site, long
from unit.percona_files import sample

pytestmark = long
# Three nodes that share two cores, and can pull no image.
SMALL = {
    "storage": {"size": "1Gi"},
    "anti_affinity": "none",
    "image_pull_policy": "IfNotPresent",
    "resources": {"requests": {"cpu": "10m"}, "limits": {"cpu": None}},
}
WITH_PBM = ON_LAB and bool(os.environ.get("LAB_PBM_DIR"))


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, name="host", replsets=None, percona_ignore="encryption", member_defaults=SMALL)
    yield made
    made.remove()


def deploy(site, file, name, **variables):
    site.variables |= {"percona_cr": str(sample(file)), **variables}
    first = site.run()
    assert first.changed and first.output.count("spec.secrets.users") == 1
    assert site.run().changed == 0
    site.name = name  # The file's, which the host's did not replace.


def hook(word):
    return {"hook_script": {"script": f"echo 'hook: {word}'"}}


def test_the_arbiter_file(site):
    deploy(
        site,
        "arbiter.yaml",
        "arbiter",
        replsets=[{"name": "rs0", "size": 2, "arbiter": hook("arbiter")}],
        allow_unsafe=True,
    )
    configs = {pod: (member["arbiterOnly"], member["priority"]) for pod, member in site.members().items()}
    assert configs == {"arbiter-rs0-0": (False, 2), "arbiter-rs0-1": (False, 2), "arbiter-rs0-arbiter-0": (True, 0)}
    assert site.lines("arbiter-rs0-arbiter-0", "hook:") == ["hook: arbiter"]
    assert site.kubectl("exec", "arbiter-rs0-0", "--", "id", "-u") == "1001\n"


def test_the_file_with_hidden_and_nonvoting_members(site):
    rs0 = {"name": "rs0", "size": 2, "hidden": {"size": 1, **hook("hidden")}, "nonvoting": hook("nv")}
    deploy(site, "hidden-nonvoting.yaml", "some-name", replsets=[rs0], backup=False)
    configs = {pod.removeprefix("some-name-rs0-"): (m["hidden"], m["votes"]) for pod, m in site.members().items()}
    assert configs == {"0": (False, 1), "1": (False, 1), "hidden-0": (True, 1), "nv-0": (False, 0)}
    for kind in ("hidden", "nv"):
        assert site.lines(f"some-name-rs0-{kind}-0", "hook:") == [f"hook: {kind}"]


def test_the_sharded_file_with_its_hooks(site):
    # The lab has neither the file's RuntimeClass nor its sidecars' image.
    defaults = SMALL | {"size": 1, "runtime_class_name": None, "sidecars": []}
    backup = WITH_PBM and {"image": "lab.invalid/pbm:2", "storage": {"volume": {"size": "1Gi", "class": "shared"}}}
    deploy(site, "sharded-backup-hooks.yaml", "some-name", member_defaults=defaults, backup=backup)
    assert sorted(shard["_id"] for shard in site.mongo("mongos", {"listShards": 1})["shards"]) == ["rs0", "rs1", "rs2"]
    for word in ("RS0", "RS1", "RS2", "CFG", "Mongos"):
        assert site.lines(f"some-name-{word.lower()}-0", word) == [f"{word} Hookscript started"]
    if WITH_PBM:
        assert "Backup Hookscript started" in site.kubectl("logs", "some-name-rs0-0", "-c", "backup-agent")
