"""Which method an Agent's updates on a chain are. The built-in rules give each step's change, from its own values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from mcgui.checking import mistakes
from mcgui.checking.differences import difference_at, error_equations
from mcgui.checking.evidence import Evidence
from mcgui.checking.fitting import minimised, solved
from mcgui.checking.mistakes import Expectation, Judgement, expected_value, is_close, wrong_setting
from mcgui.checking.results import Difference, Found, Mistake
from mcgui.core.records import Array
from mcgui.learners.emphatic_td import EmphaticTd
from mcgui.learners.gtd2 import Gtd2
from mcgui.learners.parts.predictor import Rule, Transition, Vectors
from mcgui.learners.td import Td
from mcgui.learners.tdc import Tdc
from mcgui.learners.tdrc import Tdrc

_TITLES = {"td": "TD(λ)", "tdc": "TDC", "gtd2": "GTD2", "tdrc": "TDRC", "emphatic-td": "Emphatic TD"}
_GRADIENT = "tdc", "gtd2", "tdrc"
_PARTS = {"w": "the weights", "v": "the second weights", "carried": "the trace or emphasis"}
_VALUES = np.zeros(0)  # Stands in for the weights, which are not seen.


class ChainEvidence(NamedTuple):
    """What the check recorded of a student's Agent on a Markov chain: features, importance ratios and values."""

    features: Array  # A row for each, and one of zeros for the end.
    ratios: Array  # For each step.
    is_read: Array  # For each step and value. Of a long chain, only the latest states are read.
    has_own_features: bool


class _Vector(NamedTuple):
    """A state's feature vector, whose product with a student's unknown weights is taken to be their reported value."""

    features: Array
    value: float

    def dot(self, weights: Array) -> float:
        return self.value if weights is _VALUES else float(self.features @ weights)

    def add_to(self, target: Array, amount: float) -> None:
        target += amount * self.features


@dataclass(frozen=True)
class _Guess:
    """A hypothesis about a student's Agent on a chain: which method it is, its settings, and any mistake."""

    kind: str
    discount: float
    trace_decay: float
    secondary_step_size: float
    regularisation: float
    departure: str = ""
    ratio_on_error_alone: bool = False  # Δv = β (ρ δ − x·v) x, which is also a published form.
    mistake: Mistake | None = None

    def rule(self) -> Rule:
        """The built-in update rule of this guess, with a step size of 1."""
        if self.kind in _GRADIENT:
            rule = (Gtd2 if self.kind == "gtd2" else Tdc)(1.0, self.secondary_step_size, self.discount)
            return Tdrc(Tdc(*rule), self.regularisation) if self.kind == "tdrc" else rule
        return (
            EmphaticTd(1.0, self.discount) if self.kind == "emphatic-td" else Td(1.0, self.discount, self.trace_decay)
        )


