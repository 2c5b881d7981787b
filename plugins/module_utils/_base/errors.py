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


class Transient(Failure):
    """The step may well succeed once the cluster has been observed again."""
