"""The shards and balancer modules."""

from __future__ import annotations

import time

from .._data import counted
from .._errors import Failure, Transient
from .._mongo import inspect, sharding
from .._mongo.server import Server
from .._plan.objects import Objects
from .._plan.record import read_record
from .._plan.shards import AddShard, RemoveShard, SetBalancer, Sharding, plan_pause, plan_resume, plan_shards
from .._plan.steps import Step
from .._spec.model import Part
from .._task import Task
from .cluster_run import ClusterRun, cluster_run


def shards(task: Task) -> None:
    with cluster_run(task) as run:
        if run.cluster.sharded:
            run.converge(
                lambda objects: plan_shards(run.cluster, read_record(objects, run.cluster), _sharding(run, objects)),
                lambda step: _perform(run, step),
            )


def balancer(task: Task) -> None:
    with cluster_run(task) as run:

        def plan(objects: Objects) -> list[Step]:
            record = read_record(objects, run.cluster)
            if task.options["state"] == "restored":
                return plan_resume(record)
            try:
                run.servers.router(objects)
                return plan_pause(record, _sharding(run, objects))
            except Transient as error:
                # The rollout may be what mends the routers.
                task.warnings.append(f"The balancer is left running, because {error}")
                return []

        if run.cluster.sharded:
            run.converge(plan, lambda step: _perform(run, step))


def _sharding(run: ClusterRun, objects: Objects) -> Sharding:
    return inspect.sharding(run.servers.primary(objects, run.cluster.home))


def _perform(run: ClusterRun, step: Step) -> None:
    match step:
        case AddShard():
            sharding.add_shard(run.servers.router(run.look()), step.unit)
        case SetBalancer():
            sharding.set_balancer(run.servers.router(run.look()), step.on)
        case RemoveShard():
            _drain(run, run.servers.router(run.look()), step.unit.name)
        case _:
            run.write(step)


def _drain(run: ClusterRun, router: Server, shard: str) -> None:
    seen: set[str] = set()
    deadline = 0.0
    while (status := sharding.drain(router, shard))["state"] != "completed":
        run.require_lock()
        chunks, databases = status.get("remaining", {}).get("chunks"), status.get("dbsToMove", [])
        collections = status.get("collectionsToMove", [])
        left = (
            f"{counted(chunks or 0, 'chunk')}, {counted(len(collections), 'unsharded collection')} and "
            f"{counted(len(databases), 'database')}"
        )
        if chunks is None:  # The reply that starts the draining counts nothing.
            time.sleep(0.2)
        elif left not in seen:
            seen.add(left)
            run.say(f"shard {shard} still holds {left}")
            deadline = time.monotonic() + run.timeout
        if chunks is not None and collections:
            target = _emptiest(run, router)
            run.say(f"move collection {collections[0]} to shard {target}")
            sharding.move_collection(router, collections[0], target, run.timeout)
        elif chunks == 0 and databases:
            target = _emptiest(run, router)
            run.say(f"move database {databases[0]} to shard {target}")
            sharding.move_primary(router, databases[0], target, run.timeout)
        elif seen and time.monotonic() > deadline:
            jumbo = status.get("remaining", {}).get("jumboChunks", 0)
            raise Failure(
                f"Shard {shard} made no progress for {run.timeout} s, with {left} left ({jumbo} jumbo). It goes on "
                "draining. Look for jumbo chunks, zones that only it serves and the balancer's window; then run again."
            )
        else:
            time.sleep(1)


def _emptiest(run: ClusterRun, router: Server) -> str:
    sizes = {unit.name: 0 for unit in run.cluster.units_of(Part.REPLSETS)}
    for database in router.run({"listDatabases": 1}, seconds=60)["databases"]:
        for shard in sizes.keys() & database["shards"].keys():
            sizes[shard] += database["shards"][shard]
    return min(sizes, key=sizes.__getitem__)
