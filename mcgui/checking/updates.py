"""Which method a program's updates on the car are, and how they depart from it or from the one that is asked for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from mcgui.checking import mistakes
from mcgui.checking.credit import Credit, credit_of, trace_credit
from mcgui.checking.differences import difference_at
from mcgui.checking.endings import judge_endings
from mcgui.checking.evidence import NEAR, Evidence
from mcgui.checking.mistakes import BY_RESULT, Expectation, Judgement, expected_value, is_close, wrong_setting
from mcgui.checking.other_methods import other_method
from mcgui.checking.replay import replay
from mcgui.checking.results import Difference, Found, Mistake
from mcgui.checking.targets import COSTS, FittedRule, Following, rule_of
from mcgui.learners.parts.derivation import number

_FOLLOWING: dict[str, Following] = {"q-learning": "best", "q-lambda": "best", "expected-sarsa": "expected"}
_TARGETS = {"taken": "the action that is taken next", "best": "the best next action", "expected": "the policy's mean"}
# With an ε of 0, Sarsa's updates are Q-learning's too. Such a name decides which it is called.
_SARSA_NAMES = re.compile(r"(?i)\w*sarsa\w*|(next|new|last|prev\w*)_?a(ct|ction)?|a(ction)?_?(prime|next|new|p|2|_)")
_WITH_TRACES = "sarsa-lambda", "q-lambda", "true-online-sarsa"
_FAINT = 0.05  # With a smaller γλ, the kinds of trace differ by too little to be told apart.
_LARGEST_OWN_STEP_SIZE = 1.5
_ENOUGH_UPDATES = 100  # For a part of a run to be judged alone.
_WRONG_PLACES = {
    "next action": Mistake("wrong-action", "The update goes to the weights of A′, not of A."),
    "next state": Mistake("wrong-state", "The update goes to the weights of S′, not of S."),
    "next pair": Mistake("wrong-state", "The update goes to the weights of S′ and A′, not of S and A."),
    "first state": Mistake(
        "state-not-advanced", "S is never set to S′, so only each episode's first state is updated."
    ),
}
_WRONG_TARGETS = {
    "redrawn": Mistake(
        "next-action-redrawn", "The A′ in its target is not the action that it then takes. Choose A′ once."
    ),
    "same action": Mistake("wrong-target", "Its target looks up the old action A in S′, where it should look up A′."),
    "worst": Mistake("wrong-target", "Its target uses the least of the next values."),
    "index": Mistake("wrong-target", "Its target has the best action's index, from argmax, in place of its value."),
    "none": Mistake("wrong-target", "Its target does not depend on the values of S′."),
    "taken in S": mistakes.STAYS,
    "best in S": mistakes.STAYS,
}
Fault = tuple[Mistake, FittedRule]  # With the rule as it is without that mistake.


def judge_updates(
    recorded: Evidence, task: Expectation, breaks_ties_in_order: bool
) -> tuple[Judgement, FittedRule | None]:
    """Find which method a program's updates are, and their mistakes. The rule is None if none fits."""
    evidence, credit, rule = _best_fit(recorded, task)
    first = _judge_fitted_or_intended(evidence, credit, rule, task, breaks_ties_in_order)
    if first[0].mistakes and _is_near_rounding(evidence):
        # Updates shrink as α decays or the values settle, so the earlier ones may still show a mistake clearly.
        first_half = recorded.where(recorded.episode < np.median(recorded.episode))
        if len(first_half) and first_half.changed.sum() > _ENOUGH_UPDATES:
            earlier = judge_updates(first_half, task, breaks_ties_in_order)
            if earlier[0].mistakes:
                return earlier
        return Judgement(doubt="Its updates are too small beside its values to judge. Check it with a larger α."), None
    # With a small step size, dutch traces pass for accumulating ones, whose settings then come out a little wrong.
    if credit and credit.traces == "accumulating" and (first[0].mistakes or (rule and not rule.is_exact)):
        size = abs(_step_sizes(evidence, rule)[0]) if rule else 0.01
        if size < 0.05 and (credit := trace_credit(evidence, size)):
            dutch = next(filter(None, (rule_of(evidence, credit, "taken", each) for each in COSTS)), None)
            second = _judge_fitted_or_intended(evidence, credit, dutch, task, breaks_ties_in_order)
            is_closer = first[0].mistakes or (rule and dutch and dutch.is_closer_than(rule))
            if second[1] and is_closer and not second[0].mistakes:
                return second
        if size < 1e-3 and first[0].mistakes:
            return Judgement(doubt="Its steps are too small to tell its kind of trace. Check it with a larger α."), None
    return first


