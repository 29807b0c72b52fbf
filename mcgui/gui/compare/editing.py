"""Making and changing the sweep that the window shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcgui.core.capabilities import Has
from mcgui.students.describing import built_in
from mcgui.sweeps.files import checked_size, holdable_keys
from mcgui.sweeps.plan import Contender, Sweep
from mcgui.sweeps.wording import true_name, unused_name, with_true_wording
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config
from mcgui.training.presets import nearest_preset

USUAL_RUNS = 30
AGENT_RUNS = 8  # Plain Python is some hundred times slower.


def contender_of(config: Config, taken: Sequence[str] = ()) -> Contender:
    """Named after its preset. What differs from the preset was the user's choice, and so is held."""
    config, preset = replace(config, edits=()), nearest_preset(config)
    chosen = {key for key in config.differences(preset.config) if key not in SHARED_KEYS}
    name = config.title() if chosen & set(config.choices()) else true_name(preset.title, preset.config, config)
    if Has.OWN_CODE in config.offers:
        name = config.learner.title
    elif preset.exercise:  # Its title would pass for the name of the student's answer.
        name = f"Built-in {config.learner.title}"
    return Contender(unused_name(name, taken), config, holdable_keys(config, chosen))


def sweep_of(config: Config) -> Sweep:
    """Every seed from 0, whichever was being watched. A user's agent gets the built-in method beside it."""
    is_own = Has.OWN_CODE in config.offers
    config = config.changed({"run.seed": 0, "run.runs": AGENT_RUNS if is_own else USUAL_RUNS})
    contenders = [contender_of(config)]
    if is_own:
        contenders.append(contender_of(built_in(config), [contenders[0].name]))
    return checked_size(_judged_by(Sweep(tuple(contenders), {}), ""))


def _judged_by(sweep: Sweep, measure: str) -> Sweep:
    """If its cells do not all have that measure, their usual one. Pass marks are returns, so unlike cells get those."""
    usual = "greedy-return" if len(sweep.table_names) > 1 else ""
    chosen = measure if measure in sweep.measures else usual
    return replace(sweep, measure=chosen) if chosen else sweep


def with_settings(contender: Contender, keys: Mapping[str, Any], others: Sequence[str]) -> Contender:
    config = contender.config.changed(keys)
    if config.title() != contender.config.title():  # Another method, which brought its own values.
        return Contender(unused_name(config.title(), others), config)
    return Contender(contender.name, config, holdable_keys(config, [*contender.held, *keys]))


def edited(
    old: Sweep,
    contenders: Sequence[Contender],
    vary: Mapping[str, Sequence[Any]],
    seeds: Mapping[str, Any],
    measure: str,
) -> Sweep:
    """A study's words and figures stay only as far as they are still true."""
    seeded = tuple(each._replace(config=each.config.changed(seeds)) for each in contenders)
    new = _judged_by(Sweep(seeded, vary, defaults=old.defaults if "learner.kind" in vary else {}), measure)
    same_places = (
        list(map(len, new.axes.values())) == list(map(len, old.axes.values())) and new.axes.keys() == old.axes.keys()
    )
    if same_places and [cell.config.title() for cell in new.cells] == [cell.config.title() for cell in old.cells]:
        new = replace(new, title=old.title, about=old.about, figures=old.figures)
    return checked_size(with_true_wording(old, new))
