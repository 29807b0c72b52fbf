"""What a checked program did in the check's five-state test world, as arrays with a row for each step."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.own import OTHER_NAMES

TOLERANCE = 2e-4  # Of a step's largest change. It is far below any mistake.
ROUNDING = 2e-6  # Of the largest value. It is above float32's rounding, and scikit-learn's default penalty.
NEAR = 1e-5  # Values this close, as a share of their size, may be in either order in float32.
_PARTS = {  # A name that holds one of these may be that setting, though it need not be.
    "step_size": r"alpha|α|(?<![a-z])lr|learn.*rate|step_?size|(?<![a-z])eta",
    "epsilon": r"eps(?!o|_?id)|ε|explor",
    "discount": r"gam+a|γ|discount",
    "trace_decay": r"lam|lmb|lbd|λ|trace_?decay",
    "n": r"(^|[._])n($|_)",
    "reward": r"rew|(^|[._])r\d?($|_)",
}
Line = tuple[str, int]  # A file and a line number.


@dataclass(frozen=True, eq=False)
class Evidence:
    """The record of a checked program's steps, with its action values before and after each."""

    index: Array  # Of the step in the whole run, from 0.
    episode: Array
    time: Array
    state: Array
    action: Array  # A column of the values.
    reward: Array
    next_state: Array
    terminated: Array
    ends: Array  # Whether the episode was seen to end here, at the goal or at the step limit.
    test_signs: Array  # What in the program's calls says that the episode is a test.
    before: Array  # By step, state and action.
    after: Array
    numbers: Mapping[str, Array]  # The program's variables at each step.
    lines: Mapping[int, list[Line]]  # By `index`: those that the program ran after some steps.
    states: Sequence[State]
    action_names: tuple[str, ...]
    # If it uses the source's features: the states' features, and the same times each one's share of the step size.
    features: tuple[tuple[Array, Array], ...] = ()
    keys: dict[str, Any] = field(default_factory=dict)  # Those on top of SOURCE with which a run makes these steps.

    def __len__(self) -> int:
        return len(self.time)

    def where(self, kept: Array) -> Self:
        """The record of only those steps that a mask selects."""
        arrays = {each.name: getattr(self, each.name)[kept] for each in fields(self) if each.type is Array}
        return replace(self, **arrays, numbers={name: each[kept] for name, each in self.numbers.items()})

    @property
    def actions(self) -> int:
        return self.before.shape[2]

    @cached_property
    def pair(self) -> Array:
        """Each step's state and action, as an index into a flat row of values."""
        return self.state * self.actions + self.action

    @cached_property
    def next_action(self) -> Array:
        """The action of the step after each one."""
        return np.append(self.action[1:], 0)

    @cached_property
    def change(self) -> Array:
        """How each step changed each state's and action's value, as a flat row."""
        return (self.after - self.before).reshape(len(self), len(self.states) * self.actions)

    @cached_property
    def tolerance(self) -> Array:
        """How far each step's change of the values may be from a rule's, and still agree."""
        size = np.fmax(np.abs(self.before), np.abs(self.after)).max(axis=(1, 2))
        return TOLERANCE * np.nan_to_num(np.abs(self.change).max(axis=1)) + ROUNDING * size + 1e-12

    @cached_property
    def changed(self) -> Array:
        """Whether each step changed any value."""
        return np.abs(self.change).max(axis=1) > 0

    @cached_property
    def ordinary(self) -> Array:
        """A mask of the steps with a usual update: values were read, learning had begun, and the episode went on."""
        is_followed = np.append(self.episode[1:] == self.episode[:-1], False)
        return is_followed & np.isfinite(self.change).all(axis=1) & (np.cumsum(self.changed) > 0)

    @cached_property
    def follows_gap(self) -> Array:
        """For each step, whether the program's values were not read at it or at an earlier step of its episode."""
        count = np.append(0, np.cumsum(np.isnan(self.change[:, 0])))
        return count[1:] > count[np.searchsorted(self.episode, self.episode)]

    @cached_property
    def choice_values(self) -> tuple[Array, Array]:
        """The values of each step's state, before the last update and after it. An action is chosen from either."""
        steps = np.arange(len(self))
        return self.before[np.maximum(steps - 1, 0), self.state], self.before[steps, self.state]

    def is_greedy(self, values: Array, slack: float = 0.0) -> Array:
        """Whether each step's action was among the best of these values."""
        return values[np.arange(len(self)), self.action] >= values.max(axis=1) - slack * np.abs(values).max(axis=1)

    def is_always_greedy(self) -> bool:
        """Whether no action was exploratory, as far as the values were read."""
        is_read = np.isfinite(np.sum(self.choice_values, axis=(0, 2)))
        return bool(np.any([self.is_greedy(each, NEAR) for each in self.choice_values], axis=0)[is_read].all())

    def learning(self) -> Self:
        """The record without the episodes in which no value changed: demonstrations, warm-ups and tests."""
        return self.where(np.isin(self.episode, self.episode[self.changed]))

    def first_training(self) -> Self:
        """The record of a program's steps before it resets all its values, to train once more."""
        moved, is_level = (np.abs(self.change) > 0).sum(axis=1), np.ptp(self.after, axis=(1, 2)) == 0
        is_redrawn = (moved == self.change.shape[1]) & (moved[self.ordinary].max(initial=0) < moved / 2)
        return self.where(np.cumsum(self.ends & self.changed & (is_level | is_redrawn) & (self.episode > 2)) == 0)

    def updated_late(self) -> Self:
        """The record with each update moved a step earlier, for a program that waits for A′ before it updates."""
        goes_on = np.append(self.episode[1:] == self.episode[:-1], False)[:, None, None]
        is_last_but_one = goes_on & np.append(self.ends[1:], False)[:, None, None]
        after = np.where(is_last_but_one, np.nan, np.where(goes_on, np.roll(self.after, -1, axis=0), self.after))
        before = np.where(goes_on, self.after, np.where(self.time[:, None, None] > 0, np.nan, self.before))
        return replace(self, before=before, after=after)

    def named(self, setting: str) -> dict[str, float]:
        """The first values of the program's variables that are named like a setting, such as `gamma` for γ."""
        found = {name: each[np.isfinite(each)] for name, each in self.numbers.items() if means(setting, name)}
        return {name: float(each[0]) for name, each in found.items() if len(each) and not 0 < each[0] < 1e-7}

    def like(self, setting: str) -> list[Array]:
        """The values at each step of all the program's variables whose names hint at a setting."""
        return [each for name, each in self.numbers.items() if re.search(_PARTS[setting], name.lower())]

    def series(self, setting: str) -> list[Array]:
        """The values that a decaying setting, such as α, may have had at each update, from the program's variables."""
        moving = {each.tobytes(): each for each in self.like(setting) if len(np.unique(each[np.isfinite(each)])) > 1}
        return [np.append(each[lag:], [np.nan] * lag) for each in list(moving.values())[:6] for lag in (0, 1)]


