"""A sharded cluster moves to another namespace, as docs/migrations/moving.md says."""

import pytest

from integration.harness import lab_only, long, replset
from integration.sites import Sites

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]


def layout(**options):
    shards = [replset(**options), replset(name="rs1", **options)]
    return {"replsets": shards, "config_server": {"storage": {"size": "1Gi"}, **options}, "mongos": {"size": 1}}


@pytest.fixture
def both(tmp_path):
    both = Sites(tmp_path, timeout=300, users=[{"name": "shop", "roles": ["readWrite@app"]}])
    yield both
    both.remove()


def test_a_sharded_cluster_moves_to_another_namespace(both):
    old = both.add("old", **layout())
    both.run()
    old.mongo("mongos", {"shardCollection": "app.writes", "key": {"_id": "hashed"}})
    with old.writer(user="shop") as first:
        new = both.add("new", **layout(votes=0))
        both.variables["sites"] = ["old", "new"]
        both.run()
        new.variables |= layout()
        both.run()
        old.variables |= layout(votes=0)
        both.run()
        assert all(":" not in new.primary(name) for name in ("cfg", "rs0", "rs1"))
    with new.writer(user="shop") as second:
        both.variables["sites"] = [{"host": "old", "state": "absent"}, "new"]
        both.run()
        old.variables["deletion_protection"] = False
        both.run("--limit=old", playbook="destroy", confirm="db", destroy_volumes="true")
        del both.sites["old"], both.variables["sites"]
        old.remove()
        both.run()
    assert len(new.documents("mongos", "app", "writes")) == first["acknowledged"] + second["acknowledged"] + 2
    assert all(old.namespace not in shard["host"] for shard in new.documents("mongos", "config", "shards"))
    assert both.run().changed == 0 and both.status()[1]["new"]["state"] == "ok"
    both.run(playbook="rotate", rotate="passwords")
    assert new.login("shop") == ["readWrite@app"]
