"""Finding how a checked program assigns credit: which values each update moves, and in what proportions.

With linear features, an update of one state and action moves all values along one row of the features' Gram matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Literal

import numpy as np

from mcgui.checking.evidence import Evidence
from mcgui.checking.fitting import minimised
from mcgui.core.records import Array

Place = Literal["own", "next action", "next state", "next pair", "first state"]
Traces = Literal["", "accumulating", "replacing", "clearing", "dutch"]
_SMALL_TRACE = 0.051  # A program may drop traces below this.
_FITTED_STEPS = 70


@dataclass(frozen=True, eq=False)
class Credit:
    """How a checked program shares each TD error among its values: by one state and action, or by traces."""

    gram: Array  # A row for each state and action. It is NaN for those that were never updated.
    pair: Array  # The state and action whose value is the estimate in each step's error.
    amount: Array  # Each step's α δ, in the Gram matrix's units. NaN where it could not be measured.
    n: int = 1
    place: Place = "own"
    # The estimate in the error: the updated value, that of S and A though the update goes elsewhere, or that of S and A
    # as it was before the last update.
    reads: Literal["updated", "own", "stale"] = "updated"
    traces: Traces = ""
    fading: float = 0.0  # γ λ.
    cuts: Array | None = None  # Whether the traces were cut before each step.
    dropped: Array | None = None  # The values that each step left alone, if small traces are dropped.
    features: tuple[Array, Array] | None = None  # If given, replacing traces are kept by feature, and not by state.

    @cached_property
    def by_feature(self) -> tuple[Array, Array] | None:
        """The states' feature vectors, if the program keeps its traces by feature, and not by state."""
        return self.features if self.traces in ("replacing", "clearing") else None

    def no_traces(self, evidence: Evidence) -> Array:
        """The eligibility traces at an episode's start, which are all zero."""
        return np.zeros((self.by_feature[0].shape[1] if self.by_feature else len(evidence.states), evidence.actions))

    def drop_small(self, traces: Array, step: int) -> None:
        """Clear the small traces of values that a step left alone, if the program drops traces."""
        if self.dropped is not None and not self.by_feature and not self.dropped[step].all():
            traces[self.dropped[step].reshape(traces.shape) & (traces < _SMALL_TRACE)] = 0

    def mark(self, traces: Array, state: int, action: int, overlaps: Array) -> None:
        """Add a state and action to the eligibility traces. `overlaps` has the states' feature overlaps."""
        if self.by_feature:
            own, old = self.by_feature[0][state], traces[:, action].copy()
            traces[own != 0] *= self.traces != "clearing"
            traces[:, action] = np.where(np.abs(own) >= np.abs(old), own, old)
        elif self.traces == "accumulating":
            traces[state, action] += 1
        elif self.traces == "dutch":
            traces[state, action] += 1 - overlaps[:, state] @ traces[:, action]
        else:
            alike = overlaps[state] >= 0.999 * overlaps[state, state]  # Those in the same cell of a coarse table.
            traces[alike, slice(None) if self.traces == "clearing" else action] = 0
            traces[state, action] = 1

    def spread(self, traces: Array, overlaps: Array) -> Array:
        """How all the values change when step size × TD error is 1, given the eligibility traces."""
        if self.by_feature:
            return self.by_feature[1] @ traces
        change = overlaps.T @ traces
        if self.traces in ("replacing", "clearing"):
            shared = overlaps - np.diag(np.diag(overlaps))
            lesser = np.minimum(traces[..., :, None, :], traces[..., None, :, :])
            change = change - np.einsum("ij,...ija->...ja", shared, lesser)
        return change


def credit_of(evidence: Evidence) -> Credit | None:
    """Find the simplest account of which values a program's updates move: one state and action, or traces."""
    rows = evidence.ordinary & evidence.changed
    if not rows.any():
        return None
    first = evidence.state[np.searchsorted(evidence.episode, evidence.episode)]
    places: dict[Place, Array] = {
        "own": evidence.pair,
        "next action": evidence.state * evidence.actions + evidence.next_action,
        "next state": evidence.next_state * evidence.actions + evidence.action,
        "next pair": evidence.next_state * evidence.actions + evidence.next_action,
        "first state": first * evidence.actions + evidence.action,
    }
    delays: list[tuple[Place, int]] = [("own", lag) for lag in range(min(evidence.time[rows][0], 64) + 1)]
    for place, lag in [delays[0], *((each, 0) for each in list(places)[1:]), *delays[1:]]:
        if found := _one_pair_credit(evidence, np.roll(places[place], lag), rows & (evidence.time >= lag)):
            return replace(found, n=lag + 1, place=place)
    return trace_credit(evidence)


