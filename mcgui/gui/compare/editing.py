"""Making and changing the sweep that the window shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcgui.core.capabilities import Has
from mcgui.students.describing import built_in, preset_of
from mcgui.sweeps.files import checked_size, holdable_keys
from mcgui.sweeps.plan import NO_GRID, Contender, Sweep
from mcgui.sweeps.wording import true_name, unused_name, with_true_wording
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

USUAL_RUNS = 30
AGENT_RUNS = 8  # Plain Python is some hundred times slower.


def contender_of(config: Config, taken: Sequence[str] = ()) -> Contender:
    """A configuration as a named entry of a sweep. The keys that differ from its nearest preset are held fixed."""
    config = replace(config, edits=())
    preset = preset_of(config)
    chosen = {key for key in config.differences(preset.config) if key not in SHARED_KEYS}
    name = config.title() if chosen & set(config.choices()) else true_name(preset.title, preset.config, config)
    if Has.OWN_CODE in config.offers:
        name = config.learner.title
    elif preset.exercise:  # Its title would pass for the name of the student's answer.
        name = f"Built-in {config.learner.title}"
    return Contender(unused_name(name, taken), config, holdable_keys(config, chosen))


def sweep_of(config: Config) -> Sweep:
    """A sweep of one configuration over seeds from 0. A user's Agent is compared with its built-in counterpart."""
    is_own = Has.OWN_CODE in config.offers
    config = config.changed({"run.seed": 0, "run.runs": AGENT_RUNS if is_own else USUAL_RUNS})
    contenders = [contender_of(config)]
    if is_own and Has.SCRIPT not in config.offers:
        contenders.append(contender_of(built_in(config), [contenders[0].name]))
    return edited_sweep(Sweep(tuple(contenders), {}), contenders, vary={}, seeds={}, measure="")  # Picks its measure.


def with_settings(contender: Contender, keys: Mapping[str, object], others: Sequence[str]) -> Contender:
    """One of a sweep's configurations with these settings changed. If its method changes, it gets a new name."""
    config = contender.config.changed(keys)
    if config.method != contender.config.method:  # It brought its own values.
        return Contender(unused_name(config.title(), others), config)
    return Contender(contender.name, config, holdable_keys(config, [*contender.held, *keys]))


def edited_sweep(
    old: Sweep,
    contenders: Sequence[Contender],
    vary: Mapping[str, Sequence[object]],
    seeds: Mapping[str, object],
    measure: str,
) -> Sweep:
    """The sweep after the user's edit of `old`, keeping a study's text and figures only where they are still true."""
    seeded = tuple(each._replace(config=each.config.changed(seeds)) for each in contenders)
    new = Sweep(seeded, vary, defaults=old.defaults if "learner.kind" in vary else {})
    if measure not in new.measures:  # Different kinds of log get the greedy return, since pass marks are returns.
        measure = "greedy-return" if len(new.table_names) > 1 else ""
    table = old.table.model_copy(update={} if old.table.across in (NO_GRID, *new.axes) else {"across": ""})
    same_places = list(map(len, new.axes.values())) == list(map(len, old.axes.values()))
    same_methods = [each.method for each in new.configs] == [each.method for each in old.configs]
    words = old if same_places and same_methods and new.axes.keys() == old.axes.keys() else new
    # All at once, since making a large sweep again takes time.
    new = replace(new, measure=measure, table=table, title=words.title, about=words.about, figures=words.figures)
    return checked_size(with_true_wording(old, new))
