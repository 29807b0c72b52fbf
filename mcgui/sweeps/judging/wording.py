"""Keeping a comparison's words true when its settings change.

Names, titles and notes were written for certain runs. A name follows the settings that it speaks of. Other words cannot
be checked, so they go once the runs differ, and titles that are made from the data take their place.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mcgui.core.labels import value_label
from mcgui.sweeps.plan import Contender, Figure, Sweep, label_of
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

_NUMBER = r"[-−]?\d+(?:\.\d+)?(?:e[-−+]?\d+)?"
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Words that speak of a setting without naming it or its value.
_ALLUSIONS = {
    "env.shaping": ("plain",),
    "env.noise": ("noisy",),
    "features.kind": ("tabular",),
    "learner.activation": ("linear",),
    "learner.epsilon": ("exploring", "greedy"),
    "learner.expected": ("sampled",),
    "run.episodes": ("longer", "shorter"),
}
_STEM = 4  # Letters: enough to tie "shaped" to "shaping".
_MOST_TOLD = 2  # Settings that are added to a name to tell it from another.


class Earlier(NamedTuple):
    """What a sweep was before a change. It need not have been one that could be run."""

    contenders: Sequence[Contender]
    vary: Mapping[str, Sequence[Any]]
    measure: str


def revised(old: Sweep | Earlier, new: Sweep) -> Sweep:
    """`new`, which was made by changing `old`, without the words that the change may have made false."""
    varied = [key for key, values in new.vary.items() if tuple(values) != tuple(old.vary.get(key, ()))]
    if (contenders := _renamed(old.contenders, new, varied)) != new.contenders:
        new = replace(new, contenders=contenders)
    if varied or list(old.vary) != list(new.vary) or _settings(new.contenders) != _settings(old.contenders):
        return unworded(new)
    if new.measure_name != (old.measure or next(iter(new.measures))):
        figures = tuple(without_words(each) if _follows_measure(each) else each for each in new.figures)
        return replace(new, about="", figures=figures)
    return new


def unworded(sweep: Sweep) -> Sweep:
    if not (sweep.title or sweep.about or sweep.figures):  # Making a large sweep again takes time.
        return sweep
    return replace(sweep, title="", about="", figures=tuple(map(without_words, sweep.figures)))


def without_words(figure: Figure) -> Figure:
    """Its limits go too, since other results may lie outside them."""
    return figure.model_copy(update={"title": "", "note": "", "book": {}, "limits": None})


def true_name(name: str, old: Config, new: Config, varied: Collection[str] = ()) -> str:
    """A name that was given to `old`, for `new` with these keys varied."""
    before, after = old.flat(), new.flat()
    changed = [key for key in before if key not in SHARED_KEYS and (key in varied or before[key] != after.get(key))]
    true, rest = name, name
    for key, parameter in new.parameters().items():
        called = re.escape(parameter.symbol or key.partition(".")[2].replace("_", " "))
        statement = re.compile(rf"(?<!\w){called} ?= ?({_NUMBER})(?![\w/])")
        rest = statement.sub("", rest)
        if (found := statement.search(true)) and key in varied:
            return _title(new, varied)
        if found and float(found[1].replace("−", "-")) != after[key]:
            true = true.replace(found[0], label_of({key: after[key]}, new))
    if spoken_of := [key for key in changed if _speaks_of(_without_number(rest), key, before[key])]:
        values = {key: after[key] for key in spoken_of if key in new.parameters() and key not in varied}
        return ", ".join(filter(None, [_title(new, varied), label_of(values, new)]))
    return name if true == name else _without_number(true)


def _title(config: Config, varied: Collection[str]) -> str:
    """Without the parts that are varied."""
    parts = {"learner.kind": config.learner, "features.kind": config.features}
    return " · ".join(part.title for key, part in parts.items() if part and key not in varied) or "Methods"


def numbered(names: Sequence[str]) -> list[str]:
    """With (2), (3) and so on after those that come again."""
    given: dict[str, None] = {}
    counts = Counter[str]()
    for name in names:
        each = name
        while each in given:
            counts[name] += 1
            each = f"{name} ({counts[name] + 1})"
        given[each] = None
    return list(given)


def _renamed(old: Sequence[Contender], new: Sweep, varied: Collection[str]) -> tuple[Contender, ...]:
    earlier = {each.name: each.config for each in old}
    names = [true_name(name, earlier.get(name, config), config, varied) for name, config, _ in new.contenders]
    namesakes: dict[str, list[dict[str, Any]]] = {}
    for name, each in zip(names, new.contenders, strict=True):
        namesakes.setdefault(name, []).append(each.config.flat())
    names = [
        _told_apart(name, each.config, namesakes[name], new.vary)
        for name, each in zip(names, new.contenders, strict=True)
    ]
    return tuple(each._replace(name=name) for name, each in zip(numbered(names), new.contenders, strict=True))


def _told_apart(name: str, config: Config, namesakes: Sequence[dict[str, Any]], varied: Collection[str]) -> str:
    own = config.flat()
    keys = [key for key in config.parameters() if any(other.get(key) != own[key] for other in namesakes)]
    values = {key: own[key] for key in [key for key in keys if key not in varied][:_MOST_TOLD]}
    return f"{name}, {label_of(values, config)}" if values else name


def _without_number(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name)


def _speaks_of(name: str, key: str, value: Any) -> bool:
    """Whether the name has the setting's name, its value, or a word that alludes to it."""
    words = set(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", name.lower()))
    spellings = {value_label(value), *_ALLUSIONS.get(key, ())}
    if type(value) is int and 0 <= value < len(_NUMBER_WORDS):
        spellings.add(_NUMBER_WORDS[value])
    if any(set(spelling.lstrip("-").split("-")) <= words for spelling in spellings):
        return True
    parts = {part[:_STEM] for part in key.partition(".")[2].split("_") if len(part) > 2}
    return bool(parts) and parts <= {word[:_STEM] for word in words}


def _settings(contenders: Sequence[Contender]) -> list[Any]:
    """All that decides their runs, but for the seeds and their number."""
    return [
        ({key: value for key, value in config.flat().items() if key not in SHARED_KEYS}, config.edits)
        for _, config, _ in contenders
    ]


def _follows_measure(figure: Figure) -> bool:
    if figure.run is not None:
        return isinstance(figure.run, str) and not figure.measure
    return figure.view != "curves" and not figure.measure