def _one_pair_credit(evidence: Evidence, pair: Array, rows: Array) -> Credit | None:
    """Test whether each update moves only one state and action, with the states that share its features."""
    size, amount = evidence.change.shape[1], evidence.change[np.arange(len(evidence)), pair]
    change, tolerance, pairs, own = evidence.change[rows], evidence.tolerance[rows], pair[rows], amount[rows]
    if len(pairs) < len(set(pairs)) + 5 or (np.abs(own) < 1e-4 * np.abs(change).max(axis=1) - tolerance).any():
        return None
    weights = np.eye(size)[pairs].T * own / tolerance**2
    gram = weights @ change / (weights @ own)[:, None]
    if (np.abs(change - own[:, None] * gram[pairs]).max(axis=1) > tolerance).any():
        return None
    overlaps, is_known = _overlaps(gram, evidence.actions), ~np.isnan(gram[:, 0])
    scales = _scales(overlaps).repeat(evidence.actions)
    by_action = np.kron(overlaps, np.eye(evidence.actions))
    if not (np.abs(by_action - gram)[is_known] > 1e-2).any():  # Then the actions that it never took are alike.
        gram = np.where(is_known[:, None], gram, by_action)
    return Credit(gram * scales[:, None], pair, amount / scales[pair])


def _overlaps(gram: Array, actions: int) -> Array:
    """The matrix of feature overlaps between states, from the first action of each whose updates were seen."""
    blocks = [gram[each::actions, each::actions] for each in range(actions)]
    overlaps = blocks[0]
    for block in blocks[1:]:
        overlaps = np.where(np.isnan(overlaps), block, overlaps)
    return overlaps


def _scales(rows: Array) -> Array:
    """The factors on the rows of an overlap matrix with a unit diagonal that make it symmetric."""
    weights = np.nan_to_num(np.sqrt(np.abs(rows * rows.T)))
    first, second = np.nonzero(np.triu(weights > 1e-5, 1))
    matrix = (np.eye(len(rows))[first] - np.eye(len(rows))[second]) * weights[first, second, None]
    ratios = np.log(np.abs(rows[second, first] / rows[first, second])) * weights[first, second]
    return np.exp(np.linalg.lstsq(matrix, ratios, rcond=1e-7)[0]) if len(first) else np.ones(len(rows))


def trace_credit(evidence: Evidence, dutch_size: float = 0.0) -> Credit | None:
    """The eligibility traces that explain a program's updates, if any do. `dutch_size` asks for dutch ones."""
    usable = evidence.ordinary & evidence.changed & (evidence.time < _FITTED_STEPS)
    episodes, counts = np.unique(evidence.episode[usable], return_counts=True)
    begins_late = evidence.time[evidence.changed.argmax()] > 1  # A warm-up ended inside the first episode.
    counts[:1] *= not begins_late or len(counts) == 1
    if not len(counts) or counts.max() < 8:
        return None
    chosen = (evidence.episode == episodes[np.argmax(counts >= min(counts.max(), 40))]) & (
        evidence.time < _FITTED_STEPS
    )
    part, start = evidence.where(chosen), _first_overlaps(evidence)
    cuts: list[Array | None] = [None, _measured_cuts(evidence, start)]
    cuts += [~evidence.is_greedy(each) & np.isfinite(each[:, 0]) for each in evidence.choice_values]
    kinds: tuple[Traces, ...] = "accumulating", "replacing", "clearing"
    guess = Credit(start, evidence.pair, evidence.reward)

    def ranked(cuts: list[Array | None], dropped: Array | None) -> list[_TraceFit]:
        distinct = {each is None or each[chosen][1:].tobytes(): each for each in cuts[::-1]}.values()
        guesses = (replace(guess, traces=kind, cuts=cut, dropped=dropped) for cut in distinct for kind in kinds)
        return sorted((_TraceFit(part, each, chosen) for each in guesses), key=lambda each: round(np.log(each.cost), 1))

    def fits() -> Iterator[_TraceFit]:
        if dutch_size:
            yield _TraceFit(part, replace(guess, gram=start * dutch_size, traces="dutch"), chosen)
            return
        yield from ranked(cuts[:1], None)
        yield from ranked(cuts[1:], None)
        yield from ranked(cuts[:2], evidence.change == 0)[:3]
        yield from (_TraceFit(part, replace(guess, gram=start * each, traces="dutch"), chosen) for each in (0.4, 0.05))
        for (rows, weighted), cut, kind in product(evidence.features, cuts, kinds[1:]):
            given = replace(guess, gram=weighted @ rows.T, traces=kind, cuts=cut, features=(rows, weighted))
            yield _TraceFit(part, given, chosen)

    if not (found := next(filter(None, (each.refined() for each in fits())), None)):
        return None
    if abs(found.fading) < 1e-3 and found.traces != "dutch":
        return replace(_measured(evidence, replace(found, fading=0.0), part.episode[0]), traces="")
    # Cuts, dropped traces and the revisits that tell the kinds apart may show only in later episodes.
    seen, measured = _measured_cuts(evidence, found.gram[:: evidence.actions, :: evidence.actions]), []
    early = evidence.ordinary & ~evidence.follows_gap
    alike = dict.fromkeys([found.traces, *kinds[:2]])
    for dropped, kind, cut in product([found.dropped, evidence.change == 0], alike, [found.cuts, seen, *cuts[2:]]):
        measured.append(_measured(evidence, replace(found, traces=kind, cuts=cut, dropped=dropped), part.episode[0]))
        if found.traces == "dutch" or not np.isnan(measured[-1].amount[early]).any():
            break
    return min(measured, key=lambda each: np.isnan(each.amount[early]).sum())


