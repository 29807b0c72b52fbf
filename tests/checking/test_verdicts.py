import pickle

import numpy as np
import pytest

import mcgui
from mcgui.runs.starting import new_run
from mcgui.storage.configs import load_config
from mcgui.students.describing import with_program
from tests.checking.students import (
    ACTOR_CRITIC,
    CHAIN_Q,
    DOUBLE_Q,
    EMPHATIC,
    EXPECTED,
    GTD2,
    IN_DICTIONARIES,
    MONTE_CARLO,
    N_STEP,
    N_STEP_IN_ACT,
    NETWORK,
    Q_LAMBDA,
    Q_LEARNING,
    REINFORCE,
    REPLAY,
    SARSA,
    SARSA_A_STEP_LATE,
    SARSA_IN_ACT,
    SARSA_LAMBDA,
    TD,
    TDC,
    TDRC,
    TRUE_ONLINE,
    as_class,
    edited,
)  # fmt: skip

ZEROS = "np.zeros((task.feature_count, task.action_count))"
VALUES = "return self.task.features(state) @ self.weights"
KEYWORDS = "task, step_size=0.5, epsilon=0.1, discount=1.0, trace_decay=0.9):"
FLOAT32 = ZEROS, ZEROS[:-1] + ", np.float32)"
SPARSE = VALUES, "return list(self.weights[self.task.active(state)[::-1]].sum(axis=0))"
RANDOM_START = ZEROS, "task.rng.uniform(-2, 0, (task.feature_count, 3)) / task.tilings"
UNSEEDED_START = ZEROS, "np.random.default_rng().uniform(-0.1, 0, (task.feature_count, 3))"
PYTHON_RANDOM = [("self.task.rng.random", "random.random"), ("self.task.rng.choice", "random.choice")]
ACCUMULATING = (
    "np.maximum(self.z[:, action], self.task.features(state))",
    "self.z[:, action] + self.task.features(state)",
)
DECAY = "        self.z *= self.gamma * self.lam\n"
DECAY_FIRST = [(DECAY, ""), ("        delta =", DECAY + "        delta =")]
DROPPING = DECAY, DECAY + "        self.z[self.z < 0.01] = 0\n"
AFRESH = "len(self.window) * ahead", "len(self.window) * (0 if terminated else self.values(next_state)[following])"
NOT_DIVIDED = "step_size / task.tilings", "step_size"
NO_DISCOUNT = "self.gamma * ahead", "ahead"
FIRST_TIE = "self.task.rng.choice(np.flatnonzero(q == q.max()))", "q.argmax()"
AT_LIMIT = "0.0 if terminated else", "0.0 if terminated or truncated else"
KEPT = "        if terminated or truncated:\n            self.z[:] = 0\n", ""
EPSILON_DECAYS = (
    "        self.move(state, action, reward",
    "        self.epsilon *= 0.9 if terminated or truncated else 1\n        self.move(state, action, reward",
)
STEP_SIZE_DECAYS = EPSILON_DECAYS[0], EPSILON_DECAYS[1].replace("epsilon", "alpha")
GREEK = [("discount", "gamma"), ("trace_decay", "lam"), ("step_size", "alpha"), ("epsilon", "eps")]
BARE_NUMBERS = [
    (KEYWORDS, "task):"),
    ("step_size / task", "0.4 / task"),
    ("self.epsilon, self.gamma, self.lam, self.n = epsilon, discount, trace_decay, 1", ""),
    ("self.epsilon", "0.1"),
    ("self.gamma", "0.99"),
]
ON_ERROR_ALONE = "rho * (delta - self.v @ x)", "(rho * delta - self.v @ x)"
POWER = "self.gamma ** len(self.window) * ahead"
REDRAWN = "[following])", "[self.choose(next_state) if truncated else following])"
TIED = "step_size, secondary_step_size", "step_size, step_size"
CLEARED = "None if terminated or truncated else following"
FLUSHED = "(self.window and (terminated or truncated))"
EMPTIED = "[:2], target)", "[:2], target)\n        if terminated or truncated:\n            self.window = []"
OWN_TABLE = "(np.arange(self.task.feature_count) == int((state[0] + 1.2) * 10) * 15 + int(state[1] * 100 + 7))"
TABLE, GAUSSIAN = {"features.kind": "table"}, {"features.kind": "gaussian"}
WIDE, OTHER_FEATURES = {"features.tiles": 1}, ("self.task.features(state)", "self.task.features(state) ** 2")
STALE = [
    ("target - self.values(state)[action]", "target - (self.pending or [self.values(state)[action]])[0]"),
    ("self.gamma * ahead)\n", "self.gamma * ahead)\n        self.pending = self.next is not None and [ahead]\n"),
]
REPLACING = {"learner.traces": "replacing"}
TRUE, WALK = {"learner.kind": "true-online-sarsa"}, {"learner.trace_decay": 0.6}