class _Fit:
    """The changes of the values that one hypothesis about an Agent predicts, with the step size that fits best."""

    def __init__(self, evidence: Evidence, chain: ChainEvidence, guess: _Guess) -> None:
        self.guess, self.records = guess, [SimpleNamespace() for _ in range(len(evidence))]
        features = np.eye(len(chain.features)) if chain.has_own_features else chain.features
        rows, weights = np.isfinite(evidence.change).all(axis=1), 1 / evidence.tolerance[:, None]
        changes = self._weight_changes(evidence, chain._replace(features=np.kron(features, np.eye(evidence.actions))))
        self.step_size, self.unit = np.nan, changes @ np.kron(features, np.eye(evidence.actions)).T
        self.unit *= (is_read := chain.is_read[: len(evidence)])
        if chain.has_own_features:
            self.changes = is_read * (changes @ solved((changes * weights)[rows], (evidence.change * weights)[rows]))
        else:
            series = [each / each[0] for each in evidence.series("step_size")[:1]]
            self.unit *= np.nan_to_num(series[0][:, None]) if series else 1
            self.step_size = solved(
                (self.unit * weights)[rows].reshape(-1, 1), (evidence.change * weights)[rows].ravel()
            )[0]
            self.changes = self.step_size * self.unit
        self.misfit = np.nan_to_num((self.changes - evidence.change) * weights, nan=1e9)[rows].ravel()
        self.agrees = np.abs(self.misfit).max() <= 2

    def _weight_changes(self, evidence: Evidence, chain: ChainEvidence) -> Array:
        """The change of the weights that the built-in rule makes in each step, for a step size of 1."""
        guess, size, actions = self.guess, chain.features.shape[1], evidence.actions
        rule, departure = guess.rule(), guess.departure
        changes, second, carried = np.zeros((len(evidence), size)), np.zeros(size), np.zeros(size)
        for step, ratio in enumerate(chain.ratios[: len(evidence)]):
            values, pair, next_state = evidence.before[step], evidence.pair[step], evidence.next_state[step]
            next_state = evidence.state[step] if departure == "stays" and not evidence.terminated[step] else next_state
            x, following = (
                _Vector(chain.features[pair], values.flat[pair]),
                _Vector(chain.features[next_state * actions], values[next_state].max()),
            )
            if departure == "all actions":
                x = x._replace(features=chain.features[pair - pair % actions :][:actions].sum(axis=0))
            if departure == "features alone":
                x, ratio = x._replace(features=ratio * x.features), 1.0
            if departure == "skips" and evidence.terminated[step]:
                continue
            carried = carried if evidence.time[step] or departure == "keeps" else 0 * carried
            made = []
            for each in (ratio, 1.0) if departure in _PARTS else (1.0 if departure == "no ratio" else ratio,):
                made.append({"w": np.zeros(size), "v": np.zeros(size), "carried": carried.copy()})
                transition = Transition(x, evidence.reward[step], following, following, each, 1.0, made[-1]["carried"])  # type: ignore[arg-type]
                rule.update(
                    transition, Vectors(_VALUES, second), Vectors(made[-1]["w"], made[-1]["v"]), self.records[step]
                )
            changes[step], added, carried = (made[-(name == departure)][name] for name in _PARTS)
            if guess.ratio_on_error_alone:
                x.add_to(added, guess.secondary_step_size * (ratio - 1) * self.records[step].extra)
            second = second + added
        return changes


def judge_chain(evidence: Evidence, chain: ChainEvidence, task: Expectation) -> Judgement:
    """Judge an Agent's updates on a chain: with the settings that it was given, or else those that fit best."""
    if chain.has_own_features and not chain.is_read[:, :-3].all():
        return Judgement(
            doubt="It has features of its own, which cannot be found on so long a chain. Use task.features."
        )
    settings = {"discount": 0.99, "trace_decay": 0.0, "secondary_step_size": 0.05, "regularisation": 1.0}
    for name, usual in settings.items():
        named = [*evidence.named(name).values()] if name != "regularisation" else []
        settings[name] = task.given.get(name, [task.asked.get(name, usual), *named][-1])
    right = _Guess(task.kind or ("td" if evidence.actions == 1 else "q-learning"), **settings)  # type: ignore[arg-type]
    guesses, fit = list(_guesses(right, task, chain)), None
    fits = (_Fit(evidence, chain, each) for each in guesses)
    if not (fit := next((each for each in fits if each.agrees), None)):
        start = evidence.where(np.arange(len(evidence)) < 150)
        fits = (
            _Fit(evidence, chain, _refined(start, chain, each))
            for each in guesses
            if not each.departure or each is guesses[2]
        )
        fit = next((each for each in fits if each.agrees and each.guess.secondary_step_size > 1e-6), None)
    if not fit and chain.has_own_features and right.kind in _GRADIENT:
        return Judgement(
            doubt="It has features of its own, so its second weights cannot be followed. Use task.features."
        )
    if not fit:
        mistake = Mistake("", f"It is not {task.title}." if task.kind else "Its values change by no known rule.")
        return Judgement(None, [mistake], [], _difference(evidence, chain, right, task), is_explained=False)
    guess, ratio = fit.guess, fit.step_size / task.given.get("step_size", abs(fit.step_size))
    found = Found.rounded(guess.kind, guess.discount, guess.trace_decay if guess.kind == "td" else None, 1)
    judgement = Judgement(found, [guess.mistake] if guess.mistake else [], step_size_ratio=ratio)
    if ratio < 0 or (ratio > 0 and not is_close(ratio, 1)):
        judgement.mistakes.append(mistakes.WRONG_SIGN if ratio < 0 else mistakes.wrong_step_size(ratio, task))
    if expected := expected_value("discount", guess.discount, evidence, task):
        judgement.mistakes.append(wrong_setting("discount", guess.discount, expected, task))
    is_simplest = is_close(guess.trace_decay, 0) and not task.asked.get("trace_decay")
    if guess.kind == right.kind == "td" and not is_simplest:
        wrong = mistakes.wrong_fading(guess.discount * guess.trace_decay, guess.discount, evidence, task)
        judgement.mistakes += wrong[:1] if wrong else []
    if guess.kind in _GRADIENT and not is_close(
        guess.secondary_step_size, task.given.get("secondary_step_size", guess.secondary_step_size)
    ):
        judgement.mistakes.append(
            wrong_setting("secondary_step_size", guess.secondary_step_size, right.secondary_step_size, task)
        )
    if judgement.mistakes:
        right = replace(right, ratio_on_error_alone=guess.ratio_on_error_alone and right.kind in _GRADIENT)
        judgement.difference = _difference(evidence, chain, right if task.kind else replace(guess, departure=""), task)
    return judgement


