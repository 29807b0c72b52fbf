"""The ways in which an agent may depart from the built-in rule: styles, which are as right as it is, and mistakes."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mcgui.checking.driving import Recording
from mcgui.checking.own_settings import FOUND_BY_NAME, ONE_STEP, loose_fractions, own_note, own_number, spare_defaults
from mcgui.checking.results import Mistake
from mcgui.checking.trials import SCHEDULED, schedule_of
from mcgui.core.capabilities import Has
from mcgui.learners.parts.derivation import number
from mcgui.training.config import Config

Rewrite = Callable[[Any], Any]  # From a learner's settings to others. Each trial has its own.
LARGEST_OWN_STEP_SIZE = 1.5
_RUNS_ON = {"at the limit": "after a cut-off", "always": "whenever an episode ends"}


@dataclass(frozen=True, eq=False)
class Change:
    """One that is no mistake is a style."""

    slot: str  # Two changes of one slot exclude each other.
    mistake: Mistake | None = None
    rewrite: Rewrite = lambda learner: learner
    quirks: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""  # What to say of a style.


def setting(**values: Any) -> Rewrite:
    """A value may be a function of the settings. None is validated, as mistakes lie outside the limits."""
    return lambda learner: learner.model_copy(
        update={name: value(learner) if callable(value) else value for name, value in values.items()}
    )


def styles(source: Config, keywords: Collection[str], numbers: Mapping[str, float]) -> Iterator[Change]:
    values, declared = source.learner.values(), source.learner.parameters()
    for name in (each for each in FOUND_BY_NAME if each in values and each not in keywords):
        own, (kind, limits) = own_number(name, numbers), (declared[name].type, declared[name].limits)
        # A 0 or a 1 under an unknown name would excuse leaving the setting out.
        spare = [each for each in spare_defaults(source, keywords, numbers) if each not in (0, 1)]
        for value in dict.fromkeys([*spare, *loose_fractions(source, numbers)] if own is None else [own, *spare]):
            if kind(value) == value != values[name] and limits.get("ge", 0) <= value <= limits["le"]:
                yield Change(name, None, setting(**{name: kind(value)}), note=own_note(source, name, value))
    for name, simplest in ONE_STEP.items():
        if name in keywords and values.get(name) == simplest:
            note = f"It is right for {declared[name].symbol} = {simplest:g} only, since it ignores the keyword {name}."
            yield Change(name, None, setting(**{name: simplest}), note=note)
    if "n" in values:
        yield Change("flush", quirks={"redraws_at_limit": True})
    for name in SCHEDULED:
        if schedule := schedule_of(source, name):
            yield Change(f"{name} schedule", None, setting(**schedule))
    if values.get("cut_traces"):
        yield from (Change("cut", quirks={"greedy_by": moment}) for moment in (1, 2))
    if Has.LINEAR in source.offers and source.features and source.features.relative_step_sizes() is not None:
        yield Change("rates", quirks={"even_step_sizes": True}, note="It gives every feature the same step size.")
    if "secondary_step_size" in values:
        note = "Its second update has ρ on δ alone, which is also a published form."
        yield Change("second update", quirks={"ratio_on_error_alone": True}, note=note)
    if "secondary_step_size" in values and "secondary_step_size" not in keywords:
        usual = values["secondary_step_size"] / values["step_size"]
        for factor in dict.fromkeys([usual, 1.0, *filter(None, spare_defaults(source, keywords, numbers))]):
            tied = setting(secondary_step_size=lambda each, factor=factor: factor * each.step_size)
            note = f"Its second step size is {number(factor)} times the first."
            yield Change("secondary_step_size", None, tied, note=note)
    if values.get("limit_is_terminal"):
        yield Change("limit", None, setting(limit_is_terminal=False), note="It bootstraps at the step limit.")


def own_schedules(source: Config, recordings: list[Recording]) -> Iterator[Change]:
    """For the step size and ε, if the agent changes them as it goes."""
    step_size_moves, epsilon_moves = (
        any(each.rates[0][which] != each.rates[-1][which] for each in recordings) for which in (0, 1)
    )
    steady = Mistake("wrong-step-size", "Its step size changes as it learns, and should stay the same.")
    for lag in (0, 1):
        if epsilon_moves:
            yield Change("epsilon schedule", quirks={"own_epsilon": lag}, note="It has its own schedule for ε.")
        if step_size_moves:
            mistake = None if schedule_of(source, "step_size") else steady
            yield Change("step_size schedule", mistake, quirks={"own_step_size": lag})


DROPS_TRACES = Change("small traces", quirks={"drops_traces": True}, note="It seems to drop small traces.")


def own_step_size(source: Config, size: float) -> Change:
    note = f"It has its own step size of {number(size, 3)}."
    return Change("step_size", None, _scaled(size / source.learner.values()["step_size"]), note=note)


def other_step_size(source: Config, keywords: Collection[str], ratio: float) -> Change | None:
    """From the size of the first update. It is a style only in an agent that was not told the step size."""
    size, tilings = ratio * source.learner.values()["step_size"], _tilings(source)
    named = (1, tilings, -1, -tilings)
    if not 0 < ratio < 1e6 or any(abs(ratio / each - 1) < 1e-3 for each in named):
        return None
    if "step_size" not in keywords and size <= LARGEST_OWN_STEP_SIZE:
        return own_step_size(source, size)
    if tilings > 1 and "step_size" not in keywords and size <= tilings:
        return Change("step_size", _not_divided(tilings), _scaled(ratio))
    sentence = f"Every update is {number(ratio, 3)} times as large as the step size makes it."
    if tilings > 1 and abs(ratio * tilings - 1) < 1e-3:
        sentence = "The step size is divided by the number of tilings twice."
    return Change("step_size", Mistake("wrong-step-size", sentence), _scaled(ratio))


def mistakes(source: Config, keywords: Mapping[str, str], others: list[Any]) -> Iterator[Change]:
    """`others` are the other methods that can be shadowed here. Where two fit, the earlier is named."""
    values = source.learner.values()
    yield _wrong("step_size", "no-learning", "Its values never change, so the update is missing.", _scaled(0))
    if (tilings := _tilings(source)) > 1:
        yield Change("step_size", _not_divided(tilings), _scaled(tilings))
    yield _wrong("sign", "wrong-sign", "The update has the wrong sign, so it moves away from the target.", _scaled(-1))
    undiscounted = "The next value is not multiplied by the discount γ."
    yield _wrong("discount", "ignores-discount", undiscounted, setting(discount=1.0))
    if Has.CHAIN in source.offers:
        sentence = "The update is not weighted by the ratio ρ, so it learns the behaviour policy's values."
        yield _wrong("ratio", "missing-ratio", sentence, without_ratio=("w", "v", "carried"))
        for part, words in {"w": "the weights", "v": "the second weights", "carried": "the trace or emphasis"}.items():
            sentence = f"The ratio ρ is missing from the update of {words}."
            yield _wrong("ratio", "missing-ratio", sentence, without_ratio=(part,))
        if getattr(source.learner, "by_action", False):
            yield _ALL_ACTIONS
        if "trace_decay" in values:
            sentence = "The ratio ρ weights the new features alone, and should weight the whole trace."
            yield _wrong("ratio", "missing-ratio", sentence, ratio_on_features_alone=True)
        else:  # Of the other rules, only emphatic TD carries anything from step to step.
            yield _wrong("kept", "traces-kept", "Its emphasis is not reset between episodes.", keeps_traces=True)
    else:
        yield from _of_control(values)
    if "trace_decay" in values:
        in_target_only = setting(discount=1.0, trace_decay=lambda each: each.discount * each.trace_decay)
        yield _wrong("discount", "ignores-discount", undiscounted, in_target_only)
        yield from _of_traces(source)
    yield from _other_methods(source, others)
    yield _wrong("goal", "last-updates-missing", "The step that ends an episode makes no update.", skips_at_goal=True)
    yield _wrong("state", "wrong-state", "The target looks up S, where it should look up S′.", stays=True)
    for name in ("step_size", "discount", "trace_decay", "n", "secondary_step_size"):
        if name in keywords and name in values:
            sentence = f"It takes the keyword {keywords[name]}, but learns as if it were always {number(values[name])}."
            mistake = "ignores-discount" if name == "discount" else "ignores-keyword"
            yield _wrong(name, mistake, sentence, setting(**{name: values[name]}))
    if Has.CHAIN not in source.offers:
        sentence = "The A′ in its target is not the action that it then takes. Choose A′ once, and keep it for `act`."
        yield _wrong("target", "next-action-redrawn", sentence, next_action="any")


def _of_control(values: Mapping[str, Any]) -> Iterator[Change]:
    sentence = "It bootstraps at the goal. Nothing follows a terminated step, so its target is the reward alone."
    yield _wrong("goal", "bootstraps-at-goal", sentence, bootstraps_at_goal=True)
    sentence = "It takes the step limit for the goal. A truncated step should still bootstrap from S′."
    yield _wrong("limit", "stops-at-limit", sentence, setting(limit_is_terminal=True))
    sentence = "Its target uses the best next action, as Q-learning's does, and not the action that is taken."
    yield _wrong("target", "wrong-target", sentence, next_action="best")
    sentence = "Its target is the plain mean of the next values, as if the policy were random."
    yield _wrong("target", "wrong-target", sentence, setting(epsilon=1.0, epsilon_final=1.0), next_action="mean")
    if "n" in values:
        for part, sentence in {
            "value": "The value at the end of its n-step target is not multiplied by γⁿ.",
            "power": "The value at the end of its n-step target is multiplied by γ, and should be by γⁿ.",
            "full": "A target with fewer than n rewards still has its last value multiplied by γⁿ.",
            "rewards": "The rewards in its n-step target are not discounted.",
        }.items():
            yield _wrong("target discount", "ignores-discount", sentence, undiscounted=part)
        for when, at_goal, at_limit in (
            ("an episode", False, False),
            ("an episode that is cut off at the step limit", True, False),
            ("an episode that reaches the goal", False, True),
        ):
            sentence = f"The last n − 1 updates of {when} are never made."
            yield _wrong("flush", "last-updates-missing", sentence, flushes_at_goal=at_goal, flushes_at_limit=at_limit)
        sentence = "Of the updates that are waiting when an episode ends, the newest is never made."
        yield _wrong("flush", "last-updates-missing", sentence, flushes_newest=False)
        for where, when in _RUNS_ON.items():
            sentence = f"The last n − 1 updates wait on, and take the next episode's rewards, {when}."
            yield _wrong("flush", "last-updates-missing", sentence, runs_on=where)
        for shift, words in ((1, "one reward more"), (-1, "one reward fewer")):
            other = setting(n=lambda each, shift=shift: max(each.n + shift, 1))
            yield _wrong("n", "wrong-n", f"Its targets hold {words} than n.", other)
        yield _wrong("n", "wrong-n", "Its targets hold one reward, whatever n is.", setting(n=1))
    sentence = "An episode's last step makes no update."
    yield _wrong("limit", "last-updates-missing", sentence, skips_at_goal=True, skips_at_limit=True)
    sentence = "A truncated step makes no update. It should bootstrap from S′."
    yield _wrong("limit", "last-updates-missing", sentence, skips_at_limit=True)
    for where, when in _RUNS_ON.items():
        sentence = f"It takes the next episode's first state for S′ {when}. Finish an episode's updates in `learn`."
        yield _wrong("flush", "episodes-joined", sentence, runs_on=where, sees_next_start=True)
    yield _wrong("place", "wrong-action", "The update goes to the weights of A′, not of A.", updates="next action")
    yield _ALL_ACTIONS
    yield _wrong("place", "wrong-state", "The update goes to the weights of S′, not of S.", updates="next state")


def _of_traces(source: Config) -> Iterator[Change]:
    declared, values = source.learner.parameters(), source.learner.values()
    for kind in declared["traces"].choices if "traces" in declared else ():
        if kind != values["traces"]:
            sentence = f"Its traces are {kind}, and should be {values['traces']}."
            yield _wrong("traces", "wrong-traces", sentence, setting(traces=kind))
    if "cut_traces" in values:
        does = "are not" if values["cut_traces"] else "should not be"
        sentence = f"Its traces {does} cut after an action that is not greedy."
        yield _wrong("cut", "wrong-traces", sentence, setting(cut_traces=not values["cut_traces"]))
    rates: dict[str, Callable[[Any], float]] = {
        "decay by λ alone, and should decay by γλ": lambda each: each.trace_decay / (each.discount or 1),
        "last for one step only, as if λ were 0": lambda each: 0.0,
        "decay by γ alone, and should decay by γλ": lambda each: 1.0,
        "never decay": lambda each: 1 / (each.discount or 1),
    }
    for words, rate in rates.items():
        yield _wrong("trace_decay", "wrong-trace-decay", f"Its traces {words}.", setting(trace_decay=rate))
    yield _wrong("kept", "traces-kept", "Its traces are not always cleared between episodes.", keeps_traces=True)
    if values.get("cut_traces"):
        sentence = "Its traces are cut at the wrong steps. An action that ties for the best counts as greedy."
        yield _wrong("cut", "wrong-traces", sentence, cuts_at_will=True)


def _other_methods(source: Config, others: list[Any]) -> Iterator[Change]:
    own = source.learner
    for other in others:
        name = "wrong-method"
        if Has.CHAIN not in source.offers and Has.TRACES in own.offers & other.offers:
            name = "wrong-traces" if own.off_policy == other.off_policy else "wrong-target"
        elif Has.CHAIN not in source.offers and Has.TRACES not in own.offers | other.offers:
            name = "wrong-target"
        variants = [other]
        if "traces" in other.parameters() and "traces" not in own.parameters():
            variants = [setting(traces=kind)(other) for kind in other.parameters()["traces"].choices]
        for variant in variants:
            sentence = f"It learns as {other.title} does, not as {own.title}."
            yield _wrong("method", name, sentence, _becoming(variant))
            if other.values().get("cut_traces"):
                yield _wrong("method", name, sentence, _becoming(variant), greedy_by=1)


def _becoming(other: Any) -> Rewrite:
    shared = other.parameters()
    return lambda learner: other.model_copy(update={k: v for k, v in learner.values().items() if k in shared})


def _wrong(slot: str, name: str, sentence: str, rewrite: Rewrite = lambda learner: learner, **quirks: Any) -> Change:
    return Change(slot, Mistake(name, sentence), rewrite, quirks)


_ALL_ACTIONS = _wrong("place", "wrong-action", "The update goes to every action's weights.", updates="all actions")


def _scaled(factor: float) -> Rewrite:
    def rewrite(learner: Any) -> Any:
        sizes = {name: value for name, value in learner.values().items() if name in ("step_size", "step_size_final")}
        return learner.model_copy(update={name: factor * value for name, value in sizes.items()})

    return rewrite


def _tilings(source: Config) -> int:
    return source.features.step_size_divisor if source.features else 1


def _not_divided(tilings: int) -> Mistake:
    sentence = f"The step size is not divided by the number of tilings, so each update is {tilings} times too large."
    return Mistake("step-size-not-divided", sentence)
