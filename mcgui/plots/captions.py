"""The settings behind a figure, in words and as a table."""

import re
from collections.abc import Container, Iterable, Sequence
from string import ascii_lowercase

from mcgui.core.capabilities import Has
from mcgui.core.labels import value_label
from mcgui.plots.model import Plot
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

_MOST_LISTED = 8
# Options of learners, each with the values at which it does nothing.
_SWITCHED_OFF: tuple[dict[str, float], ...] = (
    {"epsilon_decay": 1, "epsilon_episodes": 0, "epsilon_steps": 0, "epsilon_final": 0},
    {"step_size_decay": 1, "step_size_episodes": 0, "step_size_final": 0},
    {"limit_is_terminal": False},
)


def caption(panels: Sequence[tuple[Plot, str]]) -> str:
    """A figure's caption: what each plot shows, what several share, and the settings. Each is said once."""
    notes = [re.split(r"(?<=\.) (?=[A-Z])", plot.note) for plot, _ in panels]
    noted: dict[str, str] = {}  # Each sentence, with the letters of the panels that have it.
    for letter, note in zip(ascii_lowercase, notes, strict=False):
        noted |= {sentence: noted.get(sentence, "") + letter for sentence in note if sentence}
    sentences = []
    letters_of: dict[str, list[str]] = {}
    for letter, (plot, settings), note in zip(ascii_lowercase, panels, notes, strict=False):
        subject = f"{plot.title}, at {plot.moment}" if plot.moment else plot.title
        sentences += [f"({letter})" if len(panels) > 1 else "", f"{subject.rstrip('.')}."]
        sentences += [sentence for sentence in note if noted.get(sentence) == letter]
        letters_of.setdefault(settings, []).append(letter)
    for owners in dict.fromkeys(each for each in noted.values() if len(each) > 1):
        sentences += [f"In ({', '.join(owners)}):", *(sentence for sentence in noted if noted[sentence] == owners)]
    for settings, letters in letters_of.items():
        sentences.append(f"In ({', '.join(letters)}): {settings}" if settings and len(letters_of) > 1 else settings)
    return " ".join(filter(None, sentences))


def settings_in_words(configs: Sequence[Config], runs: int = 1) -> str:
    """A sentence for each method, with every value that a setting takes among these configurations."""
    sentences = []
    for group in _grouped_by_method(configs):
        first, stated = group[0], _settings_to_state(group, _switched_off_keys(group))
        counts = f" ({stated.pop('Features')} features)" if "Features" in stated else ""
        values = "; ".join(f"{_lowered(name)} = {value}" for name, value in stated.items())
        sentences.append(f"{first.title()}{counts}, on the “{first.variant}” problem: {values}.")
        for edit in first.edits:
            name = _lowered(first.parameters()[edit.key].caption)
            sentences.append(f"After step {edit.step:,}, {name} = {_value_in_words(edit.value)}.")
    if any(map(_shares_step_size, configs)):
        sentences.append("The step size is divided by the number of tilings.")
    seed = configs[0].run.seed
    return " ".join([*sentences, f"Seed {seed}." if runs == 1 else f"Seeds {seed} to {seed + runs - 1}."])


def settings_table(configs: Sequence[Config]) -> dict[str, list[str]]:
    """The settings as a table for a paper, with a row for each setting and a column for each method."""
    groups = _grouped_by_method(configs)
    columns = [{"Problem": group[0].variant} | _settings_to_state(group) for group in groups]
    names = list(dict.fromkeys(name for column in columns for name in column))
    table = {"Setting": names}
    for group, column in zip(groups, columns, strict=True):
        heading = group[0].title()
        table[f"{heading} ({group[0].variant})" if heading in table else heading] = [column.get(n, "–") for n in names]
    return table


def _shares_step_size(config: Config) -> bool:
    """Whether the step size is divided among the tilings."""
    return bool(config.features and config.features.step_size_divisor > 1) and "learner.step_size" in config.flat()


def _lowered(name: str) -> str:
    """A name with a small first letter, unless it begins with a symbol or an abbreviation."""
    return name[0].lower() + name[1:] if name[0].isascii() and name[1:2].islower() else name


def _grouped_by_method(configs: Sequence[Config]) -> list[list[Config]]:
    groups: dict[tuple[str, str], list[Config]] = {}
    for config in configs:
        groups.setdefault((config.title(), config.variant), []).append(config)
    return list(groups.values())


def _switched_off_keys(group: Sequence[Config]) -> set[str]:
    """The keys of options that are off in all these configurations. They would bury the settings that matter."""
    learners = [config.learner.values() for config in group if Has.OWN_CODE not in config.offers]
    return {
        f"learner.{name}"
        for option in _SWITCHED_OFF
        if learners and all(values.get(name, off) == off for values in learners for name, off in option.items())
        for name in option
    }


def _settings_to_state(group: Sequence[Config], left_out: Container[str] = ()) -> dict[str, str]:
    """The values of a method's settings in words, by their labels, for a figure's caption.

    Of the problem's settings, only those that depart from its variant are given.
    """
    first, flats = group[0], [config.flat() for config in group]
    usual = Config.of({"env.variant": first.variant} | first.learner.identity).flat()
    sizes = [config.features.size for config in group if config.features and Has.PLANE in config.offers]
    stated = {"Features": _values_in_words(sizes)} if sizes else {}
    for key, parameter in first.parameters().items():
        values = [flat[key] for flat in flats]
        implied = key.startswith("env.") and set(values) == {usual[key]}
        unset = key.startswith("run.") and not any(values)
        if not (implied or unset or key in SHARED_KEYS or key in left_out):
            stated[parameter.caption] = _values_in_words(values)
    return stated


def _values_in_words(values: Iterable[object]) -> str:
    """The distinct values as a phrase, such as "1, 2 or 4", or as a range if they are many."""
    distinct = list(dict.fromkeys(values))
    numbers = [value for value in distinct if isinstance(value, int | float)]
    if len(numbers) == len(distinct) > _MOST_LISTED:
        return f"{len(distinct):,} values from {_value_in_words(min(numbers))} to {_value_in_words(max(numbers))}"
    *most, last = map(_value_in_words, distinct)
    return f"{', '.join(most)} or {last}" if most else last


def _value_in_words(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value == ():
        return "the usual"
    return f"{value:,}" if type(value) is int and abs(value) > 9999 else value_label(value).replace("-", "−")