def constants(step_size, epsilon):
    return KEYWORDS, f"task):\n        step_size, epsilon, discount, trace_decay = {step_size}, {epsilon}, 1.0, 0.9"


CORRECT = {
    "sarsa": ("sarsa", {}, SARSA),
    "one step, where that is asked": ("sarsa", {}, SARSA, ("trace_decay=0.9)", "trace_decay=0.9, n=1)")),
    "no trace, where none is asked": ("baird-td", {}, TD, ("self.gamma * self.lam * self.z + ", "")),
    "in act": ("sarsa", {}, SARSA_IN_ACT, SPARSE, *PYTHON_RANDOM),
    "a step late": ("sarsa-exploring", {}, SARSA_A_STEP_LATE, FLOAT32),
    "no keywords": ("sarsa-exploring", {}, SARSA, constants(0.3, 0.1)),
    "its own constants": ("sarsa", {"learner.discount": 0.95}, SARSA, constants(0.17, 0.2)),
    "random start": ("sarsa", GAUSSIAN, SARSA, RANDOM_START),
    "unseeded start": ("sarsa", {}, SARSA, UNSEEDED_START),
    "n-step": ("n-step-sarsa", {}, N_STEP),
    "n-step afresh": ("n-step-sarsa", {}, N_STEP, AFRESH, FLOAT32),
    "n-step redrawn": ("n-step-sarsa", {}, N_STEP, AFRESH, REDRAWN),
    "redrawn, exploring": (
        "n-step-sarsa",
        {"learner.epsilon": 0.3, "features.tiles": 4},
        N_STEP,
        AFRESH,
        REDRAWN,
    ),
    "n-step in act": ("sarsa", {"learner.n": 6, "learner.epsilon": 0.1}, N_STEP_IN_ACT),
    "ties broken by noise": ("sarsa", GAUSSIAN, SARSA, (FIRST_TIE[0], "np.argmax(q + 1e-6 * np.random.rand(3))")),
    "whole defaults, and α the source's times the tilings": ("sarsa-lambda", {"features.tilings": 2}, IN_DICTIONARIES),
    "tdrc with the paper's β": ("baird-tdrc", {}, TDRC, ("secondary_step_size=0.05", "beta=1"), TIED),
    "other names": (
        "sarsa",
        {},
        SARSA,
        (KEYWORDS, "task, a=0.1, e=0.05, g=0.99):\n        step_size, epsilon, discount, trace_decay = a, e, g, 0"),
    ),
    "greek names": ("sarsa-lambda", {}, SARSA_LAMBDA, *GREEK, ("gamma=1.0", "gamma=0.97")),
    "greek names on a chain": ("baird-td-lambda", {}, TD, *GREEK[:2], ("lam=0.0", "lam=0.5")),
    "bare numbers": ("sarsa", {}, SARSA, *BARE_NUMBERS),
    "ε as a property": (
        "sarsa",
        {},
        SARSA,
        *BARE_NUMBERS,
        ("< 0.1", "< self.epsilon"),
        (
            "    def choose",
            "    epsilon = property(lambda self: 0.9 / (1 + abs(self.weights).max()))\n\n    def choose",
        ),
    ),
    "its own decay of ε": ("expected-sarsa", {}, EXPECTED, EPSILON_DECAYS),
    "tdc with ρ on δ alone": ("baird-tdc", {}, TDC, ON_ERROR_ALONE),
    "gtd2 with ρ on δ alone": ("baird-gtd2", {}, GTD2, ON_ERROR_ALONE),
    "tdrc with ρ on δ alone": ("baird-tdrc", {}, TDRC, ON_ERROR_ALONE),
    "long n-step": ("sarsa", {"learner.n": 40, "learner.step_size": 0.05}, N_STEP),
    "q-learning": ("q-learning", {}, Q_LEARNING, FLOAT32),
    "no values at the goal": ("q-learning", {}, Q_LEARNING, (VALUES, f"assert state[0] < 0.5; {VALUES}")),
    "a view": ("q-learning", TABLE, Q_LEARNING, (VALUES, "return self.weights[self.task.active(state)[0]]")),
    "schedules": ("tutorial-table", {"learner.step_size_decay": 0.9}, Q_LEARNING, RANDOM_START, EPSILON_DECAYS),
    "expected": ("expected-sarsa", GAUSSIAN, EXPECTED),
    "traces": ("sarsa-lambda", {}, SARSA_LAMBDA, FLOAT32, *DECAY_FIRST),
    "dropped traces": ("sarsa-lambda", {"learner.trace_decay": 0.7}, SARSA_LAMBDA, DROPPING),
    "faint traces": (
        "sarsa-lambda",
        {"learner.step_size": 0.0018, "learner.discount": 0.843, "learner.epsilon": 0.0, "learner.trace_decay": 0.1},
        SARSA_LAMBDA,
        RANDOM_START,
    ),
    "a step late, tiny α": (
        "sarsa",
        GAUSSIAN | {"learner.step_size": 2.1e-4, "learner.epsilon": 0.1},
        SARSA_A_STEP_LATE,
    ),
    "replacing, dense": ("sarsa-lambda", GAUSSIAN | REPLACING, SARSA_LAMBDA),
    "replacing, wide tiles": ("q-lambda", WIDE | {"features.kind": "tiles"}, Q_LAMBDA),
    "fourier": ("fourier", {}, SARSA_LAMBDA, ACCUMULATING, FLOAT32),
    "q-lambda": ("q-lambda", {}, Q_LAMBDA),
    "q-lambda on tiles": ("q-lambda", {"features.kind": "tiles"}, Q_LAMBDA, FLOAT32, SPARSE, DROPPING),
    "true online": ("sarsa-lambda", TRUE, TRUE_ONLINE, FLOAT32),
    "true online, dense": ("sarsa-lambda", TRUE | GAUSSIAN, TRUE_ONLINE),
    "true online, tiny α": ("fourier", TRUE | {"learner.step_size": 0.0003}, TRUE_ONLINE),
    "true online, tiny α, order 5": ("fourier", TRUE | {"learner.step_size": 3e-5, "features.order": 5}, TRUE_ONLINE),
    "true online, faint traces": (
        "sarsa-lambda",
        TRUE
        | {"features.kind": "fourier", "features.order": 7, "learner.step_size": 0.0014}
        | {"learner.discount": 0.99, "learner.epsilon": 0.3, "learner.trace_decay": 0.13},
        TRUE_ONLINE,
    ),
    "α too small to measure γ": ("sarsa", {"learner.step_size": 2.3e-5, "learner.discount": 0.967}, SARSA, FLOAT32),
    "expected, near q-learning": (
        "expected-sarsa",
        TABLE | {"learner.step_size": 0.033, "learner.discount": 0.855, "learner.epsilon": 0.01},
        EXPECTED,
    ),
    "a table of its own": ("sarsa", {}, SARSA, ("self.task.features(state)", OWN_TABLE)),
    "features of its own": ("sarsa", {}, SARSA, ("self.task.features(state)", "(self.task.features(state) + 0.01)")),
    "actor-critic": ("actor-critic", {}, ACTOR_CRITIC),
    "actor-critic without γ to the t": ("actor-critic", GAUSSIAN, ACTOR_CRITIC, ("self.factor * ", "")),
    "reinforce": ("reinforce", {}, REINFORCE),
    "reinforce without a baseline": ("reinforce", {"learner.baseline": False}, REINFORCE, ("self.w += ", "_ = ")),
    "td": ("baird-td", {}, TD),
    "on-policy": ("baird-on-policy", {}, TD),
    "walk": ("random-walk", WALK, TD),
    "tdc": ("baird-tdc", {}, TDC),
    "gtd2": ("random-walk", {"learner.kind": "gtd2"}, GTD2),
    "tdrc": ("baird-td", {"learner.kind": "tdrc"}, TDRC),
    "emphatic": ("baird-emphatic", {}, EMPHATIC),
    "q-learning on a chain": ("baird-td", {"learner.kind": "q-learning"}, CHAIN_Q),
}
WRONG = [
    ("step-size-not-divided", "sarsa", {}, SARSA, NOT_DIVIDED),
    ("step-size-not-divided", "n-step-sarsa", {}, N_STEP, NOT_DIVIDED, FLOAT32, AFRESH),
    ("step-size-not-divided", "sarsa", {}, SARSA_A_STEP_LATE, NOT_DIVIDED),
    ("wrong-step-size", "sarsa", {}, SARSA, ("/ task.tilings", "/ task.tilings**2")),
    ("bootstraps-at-goal", "sarsa", {}, SARSA, ("0.0 if terminated else", "")),
    ("bootstraps-at-goal", "q-lambda", {}, Q_LAMBDA, ("0.0 if terminated else", "")),
    ("stops-at-limit", "sarsa", {}, SARSA_IN_ACT, AT_LIMIT),
    ("stops-at-limit", "n-step-sarsa", {}, N_STEP, AT_LIMIT),
    ("ignores-discount", "sarsa", {}, SARSA, NO_DISCOUNT),
    ("ignores-discount", "q-lambda", {}, Q_LAMBDA, NO_DISCOUNT),
    ("wrong-target", "sarsa", {}, Q_LEARNING),
    ("wrong-target", "q-learning", {}, SARSA),
    ("wrong-target", "q-learning", TABLE, EXPECTED),
    ("wrong-target", "sarsa", {}, EXPECTED),
    ("wrong-target", "q-lambda", {}, SARSA_LAMBDA),
    ("wrong-traces", "sarsa-lambda", {"learner.step_size": 0.1}, SARSA_LAMBDA, ACCUMULATING),
    ("wrong-traces", "sarsa-lambda", TRUE, SARSA_LAMBDA),
    ("wrong-traces", "q-lambda", {}, Q_LAMBDA, ("if not greedy", "if False")),
    ("wrong-traces", "q-lambda", {}, Q_LAMBDA, ("q[following] == max(q)", "following == q.argmax()")),
    ("wrong-trace-decay", "sarsa-lambda", {}, SARSA_LAMBDA, ("*= self.gamma * ", "*= ")),
    ("traces-kept", "sarsa-lambda", {}, SARSA_LAMBDA, KEPT),
    ("traces-kept", "sarsa-lambda", GAUSSIAN | REPLACING, SARSA_LAMBDA, KEPT),
    ("wrong-traces", "sarsa-lambda", GAUSSIAN, SARSA_LAMBDA),
    ("stops-at-limit", "sarsa-lambda", WIDE, SARSA_LAMBDA, AT_LIMIT),
    ("traces-kept", "q-lambda", {}, Q_LAMBDA, ("        if terminated or truncated:", "        if terminated:")),
    ("traces-kept", "random-walk", WALK, TD, ("if terminated:", "if False:")),
    ("last-updates-missing", "n-step-sarsa", {}, N_STEP, (FLUSHED, "False"), EMPTIED),
    ("last-updates-missing", "n-step-sarsa", {}, N_STEP, (FLUSHED, "(self.window and terminated)"), EMPTIED),
    ("last-updates-missing", "n-step-sarsa", GAUSSIAN, N_STEP, (FLUSHED, "(self.window and truncated)"), EMPTIED),
    ("wrong-first-action", "sarsa", {}, SARSA, (CLEARED, "None if terminated else following")),
    ("wrong-first-action", "sarsa-exploring", TABLE, SARSA, (CLEARED, "None if truncated else following")),
    ("wrong-first-action", "sarsa-exploring", {}, SARSA, constants(0.3, 0.2), (CLEARED, "following")),
    ("ignores-discount", "sarsa", {}, SARSA, NO_DISCOUNT, *GREEK, ("gamma=1.0", "gamma=1")),
    ("last-updates-missing", "n-step-sarsa", {}, N_STEP, (FLUSHED, "False")),
    ("last-updates-missing", "n-step-sarsa", {}, N_STEP, (FLUSHED, "(self.window[1:] and (terminated or truncated))"),
     EMPTIED),
    ("last-updates-missing", "n-step-sarsa", {}, N_STEP_IN_ACT,
     ("while self.window: self.pop(last)", "self.pop(last); self.window = []")),
    ("episodes-joined", "n-step-sarsa", {}, N_STEP_IN_ACT, ("if terminated or truncated:", "if terminated:")),
    ("episodes-joined", "sarsa", {}, SARSA_IN_ACT, ("terminated or truncated", "False")),
    ("wrong-target", "n-step-sarsa", {}, N_STEP_IN_ACT,
     ("pop(self.values(state)[action])", "pop(max(self.values(state)))")),
    ("ignores-discount", "n-step-sarsa", {}, N_STEP, (POWER, "self.gamma**self.n * ahead")),
    ("missing-ratio", "baird-td-lambda", {}, TD, ("rho * (", "("), ("self.z + x", "self.z + rho * x")),
    ("traces-kept", "random-walk", {"learner.kind": "emphatic-td", "learner.step_size": 0.0005}, EMPHATIC,
     ("0.0 if terminated else ", "")),
    ("wrong-exploration", "sarsa", {"learner.epsilon": 0.2, "learner.step_size": 0.01, "features.tiles": 5}, SARSA,
     ("< self.epsilon", "< self.epsilon / 2")),
    ("wrong-n", "n-step-sarsa", {}, N_STEP, (">= self.n", ">= 1")),
    ("wrong-n", "n-step-sarsa", {}, N_STEP, (">= self.n", "> self.n")),
    ("skips-update-at-limit", "q-learning", {}, Q_LEARNING, ("self.move(state", "truncated or self.move(state")),
    ("dutch-without-old-value", "sarsa-lambda", TRUE, TRUE_ONLINE, ("q - self.old", "0")),
    ("wrong-policy-gradient", "actor-critic", {}, ACTOR_CRITIC, (" - self.probabilities(state))", ")")),
    ("wrong-policy-gradient", "reinforce", {}, REINFORCE, (" - self.probabilities(state))", ")")),
    ("wrong-sign", "actor-critic", {}, ACTOR_CRITIC, ("self.theta += ", "self.theta -= ")),
    ("stops-at-limit", "actor-critic", {}, ACTOR_CRITIC, AT_LIMIT),
    ("wrong-method", "actor-critic", {}, REINFORCE),
    ("wrong-exploration", "sarsa", {}, SARSA, ("< self.epsilon", "> self.epsilon")),
    ("wrong-exploration", "sarsa", {}, SARSA, ("< self.epsilon", "< self.epsilon / 2")),
    ("wrong-exploration", "sarsa", {}, SARSA, ("integers(3)", "integers(2)")),
    ("wrong-exploration", "sarsa-exploring", {}, SARSA, constants(0.3, 0.1), ("< self.epsilon", "< 0")),
    ("no-learning", "sarsa", {}, SARSA, ("self.move(state, action, reward + self.gamma * ahead)", "pass")),
    ("wrong-sign", "sarsa", {}, SARSA, ("action] += self.alpha", "action] -= self.alpha")),
    ("stale-value", "sarsa", {}, SARSA, *STALE),
    ("wrong-action", "q-learning", {}, Q_LEARNING, ("self.weights[:, action] +=", "self.weights.T[:] +=")),
    ("wrong-state", "sarsa", {}, SARSA, ("self.values(next_state)[following]", "self.values(state)[following]")),
    ("next-action-redrawn", "sarsa", {}, SARSA, ("None if terminated or truncated else following", "None")),
    ("missing-ratio", "baird-td", {}, TD, ("rho * (", "(")),
    ("missing-ratio", "baird-tdc", {}, TDC, ("rho * (", "(")),
    ("missing-ratio", "baird-emphatic", {}, EMPHATIC, ("emphasis * rho *", "emphasis *")),
    ("stops-at-limit", "q-learning", TABLE | {"features.bins": 100}, Q_LEARNING, AT_LIMIT),
    ("ignores-discount", "baird-td", {"learner.kind": "q-learning"}, CHAIN_Q, ("self.gamma * max", "max")),
    ("ignores-discount", "sarsa", {}, SARSA, NO_DISCOUNT, *GREEK),
    ("ignores-discount", "n-step-sarsa", {}, N_STEP, (POWER, "ahead")),
    ("ignores-discount", "n-step-sarsa", {}, N_STEP, (POWER, "self.gamma * ahead")),
    ("ignores-discount", "n-step-sarsa", {}, N_STEP, ("self.gamma**k * ", "")),
    ("wrong-trace-decay", "sarsa-lambda", {}, SARSA_LAMBDA, ("*= self.gamma * ", "*= "), *GREEK),
    ("traces-kept", "sarsa-lambda", TRUE, TRUE_ONLINE, ("self.z[:], self.old = 0, 0.0", "self.old = 0.0")),
    ("traces-kept", "sarsa-lambda", TRUE, TRUE_ONLINE, ("self.z[:], self.old = 0, 0.0", "pass")),
    ("wrong-step-size", "q-learning", {}, Q_LEARNING, STEP_SIZE_DECAYS),
    ("wrong-target", "expected-sarsa", {}, Q_LEARNING, ("max(self.values(next", "np.mean(self.values(next")),
    ("wrong-exploration", "sarsa", {}, SARSA, *BARE_NUMBERS, ("integers(3)", "integers(2)")),
    ("wrong-exploration", "sarsa", {}, SARSA, *BARE_NUMBERS, ("< 0.1", "> 0.1"), ("0.99", "0.9")),
    ("wrong-exploration", "sarsa-exploring", {}, SARSA, *BARE_NUMBERS, ("< 0.1", "< 0"), ("0.4 /", "0.001 /")),
    ("wrong-action", "sarsa", {}, SARSA, ("weights[:, action] +=", "weights[:, self.latest] +="),
     ("following = self", "following = self.latest = self")),
    ("wrong-action", "baird-q-learning", {}, CHAIN_Q, ("self.copies[action] +=", "self.copies +=")),
    ("missing-ratio", "baird-tdc", {}, TDC, ON_ERROR_ALONE, ("self.alpha * rho", "self.alpha")),
    ("wrong-method", "baird-tdc", {}, TD, ("self.lam * self.z", "0")),
    ("wrong-initial-weights", "baird-td", {}, TD, ("if baird", "if False")),
]  # fmt: skip


