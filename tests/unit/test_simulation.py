"""The simulation: its rules hold, a seed replays, and planted faults are found."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from simulation.plants import PLANTS

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(1800)


def simulate(*arguments):
    command = [sys.executable, "-m", "simulation", "--processes=1", *arguments]
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests"}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("first", [0, 100, 200])
def test_the_rules_hold(first):
    done = simulate(f"--first={first}", "--seeds=100")
    assert done.stdout.endswith("100 of 100 seeds passed.\n") and done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("seed", [724, 1174, 1951, 2148, 2430, 2755, 3138, 3581, 5065, 5542, 5690])
def test_a_seed_that_once_broke_a_rule_holds(seed):
    assert simulate(f"--replay={seed}").stdout.endswith("Every rule held.\n")


@pytest.mark.parametrize("arguments", ["--seeds=0", "--seed=2", "--plant=one-key-at-once --seeds=1"])
def test_a_run_that_shows_nothing_is_no_success(arguments):
    done = simulate(*arguments.split())
    assert done.returncode and "Traceback" not in done.stderr


def test_every_plant_fits_the_source():
    assert all(plant.wrong in plant.source for plant in PLANTS.values())


@pytest.mark.parametrize(
    "plant", ["no-step-down", "wiped-with-its-vote", "early-scale-down", "writing-check", "lock-stolen"]
)
def test_a_planted_fault_is_found_and_its_seed_replays_it(plant):
    found = simulate(f"--plant={plant}", "--seeds=500").stdout
    seed, problem = re.search(rf"Seed (\d+): ({re.escape(PLANTS[plant].rule)}.*)", found).groups()
    first, second = (simulate(f"--plant={plant}", f"--replay={seed}") for _time in range(2))
    assert first.stdout.endswith(f"Broken: {problem}\n") and first.stdout == second.stdout and first.returncode == 1
