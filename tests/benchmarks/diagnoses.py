"""Diagnose random configurations while they run and at their end, and check each remedy on fresh seeds.

docs/diagnoses.md has the method. MCGUI_SURVEY=FIRST:LAST chooses the configurations.
"""

import os
import random
import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mcgui.analysis.diagnoses.diagnosis import Diagnosis, diagnose
from mcgui.analysis.diagnoses.symptoms import Failure, find_failure
from mcgui.core.capabilities import Has
from mcgui.runs.starting import new_run
from mcgui.training.config import Config

COLUMNS = ("diagnosis", "runs", "ended badly", "remedy offered", "held on 3 fresh seeds", "on 2", "on fewer")
ONLINE = [
    ("sarsa", "tiles"),
    ("q-learning", "table"),
    ("q-learning", "tiles"),
    ("q-lambda", "table"),
    ("sarsa-lambda", "fourier"),
    ("sarsa-lambda", "tiles"),
    ("expected-sarsa", "gaussian"),
    ("actor-critic", "tiles"),
]
BATCH = [("lspi", "gaussian"), ("fitted-q", "gaussian"), ("lspi", "fourier")]
VARIANTS = ["textbook", "textbook", "fixed-start", "gymnasium", "gymnasium", "lagged", "lagged-noisy"]
MOST_STEPS = 1_500_000


def _problem_changes(pick):
    return [
        {"env.max_steps": pick([60, 100, 150, 200, 300, 1000])},
        {"env.force": pick([0.0001, 0.0005, 0.0008, 0.002])},
        {"env.step_reward": pick([0, 0, -0.1, 1]), "env.goal_reward": pick([0, 1, 100])},
        {"env.shaping": pick([-1, 0.5, 5])},
        {"learner.discount": pick([0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 1])},
    ]


def _online_changes(pick, base):
    size, features = base.learner.step_size, base.features.kind
    resolution = {"tiles": ("tiles", [1, 2, 4, 16, 60]), "table": ("bins", [3, 8, 12, 40, 150])}
    resolution["gaussian"] = ("width", [0.03, 0.08, 0.3])
    name, sizes = resolution.get(features, ("order", [1, 3, 7]))
    changes = [
        {"learner.step_size": size * pick([0.003, 0.03, 0.3, 2, 4, 8, 30])},
        {"learner.step_size_decay": pick([0.8, 0.99])},
        {"learner.step_size_final": size * pick([0.1, 8]), "learner.step_size_episodes": 100},
        {"learner.epsilon": pick([0.01, 0.1, 0.3, 0.6, 1])},
        {"learner.epsilon": 1, "learner.epsilon_episodes": pick([50, 400])},
        {"learner.epsilon": pick([0.3, 1]), "learner.epsilon_decay": pick([0.9, 0.999])},
        {"learner.initial_value": pick([-1000, -200, -50, 100, (-2, 0)])},
        {"learner.limit_is_terminal": True, "env.max_steps": pick([150, 200, 300, 1000])},
        {f"features.{name}": pick(sizes)},
        {"learner.actor_step_size": pick([0.0001, 0.01, 0.5])},
    ]
    return [change for change in changes if change.keys() <= base.flat().keys()]


