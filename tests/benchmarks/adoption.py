"""Taking three members over, beside a rollout of the same three."""

import os
import secrets

from arguments import count
from benchmarks.measuring import new_site, say, show, timed
from integration import lookalikes
from integration.adoption import adopt, discover
from integration.shop import load

ROUNDS = count(os.environ.get("BENCH_ROUNDS") or "3")
MEGABYTES = 1000


def adoption():
    say(f"a hand-written StatefulSet of three, with {MEGABYTES} MB")
    takes, rollouts, returns = [], [], []
    with new_site() as site:
        discover(site, lookalikes.hand_written(site.create_namespace(), "8Gi"))
        adopt(site)
        load(site, MEGABYTES)
        for _ in range(ROUNDS):
            returns.append(timed(lambda: adopt(site, "back")))
            takes.append(timed(lambda: adopt(site)))
            site.rs0["hook_script"] = {"script": f"echo {secrets.token_hex(4)}"}
            rollouts.append(timed(site.run))
    show("  a rollout", rollouts)
    show("  take", takes, beside=("a rollout", rollouts))
    show("  back", returns, beside=("a rollout", rollouts))