def _is_near_rounding(evidence: Evidence) -> bool:
    """Whether most updates are so small that what is allowed for rounding could hide a part of them."""
    rows = evidence.ordinary & evidence.changed
    return bool(rows.any() and np.median(evidence.tolerance[rows] / np.abs(evidence.change[rows]).max(axis=1)) > 0.02)


def _judge_fitted_or_intended(
    evidence: Evidence, credit: Credit | None, rule: FittedRule | None, task: Expectation, breaks_ties_in_order: bool
) -> tuple[Judgement, FittedRule | None]:
    """Judge a program by the rule that was fitted to it, unless the correct rule gives the same updates.

    While values are small or close together, the steps hardly depend on γ or the target, so a fit may miss them.
    """
    fitted = _judge_rule(evidence, credit, rule, task, breaks_ties_in_order)
    for meant in _intended_rules(evidence, rule, task) if rule and fitted[0].mistakes else ():
        if not replay(evidence, meant).wrong:
            other = _judge_rule(evidence, credit, meant, task, breaks_ties_in_order)
            if not fitted[1] or len(other[0].mistakes) < len(fitted[0].mistakes):
                return other
    return fitted


def _intended_rules(evidence: Evidence, rule: FittedRule, task: Expectation) -> Iterator[FittedRule]:
    """The correct rules that a program may have meant: its fitted rule, with the right target, γ and rewards."""
    following = _FOLLOWING.get(task.kind, "taken") if task.kind else rule.following
    discount = _discount(evidence, rule, task)
    meant = replace(rule, following=following, discount=discount, rewards=evidence.reward, is_shaped=False)
    if rule.credit.traces and "trace_decay" in task.given:
        meant = _with_credit(meant, fading=discount * task.given["trace_decay"])
    if following == "expected":
        meant = replace(meant, epsilons=np.full(len(evidence), _epsilon(evidence, task)))
    for gram in task.grams if "step_size" in task.given else ():
        rates = np.full(len(evidence), task.given["step_size"])
        yield _with_credit(replace(meant, rates=rates), gram=np.kron(gram, np.eye(evidence.actions)))
    if ratio := _step_size_ratio(evidence, rule, task):
        yield replace(meant, rates=rule.rates / ratio)
    # With small values, only the product of α and the reward is measured well.
    factors = (rule.rewards / evidence.reward)[evidence.ordinary]
    factors = factors[np.isfinite(factors) & (factors > 0)]
    yield replace(meant, rates=rule.rates * (np.median(factors) if len(factors) else 1))
    if rule.is_shaped:
        yield replace(meant, rewards=rule.rewards, is_shaped=True)


def _judge_rule(
    evidence: Evidence, credit: Credit | None, rule: FittedRule | None, task: Expectation, breaks_ties_in_order: bool
) -> tuple[Judgement, FittedRule | None]:
    """Find a program's mistakes from its fitted traces and rule, once the built-in rule has confirmed them."""
    result = rule and replay(evidence, rule)
    if rule and result and result.wrong and rule.credit.traces == "dutch":
        rule = replace(rule, corrects=False)
        result = replay(evidence, rule)
    faults = list(_faults(evidence, rule, task, breaks_ties_in_order)) if rule else []
    is_misweighted = bool(rule and _wrong_power(evidence, rule))
    if not (rule and result) or (result.wrong and not is_misweighted):
        return _unexplained(evidence, credit, task), None
    judgement = Judgement(_found(evidence, rule, task), [mistake for mistake, _ in faults], _notes(rule))
    judgement.step_size_ratio = _step_size_ratio(evidence, rule, task) or 1.0
    limit_is_terminal = task.asked.get("limit_is_terminal", False)
    wrong = None if is_misweighted else judge_endings(result.endings, judgement, limit_is_terminal)
    if result.carries_over and mistakes.JOINS not in judgement.mistakes:
        waiting = Mistake(
            "last-updates-missing", "The last n − 1 updates wait on, and take the next episode's rewards."
        )
        judgement.mistakes.append(mistakes.KEEPS_TRACES if rule.credit.traces else waiting)
    if judgement.mistakes:
        judgement.difference = _first_difference(evidence, faults[0][1] if faults else rule, wrong)
        judgement.wrong_ending = None if faults or wrong is None else int(evidence.index[wrong])
    elif not judgement.found or not judgement.found.method:
        judgement.doubt = (
            "Its updates are consistent, but mix a target and traces or n steps as no built-in method does."
        )
    return judgement, rule


