"""The named mistakes that a check can find in a program's updates, and the findings of one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcgui.checking.evidence import Evidence
from mcgui.checking.results import Difference, Found, Mistake
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number

BOOTSTRAPS = Mistake(
    "bootstraps-at-goal", "It bootstraps at the goal. Nothing follows a terminated step, so its target is the reward."
)
STOPS = Mistake(
    "stops-at-limit", "It takes the step limit for the goal. A truncated step should still bootstrap from S′."
)
SKIPS_AT_LIMIT = Mistake(
    "skips-update-at-limit", "It skips the update at the step limit, which should bootstrap from S′."
)
SKIPS_AT_GOAL = Mistake("last-updates-missing", "It skips the update of the step that ends an episode at the goal.")
JOINS = Mistake("episodes-joined", "It takes the next episode's first state for S′. Finish an episode's updates first.")
KEEPS_TRACES = Mistake("traces-kept", "Its traces, or its emphasis, are not always cleared between episodes.")
NO_LEARNING = Mistake("no-learning", "Its values never change, so the update is missing or has no effect.")
WRONG_SIGN = Mistake("wrong-sign", "The update has the wrong sign, so it moves away from the target.")
ALL_ACTIONS = Mistake("wrong-action", "The update goes to every action's weights.")
STAYS = Mistake("wrong-state", "The target looks up S, where it should look up S′.")
UNDISCOUNTED = Mistake("ignores-discount", "The next value is not multiplied by the discount γ.")
BY_RESULT = "Judge it by its result, with `mcgui train`."
_SYMBOLS = {"discount": "γ", "trace_decay": "λ", "n": "n", "secondary_step_size": "β", "epsilon": "ε", "step_size": "α"}


@dataclass(frozen=True)
class Expectation:
    """What a checked program is expected to do in one run: the method asked for, and its given settings."""

    kind: str = ""  # The method that is asked for.
    title: str = ""
    asked: Mapping[str, Any] = field(default_factory=dict)  # SOURCE's values for that method.
    given: Mapping[str, Any] = field(default_factory=dict)  # The settings that an Agent was handed as keywords.
    usual: Mapping[str, Any] = field(default_factory=dict)  # Those of its first run.
    grams: tuple[Array, ...] = ()  # Between the states, for a step size of 1, if it uses SOURCE's features.
    tilings: int = 1
    is_table: bool = False
    names: frozenset[str] = frozenset()  # Those in the program's code. They settle only what its values cannot.

    def has_schedule(self, setting: str) -> bool:
        """Whether the source makes its step size or its ε decay."""
        steady = {"decay": 1, "episodes": 0, "steps": 0}
        return any(self.asked.get(f"{setting}_{name}", level) != level for name, level in steady.items())


@dataclass
class Judgement:
    """The findings from one run of a checked program: its method, its mistakes and notes."""

    found: Found | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    notes: list[Mistake] = field(default_factory=list)
    difference: Difference | None = None
    doubt: str = ""  # Why it can be neither passed nor failed.
    is_explained: bool = True  # Whether some rule, right or wrong, gives its ordinary updates.
    is_other_method: bool = False  # Whether the doubt is that it is a sound method which cannot be followed.
    has_fixed_credit: bool = True  # Whether those at least move the values as a linear method's do.
    step_size_ratio: float = 1.0  # To the step size that it was given.
    wrong_ending: int | None = None  # The index of a step that ends an episode wrongly, if no other step is wrong.


def is_close(one: float, other: float, tolerance: float = 1e-3) -> bool:
    """Whether two numbers agree to this share of their size."""
    return bool(abs(one - other) <= tolerance * max(abs(one), abs(other)) + 1e-6)


def expected_value(setting: str, measured: float, evidence: Evidence, task: Expectation) -> float | None:
    """A setting's intended value (passed in, in a variable, or asked for), or None if the measured one agrees."""
    if setting in task.given:
        return None if is_close(measured, task.given[setting], 2e-4) else task.given[setting]
    named = [each for each in evidence.named(setting).values() if 0 < each <= 1 or setting == "n"]
    hinted = [each for values in evidence.like(setting) for each in set(values[values == values].tolist())]
    # A slightly different target, such as Expected Sarsa's with a tiny ε, shifts the measure. A plain 1 is no shift.
    if any(is_close(measured, each, 2e-4 if is_close(measured, 1, 1e-4) else 3e-3) for each in [*named, *hinted]):
        return None
    # A measured γ of 1 or λ of 0 would excuse leaving the setting out.
    is_left_out = is_close(measured, 0 if setting == "trace_decay" else 1, 2e-4)
    asked = task.asked.get(setting, measured) if is_left_out or setting == "n" else measured
    return named[-1] if named else None if is_close(measured, asked, 2e-4) else asked


def wrong_setting(setting: str, measured: float, expected: float, task: Expectation) -> Mistake:
    """The mistake of learning with another value of a setting than the expected one."""
    symbol = _SYMBOLS[setting]
    if setting == "discount" and is_close(measured, 1):
        return Mistake(UNDISCOUNTED.name, f"The next value is not multiplied by the discount γ of {number(expected)}.")
    if setting in task.given and is_close(measured, task.usual[setting]):
        sentence = f"It takes a keyword for {symbol}, but learns as if it were always {number(measured, 4)}."
        return Mistake(UNDISCOUNTED.name if setting == "discount" else "ignores-keyword", sentence)
    sentence = f"It learns as if {symbol} were {number(measured, 4)}, and not {number(expected)}."
    return Mistake({"n": "wrong-n", "step_size": "wrong-step-size"}.get(setting, ""), sentence)


def wrong_fading(fading: float, discount: float, evidence: Evidence, task: Expectation) -> tuple[Mistake, float] | None:
    """The mistake, if a program's eligibility traces do not decay by γλ, with the right factor."""
    right = expected_value("discount", discount, evidence, task) or discount
    expected = [expected_value("trace_decay", fading / each, evidence, task) for each in (discount, right)]
    if None in expected and 0 <= fading <= discount + 1e-4:
        return None
    trace_decay = next((each for each in expected if each is not None), 0.9)
    factors = {
        "decay by λ alone, and should decay by γλ": trace_decay,
        "last for one step only, as if λ were 0": 0.0,
        "never decay": 1.0,
        "decay by γ alone, and should decay by γλ": right,
    }
    named = [
        Mistake("wrong-trace-decay", f"Its traces {words}.")
        for words, each in factors.items()
        if is_close(fading, each)
    ]
    return [*named, wrong_setting("trace_decay", fading / right, trace_decay, task)][0], right * trace_decay


def wrong_step_size(ratio: float, task: Expectation) -> Mistake:
    """The mistake of updates that are so many times as large as the given step size makes them."""
    if task.tilings > 1 and is_close(ratio, task.tilings):
        return not_divided(task.tilings)
    if is_close(ratio * task.given["step_size"], task.usual["step_size"]):
        return wrong_setting("step_size", task.usual["step_size"], task.given["step_size"], task)
    if task.tilings > 1 and is_close(ratio * task.tilings, 1):
        return Mistake("wrong-step-size", "The step size is divided by the number of tilings twice.")
    return Mistake("wrong-step-size", f"Every update is {number(ratio, 3)} times as large as the step size makes it.")


def not_divided(tilings: int) -> Mistake:
    """The mistake of a step size that is not divided by the number of tilings."""
    sentence = f"The step size is not divided by the number of tilings, so each update is {tilings} times too large."
    return Mistake("step-size-not-divided", sentence)
