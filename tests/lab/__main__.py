"""The `lab` command."""

import argparse
import json
import signal
import sys

from lab import host, launchers, network, orders, paths
from lab.shell import LabError, say


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab", description="A real Kubernetes cluster, without Docker.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("up", help="install what is missing and start the cluster")
    actions.add_parser("down", help="remove the cluster and its data; keep the downloads")
    actions.add_parser("env", help="print the export lines for a shell")
    actions.add_parser("minio", help="start an S3 server in the lab, and print how to reach it")
    actions.add_parser("cert-manager", help="run cert-manager in the lab until interrupted")
    actions.add_parser("restart-api", help="kill the API server and start it again")
    node = actions.add_parser("node", help="power a node off or on; cut it off from the others, or join it again")
    node.add_argument("change", choices=("stop", "start", "cut", "heal"))
    node.add_argument("name", choices=network.NODES)
    second = actions.add_parser("second", help="power a second Kubernetes cluster on or off")
    second.add_argument("change", choices=("start", "stop"))
    second.set_defaults(name=network.SECOND.folder)
    execute = actions.add_parser("exec", help="run a command where pod addresses and cluster DNS work")
    execute.add_argument("command", nargs="+", metavar="-- CMD")
    # argparse would drop a second `--`, which commands such as `kubectl exec` need.
    words = sys.argv[1:]
    verbatim = words[2:] if words[:2] == ["exec", "--"] else []
    arguments = parser.parse_args(words)
    try:
        if arguments.action in ("node", "second"):
            orders.give(arguments.change, arguments.name)
        else:
            _perform(arguments.action, verbatim or getattr(arguments, "command", []))
    except (LabError, OSError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _perform(action: str, command: list[str]) -> None:
    # The imports are late because these modules need Linux, and `exec` should start quickly.
    if action == "env":
        print(launchers.exports())
    elif action == "exec":
        from lab import inside

        inside.execute(command)
    elif action == "minio":
        from lab import minio

        print(json.dumps(minio.start(), indent=2))
    elif action == "cert-manager":
        from lab import cert_manager

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with cert_manager.running():
            say("cert-manager is ready. Ctrl-C removes it, with all its objects.")
            signal.pause()
    elif action == "restart-api":
        orders.give("restart", "kube-apiserver")
    elif action == "up":
        host.check()
        from lab import lifecycle

        lifecycle.up()
    elif paths.STATE.exists():
        from lab import lifecycle

        lifecycle.down()


if __name__ == "__main__":
    main()