def _best_fit(evidence: Evidence, task: Expectation) -> tuple[Evidence, Credit | None, FittedRule | None]:
    """Fit traces and an update rule to a program's recorded steps, also allowing for updates made a step late."""
    is_sarsa = (
        task.kind not in _FOLLOWING
        if task.kind
        else any(map(_SARSA_NAMES.fullmatch, task.names)) or evidence.actions == 1
    )
    is_late = not (evidence.changed & evidence.ordinary & (evidence.time == 0)).any()
    versions, credit = [evidence, evidence.updated_late()][: 1 + is_late], cache(credit_of)
    for costs in COSTS:
        best: tuple[Evidence, Credit, FittedRule] | None = None
        for version in versions:
            if not (found := credit(version)) or (best and best[2].is_exact):
                continue
            slip = replace(found, reads="stale" if found.place == "own" else "own")
            credits = [found, slip] if found.n == 1 and found.traces != "dutch" else [found]
            rules = (rule_of(version, each, "taken" if is_sarsa else "best", costs) for each in credits)
            if (rule := next(filter(None, rules), None)) and (not best or rule.is_closer_than(best[2])):
                best = version, rule.credit, rule
        if best:
            return best
    return evidence, credit(evidence), None


def _method(rule: FittedRule) -> str:
    """The name of the built-in method that a fitted rule is nearest to. Empty for a sound mixture of several."""
    credit, following = rule.credit, rule.following.split()[0]
    if following in ("best", "worst", "index", "none"):
        return "" if credit.n > 1 or credit.traces == "dutch" else "q-lambda" if credit.traces else "q-learning"
    if following == "expected":
        return "" if credit.n > 1 or credit.traces else "expected-sarsa"
    return "true-online-sarsa" if credit.traces == "dutch" else "sarsa-lambda" if credit.traces else "sarsa"


def _step_sizes(evidence: Evidence, rule: FittedRule) -> np.ndarray:
    """The effective step size of each of a program's updates: the share of the error by which the value moved."""
    sizes = (rule.rates * np.diag(rule.credit.gram)[rule.credit.pair])[evidence.ordinary]
    return sizes[np.isfinite(sizes)]


def _found(evidence: Evidence, rule: FittedRule, task: Expectation) -> Found:
    """The method and settings to report for a program, from its fitted rule."""
    credit = rule.credit
    trace_decay = credit.fading / (rule.discount or 1) if credit.traces else None
    step_size = _step_sizes(evidence, rule)[0] if task.is_table else None
    return Found.rounded(_method(rule), rule.discount, trace_decay, credit.n, step_size, credit.traces)


def _notes(rule: FittedRule) -> list[Mistake]:
    """The notes on a program's habits that are no mistakes, such as shaped rewards."""
    rates = rule.rates[np.isfinite(rule.rates)]
    notes = {
        Mistake("own-rewards", "It learns from rewards of its own."): rule.is_shaped,
        Mistake("step-size-varies", "Its step size changes as it learns."): not is_close(rates.min(), rates.max()),
        Mistake("drops-small-traces", "It drops small traces."): rule.credit.dropped is not None,
    }
    return [note for note, holds in notes.items() if holds]


