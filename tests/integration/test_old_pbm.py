"""A PBM that backs up, but is too old to restore, as a cluster from the Percona operator may have."""

import os
from pathlib import Path

import pytest

from integration.harness import long, replset, with_pbm
from integration.shop import assert_stocked, restore, stock, take, with_backups

OLD = "lab.invalid/old-pbm:8.0"
IS_THERE = Path(os.environ.get("LAB_IMAGES_DIR", ""), "old-pbm").is_dir()
pytestmark = [with_pbm, long, pytest.mark.skipif(not IS_THERE, reason="needs the image old-pbm in LAB_IMAGES_DIR")]
ADVICE = "a restore needs PBM 2.14 or newer. Set mongodb_backup.image to such a release, and deploy."


def test_nothing_is_dropped_and_the_advice_brings_its_backup_back(fresh):
    fresh.variables |= {"replsets": [replset(size=1)], "allow_unsafe": True}
    backup = with_backups(fresh, "pbm").variables["backup"]
    new, backup["image"] = backup["image"], OLD
    fresh.run()
    stock(fresh)
    asked = {"playbook": "restore", "confirm": "db", "restore_from": take(fresh)}
    assert ADVICE in fresh.refused("--check", **asked)
    assert ADVICE in fresh.refused(**asked)
    assert ADVICE in fresh.fails(**asked, restore_namespaces="shop")
    assert ADVICE in fresh.status()[1]["db"]["problems"][0]
    assert ADVICE in fresh.fails(playbook="drill")

    backup["image"] = new
    fresh.run()
    backup["image"] = OLD  # For the Jobs alone, since it is not deployed.
    assert ADVICE in fresh.fails(**asked)
    assert_stocked(fresh)

    backup["image"] = new
    fresh.mongo("rs0", {"dropDatabase": 1}, "shop")
    restore(fresh, restore_from=asked["restore_from"])
    assert_stocked(fresh)
