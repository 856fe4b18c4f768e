"""A world in which the effect of each rule is known, so that selection can be scored.

Of 100 rules, 10 add and 10 subtract 0.1 to 0.5 in log-odds. A session is shown 10, and succeeds
with the logistic of their sum. Half of the failures log a mistake. The rates are assumptions.
"""

import heapq
import math
import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from random import Random
from unittest.mock import patch

from qortex import buildlog, interop
from tests.support import rule, seed

RULES, SHOWN, HELPFUL = 100, 10, 10
# The chance that a mistake names a rule, and that this is a helpful one which was not shown.
NAMINGS = {"helpful": (0.6, 0.8), "none": (0, 0), "misleading": (0.6, 0.2)}


def logistic(log_odds):
    return 1 / (1 + math.exp(-log_odds))


class Ours:
    """Goes through the public functions, with the stores under the current HOME."""

    def __init__(self, confidences, rng):
        rules = (
            rule(f"Rule {n}", id=str(n), confidence=each) for n, each in enumerate(confidences)
        )
        interop.write_seed_to_pending(seed(*rules), "simulation", "io")
        self.rng = rng

    def start(self):
        return [*map(int, buildlog.start_session(k=SHOWN, rng=self.rng).selected_rules)]

    def mistake(self, named):
        buildlog.log_mistake(
            "bug", "It broke", corrected_by_rule=None if named is None else str(named)
        )

    def end(self, succeeded):
        buildlog.end_session("accepted" if succeeded else "rejected")


class BetaArms:
    """buildlog 0.23.0's policy: each arm starts at Beta(1 + 2 x confidence, 1)."""

    def __init__(self, confidences, rng):
        self.arms, self.rng = [[1 + 2 * each, 1] for each in confidences], rng

    def start(self):
        self.shown = heapq.nlargest(
            SHOWN, range(RULES), key=lambda n: self.rng.betavariate(*self.arms[n])
        )
        return self.shown

    def mistake(self, named):
        self.end(False)

    def end(self, succeeded):
        for n in self.shown:
            self.arms[n][not succeeded] += 1


def regret(policy, world, naming="helpful", sessions=500):
    """The expected successes that `policy` loses against always showing the best rules."""
    chance = Random(world)
    effects = [sign * chance.uniform(0.1, 0.5) for sign in (1, -1) for _ in range(HELPFUL)]
    effects += [0] * (RULES - len(effects))
    chance.shuffle(effects)
    helpful = [n for n, effect in enumerate(effects) if effect > 0]
    noisy = (0.7 + 0.05 * ((each > 0) - (each < 0)) + chance.gauss(0, 0.12) for each in effects)
    player = policy([min(1, max(0, each)) for each in noisy], Random(f"policy {world}"))
    best, lost = logistic(sum(effects[n] for n in helpful)), 0
    names_one, names_well = NAMINGS[naming]
    for _ in range(sessions):
        shown = player.start()
        odds = logistic(sum(effects[n] for n in shown))
        lost += best - odds
        succeeded = chance.random() < odds
        if not succeeded and chance.random() < 0.5:
            missing = [n for n in helpful if n not in shown]
            choices = missing if missing and chance.random() < names_well else range(RULES)
            player.mistake(chance.choice(choices) if chance.random() < names_one else None)
        player.end(succeeded)
    return lost


@contextmanager
def home_in_memory():
    """An empty HOME, on a file system where the syncs of thousands of sessions cost nothing."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as home, patch.dict(os.environ, HOME=home):
        yield


def regret_in_a_new_home(policy, naming, world):
    with home_in_memory():
        return regret(policy, world, naming)


def mean_regret(policy, worlds, naming):
    with ProcessPoolExecutor(min(len(worlds), os.cpu_count()), get_context("spawn")) as pool:
        return statistics.mean(pool.map(partial(regret_in_a_new_home, policy, naming), worlds))
