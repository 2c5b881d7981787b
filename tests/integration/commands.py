"""Runs the examples of the command module."""

import re

import yaml

from plugins.modules.command import EXAMPLES


def run_examples(site, sharded):
    """Two times, and says which tasks changed something."""
    tasks = yaml.safe_load(EXAMPLES)[: 4 if sharded else 2]
    outputs = [site.play("-vvv", tasks=tasks).output for _round in range(2)]
    assert [value for value in site.secret_values() if value in "".join(outputs)] == []
    return [[word == "changed" for word in re.findall(r"^(ok|changed|skipping): ", text, re.M)] for text in outputs]
