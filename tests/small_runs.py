"""Configurations that finish in a millisecond, for every problem, learner and kind of features that is registered.

One is named learner[/features][@variant]. Its values come from every file in tests/small, so a new kind brings a file
of its own if it needs any. A key is used only where it exists, and a file may have these tables:

    [anywhere]              keys for every configuration
    [NAME]                  keys, on top of those, for the variant, the learner or the features with this name
    [matters_with."KEY"]    keys without which KEY has no effect on a run
    [idle]                  by the name of a variant or a learner, keys that can have no effect there
"""

import collections
import functools
import itertools
import os
import tomllib
from pathlib import Path

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.envs.base import problem_variants, variant_defaults
from mcgui.features.base import feature_kinds
from mcgui.learners.parts.base import learner_kinds
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.presets import dotted

_FILES = [tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).with_name("small").glob("*.toml"))]


def _pairings():
    """Each learner with all features on the first problem that suits it; then on the others, with features in turn."""
    pairs, others, seen, kinds_seen, problems_seen = [], [], set(), set(), set()
    for variant, problem in problem_variants().items():
        offered = variant_defaults(variant).offers
        if (problem, offered) in problems_seen:  # Only other values for the same code.
            continue
        problems_seen.add((problem, offered))
        in_turn = itertools.cycle(feature_kinds(offered))
        for kind, learner in learner_kinds(offered).items():
            suffixes = [f"/{each}" for each in feature_kinds(offered)] if learner.default_features else [""]
            place = f"@{variant}" if kind in kinds_seen else ""
            pairs += [f"{kind}{suffix}{place}" for suffix in suffixes if (learner, suffix) not in seen]
            if all((learner, suffix) in seen for suffix in suffixes):
                others.append(f"{kind}/{next(in_turn)}{place}" if learner.default_features else f"{kind}{place}")
            seen.update((learner, suffix) for suffix in suffixes)
            kinds_seen.add(kind)
    return pairs, others


def kinds_of(pair):
    kinds, _, variant = pair.partition("@")
    keys = dict(zip(("learner.kind", "features.kind"), kinds.split("/"), strict=False))
    return keys | ({"env.variant": variant} if variant else {})


def _sample(pairings):
    """A few pairings, among which are every class of problem, learner and features, the features in turn."""
    configs = {pair: Config.of(kinds_of(pair)) for pair in pairings}
    classes = {pair: [type(each.env), type(each.learner), type(each.features)] for pair, each in configs.items()}
    chosen, uses = [], collections.Counter()

    def novelty(pair):
        return sum(not uses[each] for each in classes[pair]), -uses[classes[pair][-1]]

    while novelty(best := max(classes, key=novelty))[0]:
        chosen.append(best)
        uses.update(classes[best])
    return chosen


PAIRS, ON_OTHER_PROBLEMS = _pairings()
EVERY_PAIRING = PAIRS + ON_OTHER_PROBLEMS
if os.environ.get("MCGUI_TEST_PAIRINGS") == "sample":
    EVERY_PAIRING = _sample(EVERY_PAIRING)


def _known_among(tables, config):
    return {key: value for table in tables for key, value in dotted(table).items() if key in config.flat()}


@functools.cache
def small(pair):
    known = Config.of(kinds_of(pair))
    names = ["anywhere", *(known.flat()[key] for key in known.choices())]
    keys = {"run.steps": 200} if known.table_kind == Has.ERRORS else {}
    keys |= _known_among([file.get(name, {}) for name in names for file in _FILES], known)
    return Config.of(kinds_of(pair) | keys)


def where_it_matters(key, config):
    return config.changed(_known_among([file.get("matters_with", {}).get(key, {}) for file in _FILES], config))


def idle_keys(config):
    names = config.variant, config.learner.kind
    return {key for file in _FILES for name in names for key in file.get("idle", {}).get(name, [])}


def finished(config, seed=None, start=None):
    run = new_run(config, seed, start)
    run.advance()
    return run


def result(run):
    """What a user gets from a run, in a form that == compares bit for bit."""
    arrays = {f"rows.{name}": run.rows[name] for name in run.rows.dtype.names} | run.weights()
    return {"step": run.step, "outcome": run.outcome} | {
        name: np.array(each).tobytes() for name, each in arrays.items()
    }
