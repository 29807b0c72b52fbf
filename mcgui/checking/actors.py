"""Whether an Agent's policy learns as that of actor-critic or REINFORCE does.

The logarithms of its probabilities, less their mean, are its preferences. They are linear in the features too.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from mcgui.checking.differences import difference_at
from mcgui.checking.evidence import Evidence
from mcgui.checking.fitting import minimised, solved
from mcgui.checking.mistakes import (
    BY_RESULT,
    NO_LEARNING,
    WRONG_SIGN,
    Expectation,
    Judgement,
    expected_value,
    wrong_setting,
)
from mcgui.checking.replay import replay
from mcgui.checking.results import Found, Mistake
from mcgui.checking.updates import judge_updates
from mcgui.core.records import Array

_WRONG_GRADIENT = Mistake(
    "wrong-policy-gradient", "Its preferences do not move by the error times the gradient of ln π(A | S)."
)
_NO_CRITIC = "Its critic cannot be seen. Let values(self, state) return the state's value, as one number."


def _actor_and_critic(both: Evidence) -> tuple[Evidence, Evidence]:
    """Split a checked program's recorded values into those of its actor (preferences) and of its critic."""
    logarithms = [np.log(np.where(each[:, :, 1:] > 1e-9, each[:, :, 1:], np.nan)) for each in (both.before, both.after)]
    before, after = (each - each.mean(axis=2, keepdims=True) for each in logarithms)
    critic = replace(both, before=both.before[:, :, :1], after=both.after[:, :, :1], action=0 * both.action)
    return replace(both, before=before, after=after), critic


def judge_scripts_actor(both: Evidence, task: Expectation) -> Judgement:
    """Judge a policy-gradient script. Its actor is wrong only if it moves the taken action's preference alone.

    Any other departure may be meant: features that the actions share, normalised returns, or a bonus for entropy.
    """
    judgement, (actor, _) = judge_actor(both, task), _actor_and_critic(both)
    steps = np.flatnonzero(actor.ordinary & actor.changed)
    others = steps[:, None], actor.state[steps, None], (actor.action[steps, None] + [1, 2]) % 3
    moves = actor.after[others] - actor.before[others]
    are_apart = np.ptp(actor.before[others], axis=1) > 1e-3  # Then the gradient moves the two by different amounts.
    is_alone = np.ptp(moves, axis=1) < 1e-5 * np.abs(moves).max(axis=1)
    critics = [each for each in judgement.mistakes if each.name and each != _WRONG_GRADIENT]
    if are_apart.sum() > 10 and is_alone[are_apart].mean() > 0.9:
        sentence = "It moves only the taken action's preference. The gradient of ln π(A | S) moves the others too."
        return replace(judgement, mistakes=[*critics, _WRONG_GRADIENT._replace(sentence=sentence)], is_explained=True)
    is_critics = (
        judgement.found and judgement.found.method == "actor-critic" and _WRONG_GRADIENT not in judgement.mistakes
    )
    if judgement.doubt or (judgement.mistakes and not (critics or is_critics)):
        return Judgement(doubt=f"It learns a policy, by a rule that cannot be followed. {BY_RESULT}")
    return judgement


def judge_actor(both: Evidence, task: Expectation) -> Judgement:
    """Judge a program as actor-critic if its policy changes within episodes, and otherwise as REINFORCE."""
    actor, critic = _actor_and_critic(both)
    if not actor.changed.any():
        return Judgement(
            mistakes=[Mistake(NO_LEARNING.name, "Its probabilities never change, so the actor does not learn.")]
        )
    is_online = (actor.changed & ~actor.ends).any()
    judgement = _actor_critic(actor, critic, task) if is_online else _reinforce(actor, critic, task)
    if judgement.found and task.kind not in ("", judgement.found.method):
        when = "at every step" if is_online else "only at an episode's end"
        judgement.mistakes.append(Mistake("wrong-method", f"It learns {when}, which {task.title} does not."))
    return judgement


def _actor_critic(actor: Evidence, critic: Evidence, task: Expectation) -> Judgement:
    """Judge an Agent as actor-critic: the critic as Sarsa(λ) with one action, and the actor by the same errors."""
    if not critic.changed.any():
        return Judgement(doubt=_NO_CRITIC)
    judgement, rule = judge_updates(critic, replace(task, kind=""), False)
    if not (rule and judgement.found):
        return judgement
    judgement.found = judgement.found._replace(method="actor-critic", trace_decay=judgement.found.trace_decay or 0.0)
    if judgement.mistakes:
        return judgement
    errors = replay(critic, rule).errors
    scores = np.eye(actor.actions)[actor.action] - _softmax(actor.before[np.arange(len(actor)), actor.state])

    def updates(fading: float, discount: float, rates: Array) -> Array:
        traces, history = np.zeros(actor.before.shape[1:]), []
        for time, state, score in zip(actor.time, actor.state, scores, strict=True):
            traces = fading * traces if time else np.zeros(traces.shape)
            traces[state] += discount**time * score
            history.append(traces)
        return np.array(history) * (errors * rates)[:, None, None]

    fits = []
    for discount, rates in product((rule.discount, 1.0), (rule.rates, np.ones(len(actor)))):
        misfit = lambda each: _fitted(actor, updates(each[0], discount, rates))[1]  # noqa: B023, E731
        fading = minimised(misfit, np.array([rule.credit.fading or 1e-3]), rounds=6)[0]
        fits.append((*_fitted(actor, made := updates(fading, discount, rates)), made))
        if np.abs(fits[-1][1]).max(initial=0) <= 2:
            break
    gram, misfits, made = min(fits, key=lambda each: np.abs(each[1]).max(initial=0))
    return _with_actor(judgement, actor, gram, misfits, made)


