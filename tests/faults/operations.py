"""The work that is broken. Each edits the site's inventory, and returns the options of the run that does it.

Under `then`, it may give those of a run that follows once that one has succeeded, and under `between` what happens
to the site before it.
"""

import secrets

from faults.clusters import SMALL
from integration import stranding
from integration.adoption import adopt
from integration.harness import IMAGE, eventually, replset


def renamed(site, prefix):
    site.namespace = site.variables["namespace"] = prefix + secrets.token_hex(4)


def deploy(site, ledger):
    """A first one, in a namespace that is new."""
    ledger.stop()
    ledger.acknowledged.clear()
    site.remove()
    renamed(site, site.namespace.rpartition("-")[0] + "-")
    site.rs0 = replset(**SMALL)
    return {}


def rollout(site, ledger):
    site.rs0["hook_script"] = {"script": f"echo {secrets.token_hex(4)}"}
    return {}


def scaling(site, ledger):
    site.rs0["size"] = 5 if site.rs0["size"] == 3 else 3
    return {}


def growth(site, ledger):
    site.rs0["storage"] = site.rs0["storage"] | {"size": f"{int(site.rs0['storage']['size'][:-2]) + 100}Mi"}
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


def move(site, ledger):
    """A move refuses the claims that a lower size has left, and advises deleting them."""
    left = [f"mongod-data-db-rs0-{ordinal}" for ordinal in range(site.rs0["size"], 5)]
    if left:
        site.kubectl("delete", "pvc", *left, "--ignore-not-found")
    site.rs0["storage"] = site.rs0["storage"] | {"class": _OTHER_CLASS[site.rs0["storage"].get("class", "standard")]}
    return {"confirm": "db"}


def upgrade(site, ledger):
    site.variables |= {"image": IMAGE, "feature_compatibility_version": "8.0"}
    return {}


def member_auth(site, ledger):
    site.variables["tls"] = {} if site.variables.get("tls") else {"member_auth": "x509"}
    return {}


def pause(site, ledger):
    return {"paused": "true", "then": {}}


def resume(site, ledger):
    site.run(paused="true")
    return {}


def destroy(site, ledger):
    """The volumes stay, and the next deploy must find the data."""
    return {"playbook": "destroy", "confirm": "db", "deletion_protection": "false", "then": {}}


def lost_majority(site, ledger):
    """Two of three volumes are gone. The third has every write, since a recovery promises no more than that."""
    ledger.stop()
    site.keep(secrets.token_hex(4), w=3)
    site.kubectl("delete", "pvc", "mongod-data-db-rs0-0", "mongod-data-db-rs0-1", "--wait=false")
    stranding.leave_one_of_three(site)  # On new volumes, the two would refill themselves.
    options = {"playbook": "recover", "recover": "majority", "members": "db-rs0-2", "confirm": "db"}
    return options | {"between": stranding.release, "then": {}}


def lost_secrets(site, ledger):
    site.kubectl("delete", "secret", "db-mongodb-keyfile", "db-admin-connection")
    return {"playbook": "recover", "recover": "credentials", "confirm": "db", "then": {}}


def take(site, ledger):
    return {"playbook": "adopt", "confirm": "db"}


def hand_back(site, ledger):
    adopt(site)
    return take(site, ledger) | {"adopt_step": "back", "then": take(site, ledger)}


def finish(site, ledger):
    adopt(site)
    return take(site, ledger) | {"adopt_step": "finish"}


def join(site, ledger):
    return {}


def move_votes(site, ledger):
    site.run()
    del site.rs0["votes"]
    site.rs0["external"] = [{"host": host, "votes": 0} for host in site.variables["join"]["seeds"]]
    return {}


def retire(site, ledger):
    move_votes(site, ledger)
    site.run()
    site.rs0["external"] = [{"host": host, "state": "absent"} for host in site.variables["join"]["seeds"]]
    return {}


def unsafe_rollout(site):
    """What the checker must catch: new volumes for all, with no wait for any member to refill."""
    site.kubectl("delete", "statefulset,pod,pvc", "--selector=app.kubernetes.io/replset=rs0", "--grace-period=1")
    site.kubectl("delete", "configmap", "db-mongodb-record")
    eventually(lambda: not [name for name in site.all("pvc") if "rs0" in name])


def ways(operation):
    """Some go up in one case and down in the next."""
    return 2 if operation in (scaling, shards, member_auth) else 1


# About as many as a real run prints beyond its plan. That of a paused cluster cannot see its users and shards.
UNPLANNED_STEPS = {restore: 6, resume: -8}
ROTATIONS = passwords, keyfile, certificates, ca = tuple(map(rotation, ("passwords", "keyfile", "certificates", "ca")))
_OTHER_CLASS = {"standard": "offline", "offline": "standard"}
