"""The campaign's parts, and the cases that a seed deals to each."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from faults import breakage, clusters
from faults import operations as work


@dataclass(frozen=True)
class Part:
    cases: int
    cluster: Callable
    operations: tuple
    faults: tuple
    alone: bool = False  # Its faults would break every other case that runs at the same time.
    one_way: bool = False  # Each case needs a new cluster.
    needs: str = ""  # The variable that names an optional program.

    def deal(self, seed):
        """For each case, its operation and its fault. No card comes again before all the others have come."""
        chance, decks, dealt = random.Random(seed), {}, Counter()

        def draw(cards):
            deck = decks.setdefault(cards, [])
            deck += [] if deck else chance.sample(cards, len(cards))
            return deck.pop()

        for _case in range(self.cases):
            dealt[operation := draw(self.operations)] += 1
            # Every operation is killed first, and in both directions, so that no kind of step is spared by chance.
            first = breakage.killed_playbook in self.faults and dealt[operation] <= work.ways(operation)
            yield operation, breakage.killed_playbook if first else draw(self.faults)


_CHANGES = (work.rollout, work.scaling, work.growth)
_EVERYDAY = (work.deploy, *_CHANGES, work.rollout, work.scaling, work.backup, work.restore, *work.ROTATIONS)
_OF_SHARDS = (*[work.shards] * 4, work.rollout, work.growth, *work.ROTATIONS)
_LONG = (*_CHANGES, work.move, work.keyfile)
_OF_NODES = (breakage.node_lost, breakage.node_cut_off)
_WITH_AGENTS = (work.backup, work.restore, work.rollout, work.passwords)
_USUAL = breakage.OF_RUNS_AND_MEMBERS
PARTS = {
    "everyday": Part(72, clusters.replica_set, _EVERYDAY, breakage.OF_ALL_KINDS),
    "sharded": Part(30, clusters.sharded, _OF_SHARDS, breakage.OF_ALL_KINDS),
    "another-playbook": Part(40, clusters.replica_set, _LONG, breakage.ANOTHER_PLAYBOOK),
    "pbm": Part(24, clusters.with_pbm, _WITH_AGENTS, _USUAL, needs="LAB_PBM_DIR"),
    "recover": Part(22, clusters.replica_set, (work.lost_majority, work.lost_secrets), breakage.OF_RUNS),
    "destroy": Part(18, clusters.sharded, (work.destroy, work.pause, work.resume), breakage.OF_RUNS),
    "upgrade": Part(14, clusters.older_release, (work.upgrade,), breakage.OF_ALL_KINDS, one_way=True),
    "x509": Part(10, clusters.replica_set, (work.member_auth,), _USUAL),
    "adoption": Part(15, clusters.somebody_elses, (work.take, work.hand_back, work.finish), _USUAL, one_way=True),
    "joining": Part(15, clusters.on_machines, (work.join, work.move_votes, work.retire), _USUAL, one_way=True),
    "moves": Part(17, clusters.replica_set, (work.move,), _USUAL),
    "nodes": Part(15, clusters.replica_set, _LONG, _OF_NODES, alone=True),
    "api-server": Part(12, clusters.replica_set, _EVERYDAY, (breakage.api_server_restarted,), alone=True),
}
