"""Follows a page of the manual block by block, in a folder of its own and with the installed package."""

import os
import re
import signal
import subprocess
import textwrap
from contextlib import suppress

import yaml

from integration.harness import IMAGE, Outcome
from integration.package import ROOT
from plugins.module_utils._base.data import merged

PLAYBOOK = "ansible-playbook -i inventory.yml operatorless.mongodb."
DEPLOY = f"{PLAYBOOK}deploy"
FIRST_INVENTORY = re.search(r"<<'EOF'\n(.*?)^EOF", (ROOT / "README.md").read_text(), re.S | re.M)[1]
# A reader's terminal keeps their functions, and the variables that a later block uses.
KEEPING_STATE = "source ./.state\n{}\n{{ declare -f; echo BACKUP=$BACKUP; declare -p PWD ${{!MONGODB_@}}; }} >.state"


class Reader:
    def __init__(self, site, collections):
        self.site, self.folder, site.name = site, site.folder, "orders"
        self.env = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(collections), "ANSIBLE_NOCOLOR": "1"}
        # What the reader has in place of the manual's examples: patterns in the text, and options beside its own.
        self.swaps = {
            r"(-n|namespace:?| in) shop\b": rf"\1 {site.namespace}",
            r"docker\.io/library/mongo:[\d.]+": IMAGE,
        }
        self.beside, self.variables, self.variables_file = {}, {}, "host_vars/orders.yml"
        self.playbook = "deploy"  # What applies a block of variables.
        self.typed, self.output, self._blocks, self._groups = "", "", [], []
        self.write("group_vars/all.yml", yaml.safe_dump({"mongodb_image": IMAGE}))
        self.write("inventory.yml", self.own(FIRST_INVENTORY))
        self.write(".state", "")

    def own(self, text):
        for pattern, replacement in self.swaps.items():
            text = re.sub(pattern, replacement, text)
        return text

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def set(self, **variables):
        self.variables |= variables
        beside = {name: options for name, options in self.beside.items() if name in variables}
        self.variables = merged(self.variables, beside)
        self.write(self.variables_file, yaml.safe_dump(self.variables))

    def shell(self, script):
        """Into a file, since a command that it leaves in the background would hold a pipe open."""
        with (self.folder / ".output").open("w+") as output:
            command = ["bash", "-e", "-o", "pipefail", "-c", KEEPING_STATE.format(script)]
            options = {"stdout": output, "stderr": output, "text": True, "start_new_session": True}
            process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=subprocess.PIPE, **options)
            self._groups.append(process.pid)
            process.communicate(self.typed, timeout=1500)
            output.seek(0)
            self.output = output.read()
        print(f"$ {script}\n{self.output}")
        assert process.returncode == 0
        return Outcome(0, self.output)

    def deploy(self, **variables):
        self.set(**variables)
        return self.shell(PLAYBOOK + self.playbook)

    def open(self, page, skip=()):
        """`skip` has a piece of each block that is not to be followed."""
        found = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", (ROOT / "docs" / page).read_text())
        assert all(any(piece in text for _kind, text in found) for piece in skip)
        kept = [(kind, text) for kind, text in found if kind and not any(piece in text for piece in skip)]
        self._blocks = [(kind, textwrap.dedent(text)) for kind, text in kept]
        return self

    def follow(self, until=None):
        """To the end, or up to the block that has this text."""
        while self._blocks and not (until and until in self._blocks[0][1]):
            kind, text = self._blocks.pop(0)
            {"sh": self.shell, "yaml": self._use, "text": self._expect}[kind](self.own(text))
        assert bool(self._blocks) == bool(until)
        return self

    def assert_settled(self):
        self.shell(f"{PLAYBOOK}status -e mongodb_fail_on=drift,unhealthy")

    def close(self):
        for group in self._groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

    def _use(self, text):
        content, command = yaml.safe_load(text), PLAYBOOK + self.playbook
        if isinstance(content, list):
            self.write("site.yml", text)
            command = "ansible-playbook -i inventory.yml site.yml"
        elif "kind" in content:
            self.site.kubectl("apply", "-f", "-", stdin=text)
        elif content.keys() & {"mongodb", "mongodb_atlas"}:
            self.write("inventory.yml", text)
        else:
            self.set(**content)
        kind, following = self._blocks[0] if self._blocks else ("", "")
        if kind != "sh" or not re.search(r"mongodb\.(deploy|discover|atlas)|site\.yml", following):
            self.shell(command)

    def _expect(self, text):
        for line in text.splitlines():
            assert re.search(".*".join(map(re.escape, line.split("…"))), self.output), line
