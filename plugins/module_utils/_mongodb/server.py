"""Commands to one mongod or mongos."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pymongo
import pymongo.synchronous.auth  # Or every worker would import it anew, at its first login.
from pymongo import errors

from .._base import gate
from .._base.data import Json
from .._base.errors import Failure, Transient
from .._model.spec import EXTERNAL

_USER_NOT_FOUND, _AUTHENTICATION_FAILED, _LOCK_TIMEOUT, _TIME_EXPIRED = 11, 18, 24, 50
# Any other command counts as a write.
_READS = (
    *("buildInfo", "collStats", "count", "dbStats", "getCmdLineOpts", "getParameter", "hello", "listDatabases"),
    *("listIndexes", "ping", "replSetGetConfig", "replSetGetStatus", "serverStatus", "top"),
    *("connPoolStats", "hostInfo"),
)
# Codes that an election, a restart or a config still in flight can cause, from MongoDB's error_codes.yml.
_RETRYABLE = {
    6: "HostUnreachable",
    7: "HostNotFound",
    23: "AlreadyInitialized",
    46: "LockBusy",
    50: "MaxTimeMSExpired",
    64: "WriteConcernFailed",
    70: "ShardNotFound",
    74: "NodeNotFound",
    89: "NetworkTimeout",
    91: "ShutdownInProgress",
    93: "InvalidReplicaSetConfig",
    94: "NotYetInitialized",
    95: "NotSecondary",
    109: "ConfigurationInProgress",
    117: "ConflictingOperationInProgress",
    133: "FailedToSatisfyReadPreference",
    189: "PrimarySteppedDown",
    262: "ExceededTimeLimit",
    308: "CurrentConfigNotCommittedYet",
    338: "ReshardCollectionInProgress",
    11000: "DuplicateKey",
    51003: "UserAlreadyExists",
}


class CommandError(Failure):
    def __init__(self, message: str, code: int | None) -> None:
        super().__init__(message)
        self.code = code


class TransientCommandError(CommandError, Transient):
    pass


class Disconnected(Transient):
    pass


class LoginRefused(Failure):
    pass


@dataclass(frozen=True)
class Login:
    user: str
    source: str
    password: str = field(repr=False)
    secret: str


class Server:
    def __init__(self, pod: str, port: int, login: Login | None) -> None:
        self.pod, self._login = pod, login
        credentials: Json = {}
        if login and login.source == EXTERNAL:  # The tunnel presents the certificate.
            credentials = {"authMechanism": "MONGODB-X509"}
        elif login:
            credentials = {"username": login.user, "password": login.password, "authSource": login.source}
            credentials["authMechanism"] = "SCRAM-SHA-256"
        self._client: pymongo.MongoClient[Json] = pymongo.MongoClient(
            "127.0.0.1",
            port,
            directConnection=True,
            appname="operatorless.mongodb",
            serverMonitoringMode="poll",
            tz_aware=True,
            datetime_conversion="DATETIME_AUTO",
            retryReads=False,
            retryWrites=False,
            **credentials,
        )

    def run(self, command: Json, database: str = "admin", seconds: float = 5) -> Json:
        name = next(iter(command))
        return self.pass_on(command, database, seconds, only_reads=name in _READS or command == {"profile": -1})

    def pass_on(self, command: Json, database: str, seconds: float, only_reads: bool) -> Json:
        """Any command, also a user's: the caller says whether it writes."""
        if not only_reads:
            gate.before_write()
        with self._answering(name := next(iter(command)), seconds):
            reply: Json = self._client[database].command(command, codec_options=self._client.codec_options)
        if unmet := reply.get("writeConcernError"):
            cause = f"{unmet['errmsg']} (code {unmet['code']})"
            raise TransientCommandError(f"{name} on {self.pod} did not meet its write concern: {cause}", None)
        return reply

    def read_cursor(self, command: Json, database: str, seconds: float, most: int) -> list[Json]:
        """Only for a command that reads: a cursor hides an unmet write concern."""
        with self._answering(next(iter(command)), seconds):
            opened = self._client[database].cursor_command(command, codec_options=self._client.codec_options)
            with opened as cursor:
                return list(islice(cursor, most))

    def find(self, database: str, collection: str, query: Json | None = None, **options: Any) -> list[Json]:
        with self._answering("find", 15):
            return list(self._client[database][collection].find(query, **options))

    def collections(self, database: str) -> list[Json]:
        """Views and time series too."""
        with self._answering("listCollections", 60):
            return [dict(found) for found in self._client[database].list_collections()]

    def operations(self, query: Json, **options: bool) -> list[Json]:
        return self.report("$currentOp", {"allUsers": True, **options}, query)

    def report(self, stage: str, options: Json, query: Json) -> list[Json]:
        """From an aggregation stage that describes the server or the cluster."""
        with self._answering(stage, 20):
            return list(self._client.admin.aggregate([{stage: options}, {"$match": query}]))

    @contextmanager
    def _answering(self, name: str, seconds: float) -> Iterator[None]:
        try:
            with pymongo.timeout(seconds):
                yield
        except errors.OperationFailure as error:
            by_certificate = self._login and self._login.source == EXTERNAL and name in _READS
            if self._login and error.code in (_AUTHENTICATION_FAILED, *[_USER_NOT_FOUND] * bool(by_certificate)):
                raise LoginRefused(
                    f"{self.pod} does not accept the credentials in Secret {self._login.secret}. "
                    "If that Secret was replaced, restore the earlier one."
                ) from error
            if error.code in (_LOCK_TIMEOUT, _TIME_EXPIRED) and name not in _READS and self._is_locked():
                raise CommandError(
                    f"{self.pod} cannot run {name}, because somebody has locked it against writes with fsyncLock, as "
                    "a snapshot does. Wait for that to end, or run db.fsyncUnlock() on it. Then run again.",
                    None,
                ) from error
            message = f"{self.pod} refused {name}: {(error.details or {}).get('errmsg', error)}"
            raise (TransientCommandError if error.code in _RETRYABLE else CommandError)(message, error.code) from error
        except errors.NotPrimaryError as error:
            raise TransientCommandError(f"{self.pod} is not the primary, or is shutting down", None) from error
        except errors.PyMongoError as error:
            raise Disconnected(f"{self.pod} did not answer {name} ({type(error).__name__})") from error

    def _is_locked(self) -> bool:
        with suppress(errors.PyMongoError), pymongo.timeout(5):
            return bool(self._client.admin.command({"currentOp": 1, "$ownOps": True}).get("fsyncLock"))
        return False

    def close(self) -> None:
        # Closing tells the server of ended sessions, which must not wait for a server that is gone.
        with pymongo.timeout(0.2):
            self._client.close()
