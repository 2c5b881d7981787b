"""The work that is broken. Each edits the site's inventory, and returns the options of the run that does it."""

import secrets

from integration.harness import Site, eventually, replset

WRITER = {"name": "writer", "roles": ["readWrite@app"], "password": "a given one, which no rotation replaces"}
QUICK = {"reshardingMinimumOperationDurationMillis": 1000}
SMALL = {"storage": {"size": "400Mi"}}


def replica_set(folder):
    backup = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    backup["schedules"] = [{"name": "yearly", "schedule": "@yearly"}]
    return Site(folder, replsets=[replset(**SMALL)], users=[WRITER], backup=backup, timeout=60)


def sharded(folder):
    config_server = {"size": 1, "configuration": {"setParameter": QUICK}, **SMALL}
    shards = [replset(**SMALL)]
    return Site(folder, replsets=shards, config_server=config_server, mongos={"size": 1}, users=[WRITER], timeout=60)


def deploy(site, ledger):
    """A first one, in a namespace that is new."""
    ledger.stop()
    ledger.acknowledged.clear()
    site.remove()
    site.namespace = site.variables["namespace"] = f"test-{secrets.token_hex(4)}"
    site.rs0 = replset(**SMALL)
    return {}


def rollout(site, ledger):
    site.rs0["hook_script"] = {"script": f"echo {secrets.token_hex(4)}"}
    return {}


def scaling(site, ledger):
    site.rs0["size"] = 5 if site.rs0["size"] == 3 else 3
    return {}


def growth(site, ledger):
    site.rs0["storage"] = {"size": f"{int(site.rs0['storage']['size'].removesuffix('Mi')) + 100}Mi"}
    return {}


def shards(site, ledger):
    """Adds one, or gives it the writer's data and removes it."""
    first, *others = site.variables["replsets"]
    if others and "state" not in others[0]:
        with site.server("mongos") as router:
            router.run({"moveCollection": "app.writes", "toShard": others[0]["name"]}, seconds=120)
        site.variables["replsets"] = [first, others[0] | {"state": "absent"}]
    else:
        site.variables["replsets"] = [first, replset(name=f"s{secrets.token_hex(2)}", size=1, **SMALL)]
    return {}


def rotation(what):
    def operation(site, ledger):
        return {"playbook": "rotate", "rotate": what}

    operation.__name__ = what
    return operation


def backup(site, ledger):
    return {"playbook": "backup"}


def restore(site, ledger):
    """Of a backup that holds every acknowledged write. Clients must be stopped for it."""
    ledger.stop()
    site.play(tasks=[{"operatorless.mongodb.backup": {}}])
    site.mongo("rs0", {"dropDatabase": 1}, "app")
    return {"playbook": "restore", "restore_from": "latest", "confirm": "db"}


def unsafe_rollout(site):
    """What the checker must catch: new volumes for all, with no wait for any member to refill."""
    site.kubectl("delete", "statefulset,pod,pvc", "--selector=app.kubernetes.io/replset=rs0", "--grace-period=1")
    site.kubectl("delete", "configmap", "db-mongodb-record")
    eventually(lambda: not [name for name in site.all("pvc") if "rs0" in name])


def ways(operation):
    """Some go up in one case and down in the next."""
    return 2 if operation in (scaling, shards) else 1


# About as many as a real run prints beyond its plan.
UNPLANNED_STEPS = {backup: 1, restore: 6}
_ROTATIONS = [rotation(what) for what in ("passwords", "keyfile", "certificates", "ca")]
OPERATIONS = {
    replica_set: [deploy, rollout, rollout, scaling, scaling, growth, backup, restore, *_ROTATIONS],
    sharded: [shards, shards, shards, shards, rollout, growth, *_ROTATIONS],
}
