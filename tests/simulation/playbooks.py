"""Runs the collection's own playbooks and role for one host, with as much of Ansible's language as they use."""

import importlib
from functools import cache

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from jinja2 import ChainableUndefined, Environment

from plugins.module_utils._base.task import Task, attempt, unmasked
from plugins.module_utils._cluster.spec.variables import SPEC_VARIABLES
from simulation.wiring import ROOT

_ROLE, _OMIT = ROOT / "roles/cluster", object()
_JINJA = Environment(undefined=ChainableUndefined)
_JINJA.tests["contains"] = lambda items, item: item in items
_expression, _template = cache(_JINJA.compile_expression), cache(_JINJA.from_string)


class Failed(Exception):
    pass


@cache
def _load(path):
    return yaml.safe_load(path.read_text())


def _listed(value):
    return value if isinstance(value, list) else [value]


class Play:
    def __init__(self, run, inventory, say, pause):
        self._run, self._say, self._pause = run, say, pause
        self._spec = {key: inventory.get(key) for key in SPEC_VARIABLES}
        self._variables = {f"mongodb_{key}": value for key, value in inventory.items()}
        self._variables |= {"omit": _OMIT, "role_path": _ROLE, "ansible_facts": {}}

    def run(self, playbook):
        tasks = _load(ROOT / f"playbooks/{playbook}.yml")[-1]["tasks"]
        # The first task is about fleets, and what stands around a deploy's block is about tags.
        self._tasks(tasks[0].get("block", tasks)[1:])

    def _render(self, value):
        if isinstance(value, dict):
            return {key: found for key, item in value.items() if (found := self._render(item)) is not _OMIT}
        if isinstance(value, list):
            return list(map(self._render, value))
        if isinstance(value, str) and value.count("{{") == 1 and value.startswith("{{") and value.endswith("}}"):
            return _expression(value[2:-2])(self._variables)
        return _template(value).render(self._variables) if isinstance(value, str) and "{{" in value else value

    def _tasks(self, tasks, conditions=()):
        for task in tasks:
            for item in self._render(task.get("loop", [None])):
                if "loop" in task:
                    self._variables[task["loop_control"]["loop_var"]] = item
                self._task(task, conditions)

    def _task(self, task, inherited):
        conditions = [*inherited, *_listed(task.get("when", []))]
        if "block" in task:
            try:
                self._tasks(task["block"], conditions)
            except Failed:
                self._tasks(task["always"], conditions)
                raise
            return self._tasks(task["always"], conditions)
        action, given = next((key, value) for key, value in task.items() if "." in key)
        name = action.rpartition(".")[2]
        if name.startswith("import_"):
            return self._tasks(_load(_ROLE / "tasks" / (given if name == "import_tasks" else "main.yml")), conditions)
        if not all(_expression(condition)(self._variables) for condition in conditions) or name == "debug":
            return None
        if name == "include_tasks":
            given = given if isinstance(given, dict) else {"file": given}
            applied = _listed(given.get("apply", {}).get("when", []))
            return self._tasks(_load(_ROLE / "tasks" / self._render(given["file"])), [*inherited, *applied])
        options = self._render(given or {})
        result = {"failed": True, **options} if name == "fail" else self._module(name, options)
        self._variables[task.get("register", "unregistered")] = result
        self._variables["ansible_facts"] |= result.get("ansible_facts", {})
        if result.get("failed"):
            self._say(f"FAILED {name}: {result['msg']}{result.get('traceback', '')}")
            raise Failed
        return None

    def _module(self, name, options):
        self._pause()
        module = importlib.import_module(f"plugins.modules.{name}")
        options |= {"spec": self._spec} if "spec" in module.OPTIONS else {}
        options["caller"] = {"run": f"run{self._run.process.number}"}
        validation = ArgumentSpecValidator(unmasked(module.OPTIONS)).validate(options)
        assert not validation.error_messages, validation.error_messages
        task = Task(validation.validated_parameters, self._run.check, diff_mode=False, say=self._say)
        result = attempt(module.operate, task)
        for warning in task.warnings:
            self._say(f"WARNING: {warning}")
        return result
