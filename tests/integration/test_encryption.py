"""The refills that turn encryption on and off. No server that encrypts can be run here, so nothing is encrypted."""

import re

import pytest

from integration.harness import IMAGE, OLD_IMAGE, lab_only, long
from integration.stand_in import encrypted, with_stand_in

pytestmark = [lab_only, long, pytest.mark.timeout(2400)]


def test_on_and_off_beside_a_writer_and_through_kills(fresh):
    site = fresh.confined()
    site.variables["image"] = OLD_IMAGE
    site.run()
    site.keep("before")
    # A server that runs would say that it is the Community's, so the image changes too.
    with_stand_in(site).variables["image"] = IMAGE
    assert "To go ahead, set it to 'db'" in site.refused()
    with site.writer():
        site.kill_at("delete the volume of", confirm="db")
        site.expire_lock()
        site.quietly(confirm="db")
        assert encrypted(site) == [True] * 3 and site.run().changed == 0
        del site.variables["encryption"]
        plan_id = re.search(r"plan (\w+):", site.run("--check", confirm="db").output)[1]
        site.kill_at("delete the volume of", confirm="db", plan_id=plan_id)
        site.expire_lock()
        site.finish(site.start(confirm="db"), seconds=900)
    assert encrypted(site) == [False] * 3 and site.run().changed == 0
    assert site.documents("rs0", "app", "kept") == [{"_id": "before"}]
    assert "encryption-key" not in str(site.all("pod")) and "db-mongodb-encryption-key" in site.all("secret")
