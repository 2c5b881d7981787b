"""The failures that a user is meant to read."""

from __future__ import annotations


class Failure(Exception):
    """Its message names the cause and, where there is one, the way out."""


class InputError(Failure):
    """A variable or option is wrong."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}")


class Refusal(Failure):
    """The request is well formed, but carrying it out would break a safety rule."""


class WindowClosed(Failure):
    """Ends a deploy's module early, and with success. As a Failure, it lets the balancer be put back on the way."""


class Transient(Failure):
    """The step may well succeed once the cluster has been observed again."""


class Stale(Transient):
    """Nothing was written, because what the step rests on was seen too long ago."""


class LookAgain(Exception):
    """Not an error: so much has happened that the rest should be planned afresh."""


class StartOver(LookAgain):
    """A failed try has been cleared away. That is no progress, so the deadline stands."""


class LockTaken(Exception):
    """Not an error: the module begins again under its lock, since another run may have changed what it saw."""


def root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(error)
