"""Simulated time, and processes whose threads take turns in it. Nothing here depends on the machine."""

import heapq
import itertools
from dataclasses import dataclass, field
from functools import partial

from greenlet import getcurrent, greenlet

EPOCH = 1_900_000_000


class Killed(BaseException):
    """Unwinds a dead process's threads. Whatever they try on the way out raises it again."""


@dataclass(eq=False)
class Process:
    """One ansible-playbook."""

    number: int
    skew: float = 0  # Of its host's wall clock.
    dead: bool = False
    frozen_until: float = 0
    slept: float = 0  # While its host was suspended, which the monotonic clock does not count.
    output: list = field(default_factory=list)


class Scheduler:
    def __init__(self, now=0.0):
        self.now, self._due, self._order, self._hub = now, [], itertools.count(), getcurrent()
        self._threads = []

    @property
    def process(self):
        process = getcurrent().process
        if process.dead:
            raise Killed
        return process

    def after(self, seconds, action):
        heapq.heappush(self._due, (self.now + seconds, next(self._order), action))

    def run_until(self, condition):
        while not condition():
            self.now, _order, action = heapq.heappop(self._due)
            action()

    def run_for(self, seconds):
        end = self.now + seconds
        self.run_until(lambda: self.now >= end)

    def spawn(self, process, work):
        def body():
            try:
                work()
            except Killed:
                return

        thread = greenlet(body, self._hub)
        thread.process = process
        self._threads.append(thread)
        self.after(0, lambda: self._wake(thread))
        return thread

    def sleep(self, seconds):
        thread, process = getcurrent(), self.process
        self.after(seconds, lambda: self._wake(thread))
        self._hub.switch()
        if process.dead:
            raise Killed

    def travel(self, seconds):
        """For a request that is on its way, which no freeze of its sender holds up."""
        thread = getcurrent()
        self.after(seconds, thread.switch)
        self._hub.switch()

    def wait(self, waiters):
        """Until `notify` is given the same list."""
        process = self.process
        waiters.append(getcurrent())
        self._hub.switch()
        if process.dead:
            raise Killed

    def notify(self, waiters):
        while waiters:
            self.after(0, partial(self._wake, waiters.pop(0)))

    def drain(self):
        """Once every process is dead."""
        for thread in self._threads:
            if thread:
                thread.throw(Killed)

    def _wake(self, thread):
        if (left := thread.process.frozen_until - self.now) > 0 and not thread.process.dead:
            self.after(left + 1e-6, lambda: self._wake(thread))
        else:
            thread.switch()