def _faults(evidence: Evidence, rule: FittedRule, task: Expectation, breaks_ties_in_order: bool) -> Iterator[Fault]:
    """The mistakes in a program's ordinary steps, each with the rule as it would be without it."""
    credit, following = rule.credit, _FOLLOWING.get(task.kind or _method(rule), "taken")
    rows = credit.gram.reshape(len(credit.gram), -1, evidence.actions)[credit.pair[evidence.ordinary]]
    discount = _discount(evidence, rule, task)
    if credit.place != "own":
        right = _with_credit(rule, place="own", pair=evidence.pair, gram=np.nan_to_num(credit.gram))
        yield _WRONG_PLACES[credit.place], right
    elif evidence.actions > 1 and np.nanmax(np.ptp(rows, axis=2)) < 1e-3 * np.nanmax(rows):
        own = np.kron(np.ones((len(evidence.states),) * 2), np.eye(evidence.actions))
        yield mistakes.ALL_ACTIONS, _with_credit(rule, gram=credit.gram * own)
    if credit.reads == "stale":
        sentence = "Its error has Q(S, A) as it was before the last update. Look it up again after each update."
        yield Mistake("stale-value", sentence), _with_credit(rule, reads="updated")
    if rule.following in _WRONG_TARGETS and not (credit.place == "first state" and rule.following.endswith(" S")):
        yield _WRONG_TARGETS[rule.following], replace(rule, following=following, discount=discount)
    else:
        yield from _method_faults(evidence, rule, task)
    if mistake := _wrong_power(evidence, rule):
        yield mistake, replace(rule, rewards=evidence.reward, discount=discount)
    elif rule.following != "none":
        yield from _setting_faults(evidence, rule, task)
    yield from _step_size_faults(evidence, rule, task)
    if credit.traces == "dutch" and not rule.corrects:
        sentence = "It has dutch traces, but its update lacks the terms with the old value, Q − Q_old."
        yield Mistake("dutch-without-old-value", sentence), replace(rule, corrects=True)
    if credit.traces and evidence.actions > 1 and task.kind in ("", _method(rule)):
        yield from _cut_faults(evidence, rule, task, breaks_ties_in_order)


def _with_credit(rule: FittedRule, **changes: object) -> FittedRule:
    """A copy of a fitted rule with some properties of its traces changed."""
    return replace(rule, credit=replace(rule.credit, **changes))  # type: ignore[arg-type]


def _discount(evidence: Evidence, rule: FittedRule, task: Expectation) -> float:
    """The γ that a program should have."""
    own = expected_value("discount", rule.discount, evidence, task) or min(abs(rule.discount), 1.0)
    return task.given.get("discount", own)


def _epsilon(evidence: Evidence, task: Expectation) -> float:
    """The ε that a program should have."""
    return task.given.get("epsilon", next(iter(evidence.named("epsilon").values()), task.asked.get("epsilon", 0.1)))


def _method_faults(evidence: Evidence, rule: FittedRule, task: Expectation) -> Iterator[Fault]:
    """The mistakes of a target or a kind of trace that is not the source's method's."""
    following, credit, epsilons = _FOLLOWING.get(task.kind, "taken"), rule.credit, rule.epsilons[evidence.ordinary]
    own = [each[np.isfinite(each)] for each in evidence.like("epsilon")]
    epsilon = _epsilon(evidence, task)
    right = replace(rule, following=following, epsilons=np.full(len(evidence), epsilon))
    if rule.following == "expected" and len(epsilons := epsilons[np.isfinite(epsilons) & (epsilons != 0)]):
        if is_close(epsilons.min(), 1) and not any(each.min(initial=1) > 0.66 and each.size for each in own):
            sentence = "Its target is the plain mean of the next values, as if the policy were random."
            yield Mistake("wrong-target", sentence), right
        elif not -1e-3 < epsilons.min() <= epsilons.max() < 1.501:
            yield Mistake("wrong-target", "Its target is no mean of the next values under an ε-greedy policy."), right
    if not task.kind or evidence.actions == 1:
        return
    is_greedy = following == "expected" and rule.following == "best" and not epsilon
    traces = "dutch" if task.kind == "true-online-sarsa" else task.asked.get("traces", "")
    if rule.following != following and not is_greedy:
        sentence = f"Its target uses {_TARGETS[rule.following]}, and that of {task.title} uses {_TARGETS[following]}."
        yield Mistake("wrong-target", sentence), right
    elif credit.traces != traces and credit.traces and (credit.fading > _FAINT or not traces):
        sentence = (
            f"Its traces are {credit.traces}, and should be {traces}." if traces else f"{task.title} has no traces."
        )
        yield Mistake("wrong-traces" if traces else "wrong-method", sentence), _with_credit(rule, traces=traces)


