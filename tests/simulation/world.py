"""The models together, and the passing of time in them."""

from simulation import controllers
from simulation.api_server import ApiServer
from simulation.kubelet import Kubelet
from simulation.replication import Network
from simulation.rules import Rules


class World:
    """All that outlasts a run. It holds no thread, so that it can be copied."""

    def __init__(self):
        self.api, self.network = ApiServer(), Network()
        self.kubelet, self.rules = Kubelet(self.api, self.network), Rules(self)
        self.unreachable = set()  # Pods that a run cannot reach, though the other members can.

    @property
    def now(self):
        return self.api.now

    def tick(self, chance):
        controllers.reconcile(self.api, chance)
        self.kubelet.tick(self.now, chance)
        self.network.tick(self.now, chance)
        self.rules.after_tick()
