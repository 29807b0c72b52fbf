"""Keeping the names, titles and notes of a sweep true when its settings change.

Names, titles and notes were written for certain runs. A name follows the settings that it speaks of. Other words cannot
be checked, so they go once the runs differ, and titles that are made from the data take their place.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from mcgui.core.labels import value_label
from mcgui.sweeps.plan import Contender, FigureSpec, Sweep, SweepDraft, Values, label_of, settings_key
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

_NUMBER = r"[-−]?\d+(?:\.\d+)?(?:e[-−+]?\d+)?"
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Words that speak of a setting without naming it or its value.
_RELATED_WORDS = {
    "env.shaping": ("plain",),
    "env.noise": ("noisy",),
    "env.variant": ("plain", "noisy"),
    "features.kind": ("tabular", "three"),  # The three of the deadly triad.
    **dict.fromkeys(("learner.on_policy", "learner.trace_decay"), ("three",)),
    "learner.kind": ("network", "lstd"),
    "learner.activation": ("linear",),
    "learner.epsilon": ("exploring", "greedy", "alone", "neither"),
    **{f"learner.epsilon_{each}": ("constant",) for each in ("episodes", "steps", "decay")},
    "learner.initial_value": ("optimism", "neither"),
    "learner.expected": ("sampled",),
    "run.episodes": ("longer", "shorter"),
}
_STEM = 4  # Letters: enough to tie "shaped" to "shaping".
_MOST_ADDED = 2  # Settings that are added to a name to tell it from another.


def with_true_wording(old: SweepDraft, new: Sweep) -> Sweep:
    """An edited sweep, `new`, without those titles and notes of `old` that the edit may have made false."""
    varied = [key for key, values in new.vary.items() if tuple(values) != tuple(old.vary.get(key, ()))]
    if (contenders := _renamed(old.contenders, new, varied)) != new.contenders:
        new = replace(new, contenders=contenders)
    before, after = ([settings_key(each.config) for each in sweep.contenders] for sweep in (old, new))
    if varied or list(old.vary) != list(new.vary) or before != after:
        return without_wording(new)
    if new.measure_name != (old.measure or next(iter(new.measures))):
        figures = tuple(figure_without_wording(each) if _follows_measure(each) else each for each in new.figures)
        return replace(new, about="", figures=figures)
    return new


def without_wording(sweep: Sweep) -> Sweep:
    """A sweep with no title, description or notes, so that they are made from its data."""
    if not (sweep.title or sweep.about or sweep.figures):  # Making a large sweep again takes time.
        return sweep
    return replace(sweep, title="", about="", figures=tuple(map(figure_without_wording, sweep.figures)))


def figure_without_wording(figure: FigureSpec) -> FigureSpec:
    """A figure without its title, note, reference points from the book, and axis limits, which may no longer fit."""
    return figure.model_copy(update={"title": "", "note": "", "book": {}, "limits": None})


def true_name(name: str, old: Config, new: Config, varied: Collection[str] = ()) -> str:
    """A configuration's name after an edit, changed as little as is needed for it to describe the new settings."""
    before, after = old.flat(), new.flat()
    changed = [key for key in before if key not in SHARED_KEYS and (key in varied or before[key] != after.get(key))]
    true, rest, ranges = name, name, dict[str, str]()
    for key, parameter in new.parameters().items():
        called = re.escape(parameter.symbol or key.partition(".")[2].replace("_", " "))
        statement = re.compile(rf"(?<!\w){called} ?= ?({_NUMBER})(?![\w/])")
        rest = statement.sub("", rest)
        if span := re.search(rf"(?<!\w){called} from {_NUMBER} to {_NUMBER}", rest):
            # The numbers of "ε from 0.3 to 0" speak of the settings of ε, not of every setting that is 0.
            ranges[key.partition(".")[2]], rest = span[0], rest.replace(span[0], "")
        if (found := statement.search(true)) and key in varied:
            return _default_name(new, varied)
        if found and float(found[1].replace("−", "-")) != after[key]:
            true = true.replace(found[0], label_of({key: after[key]}, new))
    words = {key: [_without_number(rest), *(ranges[each] for each in ranges if each in key)] for key in changed}
    # A schedule's length of 0 turns it off, so nothing goes "from 0.3 to 0" any more.
    stopped = [key for key in changed if words[key][1:] and (key in varied or after.get(key) == 0)]
    if mentioned := [key for key in changed if key in stopped or _mentions(" ".join(words[key]), key, before[key])]:
        values = {key: after[key] for key in mentioned if key in new.parameters() and key not in varied}
        return ", ".join(filter(None, [_default_name(new, varied), label_of(values, new)]))
    return name if true == name else _without_number(true)