def _first_overlaps(evidence: Evidence) -> Array:
    """A first estimate of the states' feature overlaps, from the steps at which an episode first takes an action."""
    rows = np.eye(evidence.before.shape[1])
    firsts = np.unique(evidence.episode * evidence.actions + evidence.action, return_index=True)[1]
    for step in firsts[::-1]:
        change = evidence.change[step, evidence.action[step] :: evidence.actions]
        if evidence.ordinary[step] and (own := change[evidence.state[step]]):
            rows[evidence.state[step]] = change / own
    is_sparse = (rows == 0).mean() > 0.4  # Then what is not mutual comes from traces that were kept.
    rows = np.where(is_sparse & (rows.T == 0) & (np.arange(len(rows)) < len(rows) - 1), 0, rows)
    rows *= _scales(rows)[:, None]
    rows[-1, :-1] = rows[:-1, -1]
    return rows


def _measured_cuts(evidence: Evidence, overlaps: Array) -> Array:
    """The steps at which a checked program cut its eligibility traces, as its changes of the values show."""
    alone = np.kron(overlaps, np.eye(evidence.actions))[evidence.pair]
    is_alone = np.abs(_left_over(evidence.change, alone[:, None])[1]).max(axis=1) <= 10 * evidence.tolerance
    repeats = evidence.pair == np.roll(evidence.pair, 1)
    return is_alone & evidence.changed & ~(repeats & evidence.is_greedy(evidence.choice_values[0]))


def _left_over(change: Array, directions: Array) -> tuple[Array, Array]:
    """Project each step's change of the values on one or two directions. Returns the coefficients and remainders."""
    first, second = directions[:, 0], directions[:, -1]

    def along(direction: Array, vector: Array) -> Array:
        return np.sum(direction * vector, axis=1, keepdims=True) / (
            np.sum(direction**2, axis=1, keepdims=True) + 1e-300
        )

    multiple = along(first, change)
    if directions.shape[1] == 1:
        return multiple[:, 0], change - multiple * first
    across = second - (shared := along(first, second)) * first
    across *= np.abs(across).max(axis=1, keepdims=True) > 1e-4 * np.abs(second).max(axis=1, keepdims=True)
    other = along(across, change)
    return (multiple + other * (1 - shared))[:, 0], change - multiple * first - other * across


def _history(evidence: Evidence, credit: Credit, overlaps: Array, traces: Array | None = None) -> Array:
    """The eligibility traces at each step of one episode."""
    traces = credit.no_traces(evidence) if traces is None else traces
    history = np.zeros((len(evidence), *traces.shape))
    for step, (state, action) in enumerate(zip(evidence.state.tolist(), evidence.action.tolist(), strict=True)):
        traces = traces * (0.0 if credit.cuts is not None and credit.cuts[step] else credit.fading)
        credit.drop_small(traces, step)
        credit.mark(traces, state, action, overlaps)
        history[step] = traces
    return history


def _directions(evidence: Evidence, credit: Credit, history: Array, overlaps: Array) -> Array:
    """The directions in which each step's update may move a program's values, given its eligibility traces."""
    along = credit.spread(history, overlaps).reshape(len(evidence), 1, -1)
    if credit.traces != "dutch":
        return along
    return np.concatenate([along, np.kron(overlaps, np.eye(evidence.actions))[evidence.pair, None]], axis=1)


