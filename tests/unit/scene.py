"""A running cluster in memory, for `status` to judge."""

from dataclasses import asdict, replace

from plugins.module_utils._manifests.secrets import secret_value
from plugins.module_utils._plan.cluster import Observed
from plugins.module_utils._plan.health import judge
from plugins.module_utils._plan.reports import Report, leader
from plugins.module_utils._plan.shards import Sharding
from plugins.module_utils._plan.users import Accounts, wanted_accounts
from plugins.module_utils._plan.view import State
from unit.namespace import NOW, answering, cluster, plan, running, scram

PODS = ["db-rs0-0", "db-rs0-1", "db-rs0-2"]


class Scene:
    """A cluster that is as its inventory says, until a test spoils it."""

    def __init__(self, **variables):
        self.namespace, self.spec = running(**variables), cluster(**variables)
        for pod in self.namespace.select("Pod"):  # As a LimitRange would.
            pod["spec"]["containers"][0]["resources"] = {"limits": {"memory": "1Gi"}}
        self.reports = {
            unit.name: answering(unit, list(unit.seats), f"{unit.service}-0")
            if unit.is_replset
            else dict.fromkeys(unit.groups[0].pods, Report(State.ROUTER))
            for unit in self.spec.units
        }
        self.namespace.carry_out(plan(self.namespace, self.spec, self.reports).steps)
        self.accounts = {unit.name: self._accounts(unit) for unit in self.spec.replsets}

    def _accounts(self, unit):
        def stored(user):
            password = secret_value(self.namespace.get("Secret", user.secret), "password")
            return {"roles": user.roles, "credentials": scram(password)}

        users, roles = ([item for item in found if not item.absent] for found in wanted_accounts(self.spec, unit))
        return Accounts({user.key: stored(user) for user in users}, {role.key: asdict(role) for role in roles})

    def report(self, pod, **fields):
        self.reports["rs0"][pod] = replace(self.reports["rs0"][pod], **fields)

    def stop(self):
        self.namespace.patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
        for pod in PODS:
            del self.namespace.items["Pod", pod], self.reports["rs0"][pod]

    def judged(self, spec=None, now=NOW, blind=False):
        """As in a run, only a primary tells of the accounts and the shards."""
        accounts = {name: found for name, found in self.accounts.items() if leader(self.reports[name])}
        sharding = Sharding({"rs0": False}) if "cfg" in accounts else None
        observed = Observed(self.namespace, now, self.reports, accounts, sharding, blind=blind)
        return judge(spec or self.spec, observed, {"rs0": 7200})