def _default_name(config: Config, varied: Collection[str]) -> str:
    """A configuration's name from its learner and features, leaving out whichever is varied."""
    parts = {"learner.kind": config.learner, "features.kind": config.features}
    return " · ".join(part.title for key, part in parts.items() if part and key not in varied) or "Methods"


def numbered(names: Sequence[str]) -> list[str]:
    """The names, made unique with (2), (3) and so on after those that come again."""
    given: dict[str, None] = {}
    counts = Counter[str]()
    for name in names:
        each = name
        while each in given:
            counts[name] += 1
            each = f"{name} ({counts[name] + 1})"
        given[each] = None
    return list(given)


def unused_name(name: str, taken: Iterable[str]) -> str:
    """A name, with a number such as (2) after it if it is taken."""
    return numbered([*taken, name])[-1]


def with_unique_names(contenders: Sequence[Contender], names: Sequence[str] = ()) -> tuple[Contender, ...]:
    """The configurations under these names or their own, numbered where a name comes again."""
    unique = numbered(names or [each.name for each in contenders])
    return tuple(each._replace(name=name) for name, each in zip(unique, contenders, strict=True))


def _renamed(old: Sequence[Contender], new: Sweep, varied: Collection[str]) -> tuple[Contender, ...]:
    """The configurations of a changed sweep, each under a name that is true of it and that no other has."""
    earlier = {each.name: each.config for each in old}
    names = [true_name(name, earlier.get(name, config), config, varied) for name, config, _ in new.contenders]
    namesakes: dict[str, list[Values]] = {}
    for name, each in zip(names, new.contenders, strict=True):
        namesakes.setdefault(name, []).append(each.config.flat())
    names = [
        _distinguished(name, each.config, namesakes[name], new.vary)
        for name, each in zip(names, new.contenders, strict=True)
    ]
    return with_unique_names(new.contenders, names)


def _distinguished(name: str, config: Config, namesakes: Sequence[Values], varied: Collection[str]) -> str:
    """A name with the settings added in which its configuration differs from others of that name."""
    own = config.flat()
    keys = [key for key in config.parameters() if any(other.get(key) != own[key] for other in namesakes)]
    values = {key: own[key] for key in [key for key in keys if key not in varied][:_MOST_ADDED]}
    return f"{name}, {label_of(values, config)}" if values else name


def _without_number(name: str) -> str:
    """A name without a closing "(2)" or the like."""
    return re.sub(r" \(\d+\)$", "", name)


def _mentions(name: str, key: str, value: object) -> bool:
    """Whether a configuration's name mentions a setting, by its name, its value or a related word."""
    table, _, own_name = key.partition(".")
    # "8-step" speaks of n, or of a number of steps that is 8. It says nothing of 8 tilings, or of any other budget.
    name = re.sub(r"(\w+)-step\b(?!.size)", r"\1" if key.endswith((".n", "steps")) else "", name.lower())
    words = set(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", name))
    if "settings" in words and table in ("learner", "features"):  # As in "the zoo's settings".
        return True
    spellings = {value_label(value), *_RELATED_WORDS.get(key, ())}
    if own_name in ("kind", "variant"):  # A part is enough, as in "true online".
        spellings |= set(re.findall("[a-z]+", value_label(value)))
    if type(value) is int and 0 <= value < len(_NUMBER_WORDS):
        spellings.add(_NUMBER_WORDS[value])
    if any(set(spelling.lstrip("-").split("-")) <= words for spelling in spellings):
        return True
    if table == "run":  # Only the plural is a budget, unlike "policy iteration" or "step size".
        return own_name in words
    parts = {part[:_STEM] for part in own_name.split("_") if len(part) > 2}
    return bool(parts) and parts <= {word[:_STEM] for word in words}


def _follows_measure(figure: FigureSpec) -> bool:
    """Whether what a figure shows depends on the sweep's measure."""
    if figure.run is not None:
        return isinstance(figure.run, str) and not figure.measure
    return figure.view != "curves" and not figure.measure