def _batch_changes(pick, base):
    changes = [
        {"learner.samples": pick([100, 300, 1000])},
        {"learner.sampling": "trajectories", "learner.epsilon": pick([0, 0.5, 1])},
        {"learner.ridge": pick([0, 1e-8, 1e-3, 0.1])},
        {"run.iterations": base.run.budget // pick([2, 5, 10])},
    ]
    if base.features.kind == "fourier":
        return [*changes, {"features.order": pick([1, 2, 3, 8])}]
    shape = {"features.width": pick([0.03, 0.08, 0.3, 0.6]), "features.scaling": pick(["sum", "peak"])}
    return [*changes, shape, {"features.count": pick([9, 25, 100]), "features.layout": pick(["grid", "random"])}]


def random_config(number, pairs=(*ONLINE, *BATCH), variants=(*VARIANTS, "continuous")):
    """Working values, with up to three random changes, and at times an edit in mid-run."""
    chance = random.Random(number)
    pick = chance.choice
    learner, features = pick(pairs)
    base = Config.of(
        {"learner.kind": learner, "features.kind": features, "env.variant": pick(variants), "run.seed": number}
    )
    online = Has.EPISODES in base.offers
    keys = {"run.episodes": pick([50, 200, 500, 2000]), "run.steps": MOST_STEPS} if online else {}
    changes = _problem_changes(pick) + (_online_changes if online else _batch_changes)(pick, base)
    for change in chance.sample(changes, pick([0, 1, 1, 1, 2, 2, 3])):
        keys |= change
    config = base.changed(keys)
    if online and chance.random() < 0.2:
        size = base.learner.step_size
        edits = [("step_size", size), ("step_size", 8 * size), ("epsilon", 0.8), ("epsilon", 0), ("discount", 0.8)]
        name, value = pick([edit for edit in edits if edit[0] in base.learner.values()])
        return config.with_edits([(pick([100, 5000, 30_000]), f"learner.{name}", value)])
    return config


class Ending(NamedTuple):
    """How a run ended, measured without the diagnoses' own definition of failing."""

    stopped: bool
    arrivals: float
    steps: float
    longest: float
    wildest: float  # The largest value, in units of the largest reward over the discount's horizon.

    @staticmethod
    def of(run):
        if run.outcome != "finished":
            return Ending(True, 0, np.inf, np.inf, np.inf)
        horizon = (run.current.env.reward_scale or 1) / max(1 - run.current.learner.discount, 1e-3)
        values = run.action_values(run.plane.grid(30)) if Has.ACTION_VALUES in run.offers else np.zeros(1)
        only_costs = max(run.current.env.step_reward, run.current.env.goal_reward) <= 0
        endless = run.current.learner.discount == 1 and run.current.env.step_reward  # Then any low value is possible.
        wildest = float(max(0 if endless else -values.min() / horizon, values.max() / horizon + only_costs))
        if Has.ITERATIONS in run.offers:
            metrics = run.metrics()
            return Ending(False, metrics["greedy_success"], metrics["greedy_steps"], 0, wildest)
        steps = np.append(run.rows["steps"], run.time) if run.under_way else run.rows["steps"]
        last = max(run.row_count // 10, 5)
        arrivals = run.rows["reached_goal"][-last:].mean() if run.row_count else 0
        return Ending(False, arrivals, steps[-last:].mean(), steps[10:].max(initial=0), wildest)

    @property
    def drives_badly(self):
        return self.stopped or self.arrivals < 0.8 or self.steps > 400

    @property
    def is_bad(self):
        return self.drives_badly or self.longest > 4000 or self.wildest > 1.3

    def improves_on(self, old):
        if self.stopped or old.stopped:
            return not self.stopped
        if old.drives_badly:
            return self.arrivals > old.arrivals + 0.1 or (
                self.arrivals >= old.arrivals and self.steps < 0.8 * old.steps
            )
        return not self.drives_badly and (self.longest < old.longest / 2 or self.wildest < 0.8 * old.wildest)


class Case(NamedTuple):
    config: Config
    ending: Ending
    live: Failure | None  # The first that was seen before the end.
    final: Diagnosis | None
    mended: list[Ending]  # With the remedy, on seeds that its trial did not use.
    seconds: float  # Of processor time, for the final diagnosis.

    @property
    def held_on(self):
        return sum(each.improves_on(self.ending) or not each.is_bad for each in self.mended)


def examine(config):
    run, live = new_run(config), None
    while not run.outcome:
        live = live or find_failure(run)
        run.advance(max(run.step // 4, 1))
    began = time.process_time()
    found = diagnose(run)
    seconds, mended = time.process_time() - began, []
    for fresh in range(3 if found and found.remedy else 0):
        again = new_run(run.current.changed(found.keys), run.seed + 1000 + fresh)  # As the window's button does.
        again.advance()
        mended.append(Ending.of(again))
    return Case(config, Ending.of(run), live, found, mended, seconds)


def table(cases):
    def group_of(found):
        if not found:
            return "(not failing)"
        return "(left for --diagnose)" if not found.is_complete else found.cause or "(no cause found)"

    groups = defaultdict(list)
    for case in cases:
        groups[group_of(case.final)].append(case)
    groups = dict(sorted(groups.items()))
    groups["(any, at the end)"] = [case for case in cases if case.final]
    groups["(any, in mid-run)"] = [case for case in cases if case.live]
    for name, group in groups.items():
        held = [case.held_on for case in group if case.mended]
        counts = len(held), held.count(3), held.count(2), held.count(1) + held.count(0)
        yield name, *map(str, (len(group), sum(case.ending.is_bad for case in group), *counts))
    seconds = [case.seconds for case in cases if case.final]
    yield (
        f"a diagnosis takes {np.median(seconds):.2f} s, and 95% take under {np.quantile(seconds, 0.95):.1f}",
        *[""] * 6,
    )


def measure():
    first, last = map(int, os.environ.get("MCGUI_SURVEY", "3000:3300").split(":"))
    return table([examine(random_config(number)) for number in range(first, last)])
