"""A running cluster in memory, for `status` to judge."""

from dataclasses import asdict, replace

from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._features.accounts.plan.users import wanted_accounts
from plugins.module_utils._features.status.plan.health import judge
from plugins.module_utils._model.kubernetes.secrets import secret_value
from plugins.module_utils._model.reports import Accounts, Observed, Report, Sharding, State, current_primary
from unit.namespace import NOW, answering, cluster, plan, running, scram

PODS = ["db-rs0-0", "db-rs0-1", "db-rs0-2"]


class Scene:
    """A cluster that is as its inventory says, until a test spoils it."""

    def __init__(self, **variables):
        self.namespace, self.spec = running(**variables), cluster(**variables)
        for pod in self.namespace.select("Pod"):  # As a LimitRange would.
            pod["spec"]["containers"][0]["resources"] = {"limits": {"memory": "1Gi"}}
        self.reports = {
            component.name: answering(component, list(component.configs), f"{component.service}-0")
            if component.is_replset
            else dict.fromkeys(component.groups[0].pods, Report(State.ROUTER))
            for component in self.spec.components
        }
        self.namespace.carry_out(plan(self.namespace, self.spec, self.reports).steps)
        self.accounts = {component.name: self._accounts(component) for component in self.spec.replsets}

    def _accounts(self, component):
        def stored(user):
            password = secret_value(self.namespace.get("Secret", user.secret), "password")
            return {"roles": user.roles, "credentials": scram(password)}

        users, roles = ([item for item in found if not item.absent] for found in wanted_accounts(self.spec, component))
        return Accounts({user.key: stored(user) for user in users}, {role.key: asdict(role) for role in roles})

    def report(self, pod, **fields):
        self.reports["rs0"][pod] = replace(self.reports["rs0"][pod], **fields)

    def stop(self):
        self.namespace.patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
        for pod in PODS:
            del self.namespace.items["Pod", pod], self.reports["rs0"][pod]

    def judged(self, spec=None, now=NOW, cannot_read_secrets=False):
        """As in a run, only a primary that answers tells of the accounts and the shards."""
        heads = {name: self.reports[name].get(current_primary(self.reports[name])) for name in self.accounts}
        accounts = {name: self.accounts[name] for name, head in heads.items() if head and not head.hearsay}
        sharding = Sharding({"rs0": False}) if "cfg" in accounts else None
        observed = Observed(
            self.namespace, now, self.reports, accounts, sharding, cannot_read_secrets=cannot_read_secrets
        )
        return judge(spec or self.spec, observed, {"rs0": 7200}, plan_cluster)
