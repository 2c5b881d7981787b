"""The clusters that are broken. Each is a context that sets up a site, and gives the ledger of its writes."""

from contextlib import contextmanager

from faults.checker import Ledger
from integration import lookalikes
from integration.adoption import discover
from integration.harness import OLD_IMAGE, replset
from integration.machines import Machines, addresses, advertised, joining

WRITER = {"name": "writer", "roles": ["readWrite@app"], "password": "a given one, which no rotation replaces"}
QUICK = {"reshardingMinimumOperationDurationMillis": 1000}
_THRIFTY = {"diagnosticDataCollectionEnabled": False}  # It takes a tenth of the campaign's CPU.
SMALL = {"storage": {"size": "400Mi"}}
DUMPS = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
DUMPS["schedules"] = [{"name": "yearly", "schedule": "@yearly"}]


def _deployed(site, **variables):
    site.variables |= {"replsets": [replset(**SMALL)], "users": [WRITER], "timeout": 60, **variables}
    site.variables["member_defaults"] = {"configuration": {"setParameter": _THRIFTY}}
    site.run()
    return Ledger(site)


@contextmanager
def replica_set(site):
    yield _deployed(site, backup=DUMPS)


@contextmanager
def sharded(site):
    config_server = {"size": 1, "configuration": {"setParameter": QUICK}, **SMALL}
    yield _deployed(site, config_server=config_server, mongos={"size": 1})


@contextmanager
def with_pbm(site):
    backup = {"image": "lab.invalid/pbm:2", "storage": {"volume": {"size": "1Gi", "class": "shared"}}}
    yield _deployed(site, backup=backup, replsets=[replset(storage={"size": "2000Mi"})], timeout=120)


@contextmanager
def older_release(site):
    yield _deployed(site, image=OLD_IMAGE)


@contextmanager
def somebody_elses(site):
    theirs = lookalikes.hand_written(site.create_namespace())
    discover(site, theirs)
    yield Ledger(site, theirs.secret)


@contextmanager
def on_machines(site):
    with Machines(site.folder) as machines:
        hosts = machines.replset("Shop", 3)
        joining(site, machines, hosts)
        site.variables["tls"] = {"mode": "disabled"}
        site.rs0 = replset(set_name="Shop", votes=0, expose=advertised(machines, "db-rs0", 3))
        site.rs0["host_aliases"] = machines.host_aliases
        yield Ledger(site, machines.client([*hosts, *addresses("db-rs0", site.rs0)], replicaSet="Shop"))
