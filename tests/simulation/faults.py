"""The faults. Each strikes a run, the way to the API server, or a member, and all but a kill end by themselves."""

from dataclasses import dataclass, field

from simulation.rules import OLDEST_LOOK


@dataclass
class Weather:
    """What becomes of requests and replies. Each share holds until its time."""

    story: object
    spells: dict = field(default_factory=dict)

    def _strikes(self, kind):
        share, until = self.spells.get(kind, (0, 0))
        return self.story.world.now < until and self.story.chance.random() < share

    def refusal(self):
        """The status with which a request is turned away unread, if it is."""
        return self._strikes("refused") and self.story.chance.choice([429, 500, 503])

    def way_there(self):
        return self._strikes("late") and self.story.chance.uniform(0, 3)

    def delay(self):
        """A reply that is late says what was true when it was sent."""
        return self.story.chance.uniform(1, 20) if self._strikes("late") else self.story.chance.uniform(0.01, 0.1)

    def loses_reply(self):
        return self._strikes("lost")


def kill(story, run):
    run.process.dead = True


def freeze(story, run):
    """As by Ctrl-Z, or a host that swaps. Its lock expires."""
    run.process.frozen_until = story.world.now + story.chance.uniform(5, 120)


def suspend(story, run):
    """As a laptop whose lid is shut."""
    if run.process.frozen_until <= story.world.now:
        freeze(story, run)
        run.process.slept += run.process.frozen_until - story.world.now


def second_run(story, run):
    story.begin(story.chance.choice(story.operations))


def overtake(story, run):
    """The run stops for so long that another takes its lock."""
    story.chance.choice([freeze, suspend])(story, run)
    second_run(story, run)


def _spell(kind, shares):
    def fault(story, run):
        story.weather.spells[kind] = (story.chance.choice(shares), story.world.now + story.chance.uniform(2, 60))

    fault.__name__ = f"{kind}_replies"
    return fault


def _victim(story, unnoticed):
    """For that many seconds, a run may be forgiven for not knowing of it."""
    boxes = [box for box in story.world.kubelet.sandboxes.values() if box.server]
    leading = [box for box in boxes if box.server.leads]
    box = story.chance.choice((leading if story.chance.random() < 0.4 else None) or boxes or [None])
    story.note(f"the victim is {box and box.name}")
    if box and box.disk and box.disk.config:
        story.world.rules.excuse(box.disk.config["_id"], unnoticed)
    return box


def crash(story, run):
    if box := _victim(story, OLDEST_LOOK):
        story.world.kubelet.crash(box, until=story.world.now + story.chance.choice([1, 20, 80]))


def eviction(story, run):
    if box := _victim(story, OLDEST_LOOK):
        story.world.api.terminate("pods", box.name)


def _ailment(name, unnoticed, holder):
    def fault(story, run):
        if box := _victim(story, unnoticed):
            (sufferers := holder(story.world)).add(box.name)
            story.scheduler.after(story.chance.uniform(5, 120), lambda: sufferers.discard(box.name))

    fault.__name__ = name
    return fault


def blind_spell(story, run):
    """A member fails while the run is not looking."""
    story.chance.choice([freeze, suspend])(story, run)
    crash(story, run)


FAULTS = [
    *[kill] * 3,
    *[overtake, blind_spell, crash] * 2,
    *(freeze, suspend, second_run, eviction),
    *(_spell("lost", [0.1, 0.5]), _spell("late", [0.05, 0.3]), _spell("refused", [0.2, 1])),
    # Members take that much longer to miss one of them, and a rollout tolerates as much lag.
    _ailment("cut_off", OLDEST_LOOK + 12, lambda world: world.network.cut_off),
    _ailment("lag", OLDEST_LOOK + 12, lambda world: world.network.lagging),
    _ailment("unreachable", 0, lambda world: world.unreachable),
]