def _wrong_power(evidence: Evidence, rule: FittedRule) -> Mistake | None:
    """The mistake of an n-step target that discounts its rewards and its last value differently, if it does."""
    n, rewards = rule.credit.n, (rule.rewards / evidence.reward)[evidence.ordinary]
    if n == 1 or not rule.is_shaped or not np.ptp(rewards) < 1e-6:
        return None
    total = rewards[0] * sum(rule.discount**each for each in range(n))
    sentences = {
        "The rewards in its n-step target are not discounted.": is_close(total, n),
        "The value at the end of its n-step target is multiplied by γ, and should be by γⁿ.": is_close(
            total, sum(rule.weight**each for each in range(n))
        ),
        "The value at the end of its n-step target is not multiplied by γⁿ.": is_close(rule.weight, 1, 1e-4)
        and any(
            is_close(total, sum(each**power for power in range(n))) for each in evidence.named("discount").values()
        ),
    }
    return next((Mistake("ignores-discount", sentence) for sentence, holds in sentences.items() if holds), None)


def _setting_faults(evidence: Evidence, rule: FittedRule, task: Expectation) -> Iterator[Fault]:
    """The mistakes of a γ, λ, n or reward that is not the one that the program was given or has named."""
    credit, discount = rule.credit, _discount(evidence, rule, task)
    if not is_close(discount, rule.discount, 2e-4):
        rewards = rule.rewards if np.nanstd(rule.rewards[evidence.ordinary]) > 1e-4 else evidence.reward
        yield (
            wrong_setting("discount", rule.discount, discount, task),
            replace(rule, discount=discount, rewards=rewards),
        )
        return
    wants_traces = task.kind in _WITH_TRACES and task.asked["trace_decay"] > 0
    if (credit.traces or wants_traces) and (wrong := mistakes.wrong_fading(credit.fading, discount, evidence, task)):
        traces = credit.traces or task.asked.get("traces", "dutch")
        yield wrong[0], _with_credit(rule, fading=wrong[1], traces=traces, gram=np.nan_to_num(credit.gram))
    is_simplest = credit.n == 1 and task.asked.get("n", 1) == 1  # Then the one-step method is all that is asked for.
    if task.kind and not is_simplest and (n := expected_value("n", credit.n, evidence, task)):
        yield wrong_setting("n", credit.n, n, task), _with_credit(rule, n=int(n))
    rewards = rule.rewards[evidence.ordinary & np.isfinite(rule.rewards)]
    if (
        rule.is_shaped
        and np.ptp(rewards) < 1e-4
        and not any(np.isclose(each, rewards[0]).any() for each in evidence.like("reward"))
    ):
        size, factor = _step_sizes(evidence, rule)[0], rewards[0] / (evidence.reward[0] or np.nan)
        if factor < -1e-4 or any(is_close(factor, each) for each in (discount, 1 / size, 1 - discount)):
            sentence = f"Its target holds {number(rewards[0], 4)} in place of the reward."
            yield Mistake("", sentence), replace(rule, rewards=evidence.reward)


def _step_size_ratio(evidence: Evidence, rule: FittedRule, task: Expectation) -> float | None:
    """The ratio of an Agent's measured step size to the one that it was given. None with features of its own."""
    step = np.flatnonzero(evidence.ordinary & np.isfinite(rule.rates))[0]
    own, pair = rule.rates[step] * rule.credit.gram, rule.credit.pair[step]
    updated = slice(-evidence.actions)  # The goal is never updated, so its rows of a fitted Gram matrix are arbitrary.
    for gram in task.grams if "step_size" in task.given else ():
        full = np.kron(gram, np.eye(evidence.actions)) * task.given["step_size"]
        ratio = own[pair, pair] / full[pair, pair]
        if np.nanmax(np.abs(own - ratio * full)[updated]) < 3e-3 * np.nanmax(np.abs(own[updated])):
            return abs(float(ratio))
    return None


