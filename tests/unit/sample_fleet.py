"""Made-up statuses, for the tests of the table and the page. docs/fleet.png shows `fleet()`."""

from dataclasses import asdict

from plugins.module_utils._features.status.plan.health import unknown
from plugins.module_utils._model.history import Entry


def member(name, state="secondary", kind="mongod", **more):
    ordinal, silent = int(name.rpartition("-")[2]), state == "silent"
    measured = not silent and kind != "arbiter"
    return {
        "name": name,
        "kind": kind,
        "site": None,
        "state": state,
        "ready": state in ("primary", "secondary", "arbiter"),
        "votes": int(kind in ("mongod", "arbiter")),
        "priority": int(kind == "mongod"),
        "lag": 0 if measured else None,
        "delay": 0,
        "version": None if silent else "8.0.23",
        "capacity": "1Gi" if kind == "arbiter" else "100Gi",
        "outdated": False,
        "restarts": 14 if silent else 0,
        "problem": "CrashLoopBackOff" if silent else None,
        "disk_used": 41 if measured else None,
        "node": f"node-{ordinal + 1}",
        "zone": f"eu-west-1{'abc'[ordinal % 3]}",
    } | more


def members(service, *states):
    return [member(f"{service}-{n}", state) for n, state in enumerate(states or ("primary", "secondary", "secondary"))]


def status(name, replsets, routers=0, **more):
    described = {
        key: {
            "id": key,
            "primary": next((item["name"] for item in found if item["state"] == "primary"), None),
            "healthy": all(item["ready"] for item in found),
            "members": found,
            "oplog_window": 3 * 86400,
        }
        for key, found in replsets.items()
    }
    return (
        unknown(name, "shop", "ok", "")
        | {"healthy": True, "drifted": False, "sharded": bool(routers), "replsets": described, "backups": False}
        | {"routers": [{"name": f"{name}-mongos-{n}", "ready": True, "restarts": 0} for n in range(routers)]}
        | {"context": "prod-eu-west-1", "certificate_days": 212, "feature_compatibility_version": "8.0"}
        | more
    )


def run(playbook, started, outcome="succeeded", **more):
    entry = Entry(1, started, started, outcome, playbook, "ada", "ops-1", account="deployer", changes=5, restarts=3)
    return asdict(entry) | more


def sharded(name, shards, **more):
    return status(name, {key: members(f"{name}-{key}") for key in ("cfg", *shards)}, routers=2, **more)


def fleet():
    events = {key: members(f"events-{key}") for key in ("cfg", "rs0", "rs1", "rs2")}
    events["rs0"].append(member("events-rs0-hidden-0", kind="hidden"))
    events["rs1"] = members("events-rs1", "secondary", "primary", "silent")
    orders = members("orders-rs0", "primary", "secondary", "secondary", "secondary")
    orders += [member("orders-rs0-arbiter-0", "arbiter", "arbiter"), member("orders-rs0-nv-0", kind="nonvoting")]
    backups = {"backups": True, "last_backup": "2029-12-31T02:00:41Z"}
    backups["history"] = [run("deploy", "2029-12-28T09:12:40Z", plan="5d1e0c7b42")]
    failed = [
        run("deploy", "2029-12-31T23:20:02Z", "failed", error="Pod events-rs1-2 does not start."),
        *backups["history"],
    ]
    waiting = {"deferred": ["restart billing-rs0-2: its image changed"], "deferred_until": "2030-01-05T23:00:00+01:00"}
    return [
        status("accounts", {"rs0": members("accounts-rs0")}, **backups),
        status("events", events, 3, state="unhealthy", healthy=False, problems=["events-rs1-2: CrashLoopBackOff"])
        | backups
        | {"history": failed},
        status("orders", {"rs0": orders}, state="drifted", drifted=True, **backups)
        | {"drift": ["create PodDisruptionBudget orders-rs0"], "addons": [{"name": "orders-ui-v2", "available": True}]}
        | {"warnings": ["The certificate expires within 30 days."], "certificate_days": 12},
        status("billing", {"rs0": members("billing-rs0")}, state="deferred", **backups, **waiting),
        status("staging", {}, state="paused", certificate_days=None, feature_compatibility_version=None)
        | {"context": "kind-staging"},
    ]
