"""The clusters, and what their owners do. An operation edits the inventory, and names a playbook with its answers."""

from simulation.kubelet import BROKEN_HOOK


def _replset(name="rs0", size=3, **more):
    return {"name": name, "size": size, "storage": {"size": "4Gi", "class": "standard"}, **more}


def _cluster(*replsets, **more):
    shared = {"name": "db", "namespace": "shop", "image": "mongo:8.0", "timeout": 90, "users": [{"name": "app"}]}
    return shared | {"tls": {"mode": "disabled"}, "replsets": list(replsets), **more}


_CONFIG_SERVER = {key: value for key, value in _replset(size=1).items() if key != "name"}
_SHARDED = {"config_server": _CONFIG_SERVER, "mongos": {"size": 1}}
CLUSTERS = {
    "three": _cluster(_replset()),
    "five": _cluster(_replset(size=5)),
    "one": _cluster(_replset(size=1)),
    "arbiter": _cluster(_replset(size=2, arbiter={}), allow_unsafe=True),
    "hidden": _cluster(_replset(size=2, hidden={"size": 1, "votes": 1})),
    "favoured": _cluster(_replset(overrides={0: {"priority": 3}})),
    "sharded": _cluster(_replset(), _replset("rs1", 1), **_SHARDED),
    "sharded, with an arbiter": _cluster(
        _replset(size=1), _replset("rs1", 2, arbiter={}), allow_unsafe=True, **_SHARDED
    ),
}


def deploy(inventory, chance):
    return {}


def check(inventory, chance):
    return rollout(inventory, chance) | {"check": True}


def rollout(inventory, chance):
    for replset in inventory["replsets"]:
        replset["hook_script"] = {"script": f"echo {chance.randrange(10**6)}"}
    return {}


def bad_rollout(inventory, chance):
    """Its owner takes it back."""
    return {"replsets": [one | {"hook_script": {"script": BROKEN_HOOK}} for one in inventory["replsets"]]}


def scaling(inventory, chance):
    first = inventory["replsets"][0]
    sizes = (2, 4) if first.keys() & {"arbiter", "hidden"} else (1, 3, 5)
    first["size"] = chance.choice([size for size in sizes if size != first["size"]])
    return {}


def priorities(inventory, chance):
    inventory["replsets"][0]["overrides"] = {0: {"priority": chance.choice([1, 3])}}
    return {}


def growth(inventory, chance):
    storage = inventory["replsets"][0]["storage"]
    storage["size"] = f"{int(storage['size'].removesuffix('Gi')) + 1}Gi"
    return {}


def move(inventory, chance):
    first = inventory["replsets"][0]
    first["storage"]["class"] = "fast" if first["storage"]["class"] == "standard" else "standard"
    return {"confirm": "db"}


def users(inventory, chance):
    inventory["users"][-1]["state"] = "absent"
    inventory["users"].append({"name": f"app{len(inventory['users'])}", "roles": ["read@app"]})
    return {}


def shards(inventory, chance):
    replsets = inventory["replsets"]
    if "mongos" in inventory and replsets[-1].get("state") == "absent":
        replsets.append(_replset(f"rs{len(replsets)}", 1))
    elif "mongos" in inventory:
        replsets[-1]["state"] = "absent"
    return {}


def pause(inventory, chance):
    return {"paused": True}


def destroy(inventory, chance):
    """The volumes stay, so the next deploy must find the data."""
    return {"playbook": "destroy", "confirm": "db", "deletion_protection": False}


def restart(inventory, chance):
    return {"playbook": "restart"}


def switchover(inventory, chance):
    return {"playbook": "switchover"}


def resync(inventory, chance):
    return {"playbook": "resync", "confirm": "db", "members": chance.choice(["", "db-rs0-0", "db-rs0-1"])}


def keyfile(inventory, chance):
    return {"playbook": "rotate", "rotate": "keyfile"}


def passwords(inventory, chance):
    return {"playbook": "rotate", "rotate": "passwords"}


OPERATIONS = [
    *(deploy, check, rollout, rollout, bad_rollout, scaling, scaling, priorities, growth, move, users, shards),
    *(pause, destroy, restart, switchover, resync, keyfile, passwords),
]