def _step_size_faults(evidence: Evidence, rule: FittedRule, task: Expectation) -> Iterator[Fault]:
    """The mistakes of a step size that has the wrong sign or size."""
    sizes, ratio = _step_sizes(evidence, rule), _step_size_ratio(evidence, rule, task)
    named = [each for each in evidence.named("step_size").values() if each > 0]
    is_constant, rates = is_close(sizes.min(), sizes.max()), rule.rates[np.isfinite(rule.rates)]
    usual = float(np.median(sizes))
    if sizes[0] < 0:
        yield mistakes.WRONG_SIGN, replace(rule, rates=-rule.rates)
    elif ratio and not is_close(ratio, 1, 3e-3):
        yield mistakes.wrong_step_size(ratio, task), replace(rule, rates=rule.rates / ratio)
    elif ratio and not is_close(rates.min(), rates.max()) and not task.has_schedule("step_size"):
        mistake = Mistake("wrong-step-size", "Its step size changes as it learns, and should stay the same.")
        yield mistake, replace(rule, rates=np.full(len(evidence), rates[0]))
    elif is_close(rates.min(), rates.max()) and not ratio and usual >= (_LARGEST_OWN_STEP_SIZE if task.grams else 2):
        counts = [round(usual / each) for each in named if is_close(usual / each, round(usual / each))]
        count = task.tilings if task.grams else next((each for each in counts if 1 < each <= 64), 1)
        sentence = f"Each update moves a value about {number(usual, 3)} times as far as its target, so it overshoots."
        yield (
            mistakes.not_divided(count) if count > 1 else Mistake("wrong-step-size", sentence),
            replace(rule, rates=rule.rates / max(count, 2)),
        )
    elif (
        is_constant
        and task.is_table
        and not task.given
        and named
        and not any(np.isclose(each, sizes[0], rtol=1e-3).any() for each in evidence.like("step_size"))
    ):
        # Another of its numbers in the place of α. Any other factor may be meant.
        others = [
            1.0,
            1 - named[-1],
            *(each for name in ("discount", "epsilon", "trace_decay") for each in evidence.named(name).values()),
        ]
        if any(is_close(sizes[0], each) for each in others):
            yield (
                wrong_setting("step_size", sizes[0], named[-1], task),
                replace(rule, rates=rule.rates * named[-1] / sizes[0]),
            )


def _cut_faults(evidence: Evidence, rule: FittedRule, task: Expectation, breaks_ties_in_order: bool) -> Iterator[Fault]:
    """The mistake of traces that are not cut just after the actions that are not greedy, or are random."""
    rows = evidence.ordinary & evidence.changed & (evidence.time > 0) & np.isfinite(rule.credit.amount)
    cuts = rows & (rule.credit.cuts if rule.credit.cuts is not None else False)
    strays = rows & ~np.any([evidence.is_greedy(each, NEAR) for each in evidence.choice_values], axis=0)
    extra = cuts & np.all([evidence.is_greedy(each) for each in evidence.choice_values], axis=0)
    ties = np.diff(np.sort(evidence.choice_values[0], axis=1))[:, -1] == 0
    should_cut = rule.following == "best" and task.asked.get("cut_traces", cuts.any())
    right, sentence = _with_credit(rule, cuts=strays if should_cut else None), ""
    if not should_cut and cuts.sum() > 2:
        sentence = "Its traces are cut, which this method's are not."
    elif should_cut and (strays & ~cuts).sum() > 0.1 * strays.sum() + 1:
        sentence = "Its traces are not cut after an action that is not greedy."
    elif (
        should_cut
        and extra.any()
        and (extra.sum() > strays.sum() + 8 or not (breaks_ties_in_order or (extra & ~ties).any()))
    ):
        sentence = "Its traces are cut at the wrong steps. An action that ties for the best counts as greedy."
    if sentence:
        yield Mistake("wrong-traces", sentence), right


def _first_difference(evidence: Evidence, rule: FittedRule, wrong_ending: int | None = None) -> Difference | None:
    """The first step at which a checked program differs from a rule, with both sets of numbers."""
    rule = replace(rule, rewards=np.where(np.isnan(rule.rewards), evidence.reward, rule.rewards))
    result = replay(evidence, rule, most_wrong=1, is_strict=True)
    wrong = [*result.wrong, *((each.step, each.best()) for each in result.endings if each.step == wrong_ending)]
    if not wrong:
        return None
    step, learner = min(wrong, key=lambda each: each[0])
    return difference_at(evidence, step, learner.values, learner.equations())