def means(setting: str, name: str) -> bool:
    """Whether a variable's name is a usual one for a setting, as `lr` is for the step size."""
    return bool(re.fullmatch(OTHER_NAMES[setting], name.rpartition(".")[2].lower().strip("_")))


def evidence_of(
    moves: list[dict[str, Any]], states: Sequence[State], names: tuple[str, ...], goal: int
) -> Evidence | None:
    """Build the record of a checked program's steps and values. None if its values were never read."""
    shapes = [np.shape(each["before"]) for each in moves if each["before"] is not None]
    if not shapes:
        return None
    moves = sorted(moves, key=lambda each: each["episode"])  # Two cars may take turns.
    shape, names_of_columns = (
        max(set(shapes), key=shapes.count),
        ("index", "episode", "time", "state", "next_state", "reward", "test_signs"),
    )
    columns: dict[str, Any] = {name: np.array([each[name] for each in moves]) for name in names_of_columns}
    before, after = np.full((2, len(moves), *shape), np.nan)
    for step, move in enumerate(moves):
        for values, reading in ((before, move["before"]), (after, move["after"])):
            if reading is not None and np.shape(reading) == shape:
                values[step] = reading
    # A program may have values for only two actions, or one value for each state.
    kept = np.flatnonzero(~np.isneginf(before).any(axis=(0, 1)) | (np.isfinite(before).any(axis=(0, 1))))
    action = np.clip(np.searchsorted(kept, [each["action"] for each in moves]), 0, len(kept) - 1)
    before, after = _without_gaps(before[:, :, kept], after[:, :, kept], columns["state"], columns["next_state"], goal)
    terminated = columns["next_state"] == goal
    ends = terminated | np.append(np.diff(columns["episode"]) != 0, False)
    if (
        (arrivals := columns["next_state"] == goal - 1).sum() > 5
        and ends[:-1][arrivals[:-1]].all()
        and len(states[0]) == 2
    ):
        terminated |= arrivals  # The program has a goal of its own, a little before the flag.
    numbers = defaultdict[str, Array](lambda: np.full(len(moves), np.nan))
    for step, move in enumerate(moves):
        for name, value in move["numbers"].items():
            numbers[name][step] = value
    return Evidence(
        **columns,
        action=action,
        terminated=terminated,
        ends=ends,
        before=before,
        after=after,
        numbers=numbers,
        lines={each["index"]: each["lines"] for each in moves if each["lines"]},
        states=states,
        action_names=tuple(names[each] for each in kept) if len(kept) == 2 else names,
    ).where((columns["state"] >= 0) & (columns["state"] != goal))


def _without_gaps(before: Array, after: Array, state: Array, next_state: Array, goal: int) -> tuple[Array, Array]:
    """A program's recorded values with a dict table's missing entries as 0, and the steps that meet one ignored."""
    steps, missing = np.arange(len(state)), np.asarray(np.isnan(before).any(axis=2))
    appears = (missing != np.isnan(after).any(axis=2)).any(axis=1) & ~np.isnan(after).all(axis=(1, 2))
    is_unread = appears | missing[steps, state] | (missing[steps, next_state] & (next_state != goal))
    before = np.where(is_unread[:, None, None], np.nan, np.nan_to_num(before, neginf=0))
    is_unread |= np.isnan(after).all(axis=(1, 2))
    return before, np.where(is_unread[:, None, None], np.nan, np.nan_to_num(after, neginf=0))