def checked(source, changes, text, *edits):
    return mcgui.check(source, as_class(edited(text, *edits)), changes)


@pytest.mark.parametrize("case", CORRECT.values(), ids=CORRECT)
def test_a_correct_agent_matches(case):
    found = checked(*case)
    assert (found.verdict, found.mistake, found.first_step) == ("matches", None, None), str(found)


@pytest.mark.parametrize("case", WRONG, ids=[f"{each[0]} in {each[1]}" for each in WRONG])
def test_a_mistake_is_named(case):
    found = checked(*case[1:])
    assert (found.verdict, [each.name for each in found.mistakes]) == ("differs", [case[0]]), str(found)


def test_an_unknown_mistake_in_the_traces_is_not_taken_for_other_features():
    found = checked("sarsa-lambda", {}, SARSA_LAMBDA, ("self.gamma * self.lam", "self.gamma * self.lam**3"))
    assert (found.verdict, found.mistake, found.first_step) == ("differs", None, 2)


def test_an_error_worked_out_again_for_each_tile_is_not_taken_for_other_features():
    whole = "self.weights[:, action] += self.alpha * (target - self.values(state)[action]) * self.task.features(state)"
    each = "self.weights[tile, action] += self.alpha * (target - self.values(state)[action])"
    found = checked("sarsa", {}, SARSA, (whole, f"for tile in self.task.active(state): {each}"))
    assert (found.verdict, found.mistake, found.first_step) == ("differs", None, 1)