def _unexplained(evidence: Evidence, credit: Credit | None, task: Expectation) -> Judgement:
    """The judgement of a program that follows no known rule, with its first difference from the likeliest one."""
    if sentence := other_method(evidence, credit):
        return Judgement(doubt=f"{sentence} {BY_RESULT}", is_other_method=True)
    if not (credit or task.is_table) and _may_replace_shared_traces(evidence, task):
        return Judgement(
            doubt="Its traces may be replacing ones on features that overlap widely, which cannot be followed. "
            "Check it with accumulating traces, or with narrower features."
        )
    settings: dict[str, Any] = {"discount": 1.0, "trace_decay": 0.0, "n": 1, "epsilon": 0.1} | dict(task.asked)
    settings |= {
        name: [*evidence.named(name).values()][-1] for name in ("discount", "trace_decay") if evidence.named(name)
    }
    settings |= task.given
    if 0 < settings["discount"] * settings["trace_decay"] < _FAINT:
        return Judgement(doubt="Its traces fade too fast to be followed. Check it with a larger λ.")
    step, full = int(evidence.changed.argmax()), np.ones(len(evidence))
    gram = np.nan_to_num(credit.gram) if credit else np.eye(evidence.change.shape[1])
    if task.grams:
        gram = np.kron(task.grams[0], np.eye(evidence.actions))
    traces = task.asked.get(
        "traces", "dutch" if task.kind == "true-online-sarsa" else "accumulating" * bool(settings["trace_decay"])
    )
    n, fading = credit.n if credit and not task.kind else settings["n"], settings["discount"] * settings["trace_decay"]
    is_linear = credit is not None
    credit = (
        replace(credit, gram=gram)
        if credit and credit.traces
        else Credit(
            gram,
            evidence.pair,
            full,
            n,
            "own",
            "updated",
            traces,
            fading,
            features=next(iter(evidence.features), None),
        )
    )
    rewards = [evidence.reward, *evidence.series("reward")[1::2][:1]]
    differences = []
    for following in [_FOLLOWING.get(task.kind, "taken")] if task.kind else ("best", "taken"):
        for reward in rewards:
            rule = FittedRule(credit, following, settings["discount"], reward, full, settings["epsilon"] * full)
            sizes = [task.given["step_size"]] if task.grams and "step_size" in task.given else []
            sizes += evidence.named("step_size").values() if task.is_table else []
            differences.append(
                _first_difference(evidence, replace(rule, rates=full * [*sizes, _first_rate(evidence, rule, step)][0]))
            )
    difference = max(filter(None, differences), key=lambda each: each.step, default=None)
    sentence = f"It is not {task.title}." if task.kind else "Its values change by no known rule."
    return Judgement(None, [Mistake("", sentence)], [], difference, is_explained=False, has_fixed_credit=is_linear)


def _may_replace_shared_traces(evidence: Evidence, task: Expectation) -> bool:
    """Whether a program may use replacing traces on overlapping features of its own, which cannot be checked."""
    step = evidence.changed.argmax()
    shares = (evidence.change[step] / np.abs(evidence.change[step]).max()).reshape(-1, evidence.actions)[:-1]
    rows = (each[evidence.state[step]] / np.abs(each[evidence.state[step]]).max() for each in task.grams)
    if any(np.allclose(np.abs(shares).max(axis=1), np.abs(row[:-1]), atol=1e-3) for row in rows):
        return False
    is_binary = any(np.allclose(shares * count, np.round(shares * count), atol=1e-4) for count in range(1, 33))
    return (shares != 0).any(axis=1).sum() > 1 and (
        is_binary or bool(task.names & {"maximum", "fmax", "minimum", "where"})
    )


def _first_rate(evidence: Evidence, rule: FittedRule, step: int) -> float:
    """The step size with which a rule's first update would be as large as the checked program's."""
    wrong = replay(evidence, replace(rule, rates=1e-6 * rule.rates), is_strict=True).wrong
    moved = np.abs(wrong[0][1].values - evidence.before[wrong[0][0]]).max() if wrong else 0
    return float(1e-6 * np.abs(evidence.change[step]).max() / moved) if moved else 0.1
