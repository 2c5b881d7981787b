"""What one seed does: a cluster, a few playbooks with their faults, and then the one deploy that must mend it all."""

import copy
import pickle
import random
import re
from dataclasses import dataclass, field
from functools import cache

from simulation import wiring
from simulation.advice import ADVICE
from simulation.faults import FAULTS, Weather
from simulation.operations import CLUSTERS, OPERATIONS, deploy
from simulation.playbooks import Failed, Play
from simulation.rules import NEIGHBOUR, OLDEST_LOOK, Violation, require
from simulation.scheduler import Process, Scheduler
from simulation.world import World

_LONGEST_RUN, _LONGEST_FAULT = 3600, 121


@dataclass(eq=False)
class Run:
    process: Process
    check: bool
    stops_cluster: bool
    is_confirmed: bool
    faults: list = field(default_factory=list)  # Each with the weight of the replies that it lets pass.
    writes: int = 0
    succeeded: bool | None = None

    @property
    def has_ended(self):
        return self.process.dead or self.succeeded is not None

    @property
    def said(self):
        return "\n".join(self.process.output)


class Story:
    operations = OPERATIONS

    def __init__(self, seed, world, inventory):
        self.chance, self.entropy, self.world = random.Random(seed), random.Random(f"secrets {seed}"), world
        self.inventory, self.scheduler, self.weather = copy.deepcopy(inventory), Scheduler(world.now), Weather(self)
        self.runs, self.lines, self.happened, self._last_fault = [], [], [], -_LONGEST_FAULT
        self._plans_first = random.Random(f"approval {seed}").random() < 0.5
        wiring.stage.story = self
        self.scheduler.after(1, self._tick)

    def note(self, line):
        self.lines.append(f"{self.scheduler.now:7.1f} {line}")

    def _tick(self):
        self.world.api.now = self.scheduler.now
        self.world.tick(self.chance)
        self.scheduler.after(1, self._tick)

    def current_run(self):
        self.world.api.now = self.scheduler.now
        self.world.rules.run = self.runs[self.scheduler.process.number]
        return self.world.rules.run

    def send(self):
        """Lets a request travel, and returns the run that has sent it."""
        if seconds := self.weather.way_there():
            self.scheduler.travel(seconds)
        return self.current_run()

    def before_api_write(self, request, live, item):
        if request.plural not in ("leases", "events") and request.name != "db-mongodb-history":
            self.note(f"    run {self.scheduler.process.number}: {request}")
        self.world.rules.before_api_write(request, live, item)

    def before_command(self, text):
        self.note(f"    run {self.scheduler.process.number}: {text}")
        self.world.rules.before_locked_write(text)

    def await_reply(self, run, seconds, weight):
        """Whether it comes. Faults strike here, when a request has been carried out and its sender does not know."""
        for entry in list(run.faults):
            entry[0] -= weight
            if entry[0] <= 0:
                run.faults.remove(entry)
                self._strike(entry[1], run)
        delay, lost = self.weather.delay(), self.weather.loses_reply()
        self.scheduler.sleep(min(delay, seconds))
        return delay < seconds and not lost

    def _strike(self, fault, run):
        self.note(f"FAULT {fault.__name__}, at run {run.process.number}")
        self.happened.append(fault.__name__)
        self._last_fault = self.scheduler.now
        fault(self, run)

    def begin(self, operation, **answers):
        answers = operation(self.inventory, self.chance) | answers
        playbook, check = answers.pop("playbook", "deploy"), answers.pop("check", False)
        process = Process(len(self.runs), skew=self.chance.choice([0, 0, -40, 90]))
        run = Run(process, check, playbook == "destroy" or "paused" in answers, "confirm" in answers)
        self.runs.append(run)
        self.note(f"RUN {process.number}: {operation.__name__} {self.inventory['replsets']} {answers}")
        self.happened.append(operation.__name__)

        def say(line):
            process.output.append(line)
            if not process.dead:
                self.note(f"  run {process.number} says: {line}")

        play = Play(run, copy.deepcopy(self.inventory | answers), say, lambda: self.scheduler.sleep(0.3))

        def work():
            try:
                play.run(playbook)
                run.succeeded = True
            except Failed:
                run.succeeded = False
            self.note(f"END of run {process.number}: {'succeeded' if run.succeeded else 'failed'}")
            self.world.rules.after_run(run)
            process.dead = True

        self.scheduler.spawn(process, work)
        self.scheduler.after(_LONGEST_RUN, lambda: require(run.has_ended, "every wait has a deadline"))
        return run

    def await_runs(self):
        self.scheduler.run_until(lambda: self.runs[-1].has_ended and all(run.has_ended for run in self.runs))

    def tell(self):
        chance, world = self.chance, self.world
        world.kubelet.dns_seconds, world.network.copy_seconds = chance.choice([0, 0, 5, 30]), chance.choice([2, 5, 20])
        world.api.grows_offline = chance.random() < 0.3
        for _act in range(chance.choice([1, 1, 2, 2, 3])):
            run = self.begin(chance.choice(self.operations) if self.runs or world.network.servers else deploy)
            moment = chance.uniform(0, chance.choice([150, 400, 1000]))
            for _fault in range(chance.choice([0, 1, 1, 2, 3, 4])):
                run.faults.append([moment + chance.expovariate(1 / 60), chance.choice(FAULTS)])
            self.await_runs()
            self.scheduler.run_for(chance.choice([0, 5, 40]))
        self.scheduler.run_for(self._last_fault + _LONGEST_FAULT - self.scheduler.now)
        self.finish()

    def deploy(self):
        """A plan may be outdated at once, as by a member that lags for a moment, but planning again must help."""
        for _plan in range(6):
            run = self.begin(deploy, confirm="db", **(self._approval() if self._plans_first else {}))
            self.await_runs()
            if "mongodb_plan_id" not in run.said or not self._plans_first:
                return run
            self.happened.append("planning_again")
        raise Violation("advice works: a new plan is carried out")

    def _approval(self):
        """Empty where there is nothing to do, or the plan is refused."""
        planning = self.begin(deploy, confirm="db", check=True)
        self.await_runs()
        plan = re.search(r"plan (\w+):", planning.said)
        return {"plan_id": plan[1]} if plan else {}

    def finish(self):
        for _piece_of_advice in range(5):
            last = self.deploy()
            if not (follow := next((ADVICE[words] for words in ADVICE if words in last.said), None)):
                break
            follow(self, last.said)
        require(last.succeeded, "one more run finishes the job")
        require(f"process {last.process.number} " not in str(self.world.api.all("leases")), "a run releases its lock")
        self.world.rules.require_deployed(self.inventory)
        ended, repeat = self.scheduler.now, self.begin(deploy)
        self.await_runs()
        if repeat.writes and max(self.world.network.unrest.values(), default=0) > ended - OLDEST_LOOK:
            repeat = self.begin(deploy)  # An election that no run had asked for is a change.
            self.await_runs()
        require(repeat.succeeded and not repeat.writes, "no change, no write")

    def close(self):
        """Lets the threads that are left unwind."""
        for run in self.runs:
            run.process.dead = True
        self.scheduler.drain()


def _empty_world():
    """With a neighbour whose names begin as ours do."""
    world = World()
    labels = {"app.kubernetes.io/managed-by": "operatorless.mongodb", "app.kubernetes.io/instance": NEIGHBOUR}
    for plural, kind in (("configmaps", "ConfigMap"), ("secrets", "Secret"), ("services", "Service")):
        world.api.put(plural, {"kind": kind, "metadata": {"name": f"{NEIGHBOUR}-rs0", "labels": labels}, "data": {}})
    return world


@cache
def _deployed_world(name):
    story = Story(name, _empty_world(), CLUSTERS[name])
    story.finish()
    story.scheduler.run_for(60)
    story.close()
    story.world.rules.run = None
    return pickle.dumps(story.world)


def story_of(seed):
    chance = random.Random(f"cluster {seed}")
    name = chance.choice(["three", "three", *CLUSTERS])
    world = _empty_world() if chance.random() < 0.1 else pickle.loads(_deployed_world(name))
    return Story(seed, world, CLUSTERS[name])