@pytest.mark.parametrize("name", ["hidden", "replay", "Q2"])
def test_a_name_does_not_excuse_a_faulty_update(name):
    edits = ("reward + self.gamma * ahead", "reward - self.gamma * abs(ahead) ** 0.9"), ("ahead", name)
    assert checked("q-learning", {}, Q_LEARNING, *edits).verdict == "differs"


def test_several_mistakes_are_named_together():
    found = checked("sarsa", {}, SARSA, ("/ task.tilings", "/ 4"), AT_LIMIT, FIRST_TIE)
    assert [each.name for each in found.mistakes] == ["wrong-step-size", "stops-at-limit"]
    assert [each.name for each in found.notes] == ["first-tie"]


@pytest.mark.parametrize("case", [("sarsa", {}, SARSA), ("q-learning", GAUSSIAN, Q_LEARNING)])
def test_taking_the_first_of_a_tie_is_a_note(case):
    found = checked(*case, FIRST_TIE)
    assert (found.verdict, [each.name for each in found.notes]) == ("matches", ["first-tie"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (Q_LAMBDA, ("q-lambda", 1.0, 0.9, 1)),
        (edited(N_STEP, ("n=1", "n=5"), ("discount=1.0", "discount=0.93")), ("sarsa", 0.93, None, 5)),
        (TDC, ("tdc", 0.99, None, 1)),
        (REINFORCE, ("reinforce", 1.0, None, None)),
    ],
)
def test_with_no_source_the_method_is_found(text, expected):
    found = mcgui.check(as_class(text))
    assert (found.verdict, found.found[:4]) == ("matches", expected), str(found)