def _guesses(right: _Guess, task: Expectation, chain: ChainEvidence) -> Iterator[_Guess]:
    """The hypotheses to test on an Agent: the method that is asked for, that method with each mistake, then others."""
    others = [each for each in _TITLES if each != right.kind] if right.kind in _TITLES else []
    departures = {
        "no ratio": Mistake(
            "missing-ratio", "The update is not weighted by ρ, so it learns the behaviour policy's values."
        ),
        **{
            part: Mistake("missing-ratio", f"The ratio ρ is missing from the update of {words}.")
            for part, words in _PARTS.items()
        },
        "features alone": Mistake(
            "missing-ratio", "The ratio ρ weights the new features alone, and should weight the whole trace."
        ),
        "keeps": mistakes.KEEPS_TRACES,
        "skips": mistakes.SKIPS_AT_GOAL,
        "stays": mistakes.STAYS,
        "all actions": mistakes.ALL_ACTIONS,
    }
    guesses = [right, replace(right, trace_decay=0.0)]
    guesses += [replace(right, departure=name, mistake=mistake) for name, mistake in departures.items()]
    for kind in others:
        mistake = (
            Mistake("wrong-method", f"It learns as {_TITLES[kind]} does, not as {task.title}.") if task.kind else None
        )
        guesses.append(replace(right, kind=kind, mistake=mistake))
    for guess in (each for each in guesses if not (chain.has_own_features and each.kind in _GRADIENT)):
        yield from (
            replace(guess, ratio_on_error_alone=each) for each in (False, True)[: 1 + (guess.kind in _GRADIENT)]
        )


def _refined(evidence: Evidence, chain: ChainEvidence, guess: _Guess) -> _Guess:
    """A hypothesis about an Agent's method, with the γ, and the λ or β, that fit its updates best."""
    names = ["discount", *["trace_decay"] * (guess.kind == "td"), *["secondary_step_size"] * (guess.kind in _GRADIENT)]

    def guessed(numbers: Array) -> _Guess:
        return replace(guess, **dict(zip(names, numbers.tolist(), strict=True)))

    start = np.array([vars(guess)[each] or 0.1 for each in names])
    return guessed(minimised(lambda each: _Fit(evidence, chain, guessed(each)).misfit, start, rounds=8))


def _difference(evidence: Evidence, chain: ChainEvidence, right: _Guess, task: Expectation) -> Difference | None:
    """The first step on a chain at which a student's Agent differs from the correct update rule."""
    fit, first = _Fit(evidence, chain, right), evidence.changed.argmax()
    own_size = np.abs(evidence.change[first]).max() / (np.abs(fit.unit[first]).max() or 1)
    changes = fit.changes if chain.has_own_features else fit.unit * task.given.get("step_size", own_size)
    for step in np.flatnonzero(np.abs(changes - evidence.change).max(axis=1) > 2 * evidence.tolerance)[:1]:
        names = ("V(S′)", "V(S)") if evidence.actions == 1 else ("max q(S′, ·)", "q(S, A)")
        expected = evidence.before[step] + changes[step].reshape(evidence.before.shape[1:])
        return difference_at(evidence, step, expected, error_equations(fit.records[step], right.discount, *names))
    return None