def _credit_in_steps(credit: Credit, kept: Array) -> Credit:
    """The fitted account of a program's eligibility traces, restricted to some of its steps."""
    cuts, dropped = (None if each is None else each[kept] for each in (credit.cuts, credit.dropped))
    return replace(credit, cuts=cuts, dropped=dropped)


class _TraceFit:
    """Fits γλ and the states' feature overlaps to one episode of a checked program, for one kind of trace."""

    def __init__(self, part: Evidence, guess: Credit, chosen: Array) -> None:
        self._part, self._guess, self._rows = part, guess, part.ordinary & part.changed
        self._upper, own = np.triu_indices(len(guess.gram)), _credit_in_steps(guess, chosen)
        self._sizes = np.abs(part.change[self._rows]).max(axis=1) + 100 * part.tolerance[self._rows]
        self._history = lru_cache(lambda fading: _history(part, replace(own, fading=fading), guess.gram))
        self._own = own
        grams = guess.gram, np.diag(np.full(len(guess.gram), guess.gram[part.state[0], part.state[0]]))
        free = [np.zeros(0)] if guess.features else [each[self._upper] for each in grams]
        starts = [np.append(fading, each) for fading in (0.12, 0.4, 0.65, 0.88) for each in free]
        self.cost, self._start = min(
            ((np.sum(self._misfit(each) ** 2) + 1e-9, each) for each in starts), key=lambda each: each[0]
        )

    def refined(self) -> Credit | None:
        """The traces with the γλ and feature overlaps that fit best. None if even those disagree with the episode."""
        numbers = minimised(self._misfit, self._start, 1e-8)
        gaps = np.abs(self._misfit(numbers)).reshape(len(self._sizes), -1).max(axis=1) * self._sizes
        if not (gaps <= self._part.tolerance[self._rows]).all():
            return None
        gram = np.kron(self._overlaps(numbers), np.eye(self._part.actions))
        return replace(self._guess, gram=gram, fading=float(numbers[0]))

    def _overlaps(self, numbers: Array) -> Array:
        """The matrix of feature overlaps that the fit's parameters, after the first, stand for."""
        if self._guess.features:
            return self._guess.gram
        overlaps = np.zeros(self._guess.gram.shape)
        overlaps[self._upper] = overlaps.T[self._upper] = numbers[1:]
        if self._guess.traces != "dutch":  # Then the Gram matrix's size is free, so one entry is held.
            first = self._part.state[0]
            overlaps[first, first] = self._guess.gram[first, first]
        return overlaps

    def _misfit(self, numbers: Array) -> Array:
        overlaps, kind = self._overlaps(numbers), self._guess.traces
        if kind == "dutch":
            history = _history(self._part, replace(self._own, fading=numbers[0]), overlaps)
        else:
            history = self._history(numbers[0])
        directions, change = (
            _directions(self._part, self._own, history, overlaps)[self._rows],
            self._part.change[self._rows],
        )
        return np.nan_to_num(_left_over(change, directions)[1] / self._sizes[:, None], nan=9.0).ravel()


def _measured(evidence: Evidence, credit: Credit, fitted: int) -> Credit:
    """Measure step size × TD error at each step of a program with traces, which it may or may not clear."""
    overlaps, amount, last = credit.gram[:: evidence.actions, :: evidence.actions], [], credit.no_traces(evidence)
    for episode in np.unique(evidence.episode):
        part, own = evidence.where(kept := evidence.episode == episode), _credit_in_steps(credit, kept)
        tries = []
        for history in (_history(part, own, overlaps, each) for each in (None, last)):
            directions = _directions(part, own, history, overlaps)
            amounts, left = _left_over(np.nan_to_num(part.change), directions)
            fits = np.abs(left).max(axis=1) <= part.tolerance
            if own.cuts is not None or own.dropped is not None:  # What it did in unread steps is not known.
                fits &= ~part.follows_gap
            if own.traces == "dutch":  # They depend on α, which may be another in other episodes.
                is_apart = np.abs(_left_over(directions[:, 0], directions[:, 1:])[1]).max(axis=1)
                is_apart = is_apart > 0.03 * np.abs(directions[:, 0]).max(
                    axis=1
                )  # Or the two terms cannot be told apart.
                fits &= (part.time == 0) | (is_apart & (episode == fitted))
            tries.append((np.where(fits, amounts, np.nan), history[-1]))
            if own.traces == "dutch" or not np.isnan(tries[0][0][part.ordinary]).any():
                break
        amounts, last = min(tries, key=lambda each: np.isnan(each[0]).sum())
        amount.append(amounts)
    return replace(credit, amount=np.concatenate(amount))
