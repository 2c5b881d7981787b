"""Keeps members of rs0 from starting again, by a quota on pods or by a hook."""

import secrets

from integration.harness import eventually

SECONDARY, DOWN = 2, 8
HOLDING_HOOK = {"script": "while [[ -e /data/db/held ]]; do sleep 1; done"}


def hold(site, pods):
    """With HOLDING_HOOK, their servers do not start again."""
    for pod in pods:
        site.kubectl("exec", pod, "--", "touch", "/data/db/held")


def forbid_pods(site):
    site.create("ResourceQuota", "stranded", spec={"hard": {"pods": "1"}})
    eventually(lambda: site.get("resourcequota", "stranded")["status"].get("used"))


def strand(site, *pods):
    forbid_pods(site)
    site.delete_pods(*pods, "--grace-period=1")


def leave_one_of_three(site):
    strand(site, "db-rs0-0", "db-rs0-1")
    await_alone(site)


def await_alone(site):
    """Until db-rs0-2 has noticed that the other two are gone."""

    def states():
        return [member["state"] for member in site.mongo("db-rs0-2", {"replSetGetStatus": 1})["members"]]

    eventually(lambda: sorted(states()) == [SECONDARY, DOWN, DOWN])


def release(site):
    """A change to the StatefulSet ends its controller's back-off."""
    site.kubectl("delete", "resourcequota", "stranded")
    site.kubectl("annotate", "statefulset", "db-rs0", f"retry={secrets.token_hex(4)}", "--overwrite")