@pytest.mark.parametrize(
    ("case", "why"),
    [
        (("sarsa", {}, SARSA.replace("values", "estimates")), "no method values"),
        (("n-step-sarsa", {"learner.n": 40, "learner.epsilon": 0.1}, N_STEP, AFRESH, REDRAWN), "too many to find"),
        (("sarsa-lambda", GAUSSIAN, SARSA_LAMBDA, OTHER_FEATURES), "overlap widely"),
        (("q-learning", {}, DOUBLE_Q), "Double Q-learning"),
        (("sarsa", {}, MONTE_CARLO), "Monte Carlo"),
        (("q-learning", TABLE, REPLAY), "replay"),
        (("q-learning", {}, NETWORK), "network"),
        (("sarsa-lambda", TRUE | GAUSSIAN | {"learner.step_size": 2e-5}, TRUE_ONLINE, RANDOM_START), "larger α"),
        (("double-q", {}, Q_LEARNING), "random numbers"),
        (("baird-td", {"learner.kind": "residual-gradient"}, TD), "random numbers"),
        (("actor-critic", {}, SARSA), "add probabilities"),
        (("fitted-q", {}, SARSA), "batch"),
    ],
)
def test_what_cannot_be_seen_is_unchecked(case, why):
    found = checked(*case)
    assert found.verdict == "unchecked"
    assert why in found.message


def test_an_unknown_mistake_gives_both_sets_of_numbers_at_a_step_that_a_run_repeats():
    agent = as_class(edited(SARSA, ("reward + self.gamma * ahead", "reward + self.gamma**2 * ahead"), *PYTHON_RANDOM))
    found = pickle.loads(pickle.dumps(mcgui.check("sarsa", agent)))
    difference = found.difference
    assert (found.verdict, found.mistake, difference.keys["learner.discount"]) == ("differs", None, 0.9)
    run = new_run(with_program(load_config("sarsa"), agent, difference.keys), difference.seed)
    run.advance(difference.step)
    *_, (position, velocity, action), _ = run.episode_so_far().path
    ((_, _, before, expected, own),) = (row for row in difference.values.rows if row[1] == "S")
    assert run.action_values([position, velocity])[int(action)] == pytest.approx(own, rel=1e-12)
    assert expected == pytest.approx(before + 0.3 * difference.derivation.equations[-1].value)
    assert not np.isclose(expected, own)