def _with_actor(judgement: Judgement, actor: Evidence, gram: Array, misfits: Array, updates: Array) -> Judgement:
    """Add a mistake to a check's findings if the actor's changes do not follow the policy gradient."""
    is_wrong = not np.abs(misfits).max(initial=0) <= 2
    if is_wrong or np.trace(gram) < 0:
        judgement.mistakes.append(_WRONG_GRADIENT if is_wrong else WRONG_SIGN)
        step = int(actor.changed.argmax())
        size = np.abs(actor.change[step]).max() / (np.abs(updates[step]).max() or 1)
        expected = actor.before + size * np.einsum("ij,tia->tja", np.abs(gram) / np.abs(gram).max(), updates)
        for step in np.flatnonzero(np.abs(expected - actor.after).max(axis=(1, 2)) > 20 * actor.tolerance + 1e-5)[:1]:
            judgement.difference = difference_at(actor, step, expected[step], [], "h")
    return judgement


def _fitted(evidence: Evidence, updates: Array, gram: Array | None = None) -> tuple[Array, Array]:
    """Fit the matrix of feature overlaps that best turns these updates into the observed changes, with its misfit."""
    rows = np.isfinite(evidence.change).all(axis=1) & np.isfinite(updates).all(axis=(1, 2))
    weights = 1 / (evidence.tolerance[rows, None, None] + 1e-6)
    made, seen = (
        (each[rows] * weights).transpose(0, 2, 1).reshape(-1, updates.shape[1])
        for each in (updates, evidence.after - evidence.before)
    )
    gram = solved(made, seen) if gram is None else gram
    return gram, (made @ gram - seen).ravel()


def _reinforce(actor: Evidence, critic: Evidence, task: Expectation) -> Judgement:
    """Judge an Agent as REINFORCE, whose updates may be made in turn, or all from an episode's first weights."""
    discount = task.given.get("discount", [task.asked.get("discount", 1.0), *actor.named("discount").values()][-1])
    has_baseline, errors, fits = bool(critic.changed.any()), [], []
    for in_turn, completes, gamma in product((True, False), (True, False), dict.fromkeys([discount, 1.0])):
        returns = _returns(critic, gamma, completes and has_baseline)
        _, misfits, _, made = _episodic(critic, returns, in_turn) if has_baseline else (0, np.zeros(1), 0, returns)
        errors += [(gamma, made)] if np.abs(misfits).max(initial=0) <= 2 else []
        if errors and has_baseline:
            break
    if not errors:
        return Judgement(mistakes=[Mistake("", "Its baseline does not move toward the returns.")], is_explained=False)
    for (gamma, made), in_turn, is_weighted in product(errors[:2], (True, False), (True, False)):
        fits.append((gamma, *_episodic(actor, made * (gamma**actor.time if is_weighted else 1), in_turn)[:3]))
        if np.abs(fits[-1][2]).max(initial=0) <= 2:
            break
    gamma, *fit = min(fits, key=lambda each: np.abs(each[2]).max(initial=0))
    judgement = _with_actor(Judgement(Found.rounded("reinforce", gamma, None, None)), actor, *fit)
    if judgement.mistakes and not has_baseline and task.asked.get("baseline", False):
        return Judgement(doubt=_NO_CRITIC)
    if not judgement.mistakes and (expected := expected_value("discount", gamma, actor, task)):
        judgement.mistakes.append(wrong_setting("discount", gamma, expected, task))
    return judgement


def _returns(critic: Evidence, discount: float, completes: bool) -> Array:
    """Each step's return. With `completes`, the baseline's last value is added where an episode was cut off."""
    returns, following = np.zeros(len(critic)), 0.0
    for step in reversed(range(len(critic))):
        if critic.ends[step]:
            following = critic.before[step, critic.next_state[step], 0] * (completes and not critic.terminated[step])
        returns[step] = following = critic.reward[step] + discount * following
    return returns


def _episodic(evidence: Evidence, targets: Array, in_turn: bool) -> tuple[Array, Array, Array, Array]:
    """Fit a REINFORCE agent's baseline or preferences. Returns the overlap matrix, misfits, updates and errors."""
    upper, errors, one_hot = np.triu_indices(len(evidence.states)), targets.copy(), np.eye(evidence.actions)

    def updates(gram: Array) -> Array:
        made, total = np.zeros(evidence.before.shape), np.zeros(evidence.before.shape[1:])
        for step, state in enumerate(evidence.state.tolist()):
            now = evidence.before[step, state] + gram[:, state] @ total
            if evidence.actions == 1:
                errors[step] = targets[step] - now[0]
            total[state] += errors[step] * (one_hot[evidence.action[step]] - _softmax(now) if len(now) > 1 else 1)
            if evidence.ends[step]:
                made[step], total = total, np.zeros(total.shape)
        return made

    def symmetric(numbers: Array) -> Array:
        gram = np.zeros((len(evidence.states),) * 2)
        gram[upper] = gram.T[upper] = numbers
        return gram

    gram = np.zeros((len(evidence.states),) * 2)
    for _ in range(3 if in_turn else 1):
        gram = _fitted(evidence, updates(gram))[0]
    if in_turn:
        gram = symmetric(
            minimised(lambda each: _fitted(evidence, updates(symmetric(each)), symmetric(each))[1], gram[upper], 0.5, 5)
        )
    made = updates(gram * in_turn)
    return gram, _fitted(evidence, made, gram)[1], made, errors


def _softmax(preferences: Array) -> Array:
    shares = np.exp(preferences - preferences.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
