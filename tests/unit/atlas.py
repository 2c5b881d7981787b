"""Atlas specs, and a way to run the module's operation against the stand-in."""

import threading
from contextlib import contextmanager

from atlas_stand_in import server
from plugins.module_utils._atlas.spec import parse_deployment
from plugins.module_utils._base.task import Task, attempt
from plugins.modules.atlas_deployment import operate

KEYS = {"public_key": server.PUBLIC_KEY, "private_key": server.PRIVATE_KEY}
ACCOUNT = {"client_id": server.CLIENT_ID, "client_secret": server.CLIENT_SECRET}
AUTOSCALING = {
    "compute": {"enabled": True, "scale_down_enabled": True, "min_instance_size": "M10", "max_instance_size": "M40"},
    "disk_gb": {"enabled": True},
}


def spec(**options):
    return parse_deployment({"name": "orders", "project": "Shop", **options})


def simple(size="M10", region="EU_WEST_1", **fields):
    return {"provider_settings": {"provider_name": "AWS", "region_name": region, "instance_size_name": size}, **fields}


def region(size="M10", name="EU_WEST_1", nodes=3, disk=None, **fields):
    hardware = {"instance_size": size, "node_count": nodes, "disk_size_gb": disk}
    return {"provider_name": "AWS", "region_name": name, "electable_specs": hardware, **fields}


def layout(*regions, shards=1, **fields):
    return {"replication_specs": [{"num_shards": shards, "region_configs": list(regions)}], **fields}


class Atlas(server.StandIn):
    def run(self, check=False, login=KEYS, **options):
        """`writes` are then those of this run alone."""
        self.log.clear()
        self.said = []
        options = {"name": "orders", "project": "Shop", "timeout": 20, **login, **options, "base_url": self.url}
        task = Task(options, check, True, self.said.append)
        return attempt(operate, task) | {"warnings": task.warnings}

    def apply(self, **options):
        """Runs in check mode, for real, and again. Returns the steps, which the first two must agree on."""
        plan = self.run(check=True, **options)
        assert (plan.get("msg"), self.writes) == (None, [])
        self.result = self.run(**options)
        assert self.result.get("msg") is None
        sent = self.writes
        again = self.run(**options)
        assert (again.get("msg"), again["changed"], self.writes) == (None, False, [])
        self.sent = [request.body for request in sent]
        assert [step.partition(":")[0] for step in plan["steps"]] == [
            step.partition(":")[0] for step in self.result["steps"]
        ]
        return self.result["steps"]

    def refusal(self, **options):
        result = self.run(**options)
        assert (result.get("failed"), result["changed"], self.writes) == (True, False, [])
        return result["msg"]

    @property
    def orders(self):
        return self.api.clusters["orders"]


@contextmanager
def serving():
    with Atlas() as atlas:
        threading.Thread(target=atlas.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield atlas
        finally:
            atlas.shutdown()
    assert atlas.violations == []
