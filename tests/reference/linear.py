"""The linear online learners, after the boxes in Sutton and Barto.

Each takes its settings, the features, the weights (feature by action, changed in place) and one episode.
"""

import numpy as np


def stacked(features, action):
    """x(s, a): the state's features in the action's column."""
    return np.outer(features, np.arange(3) == action)


def alpha(settings, x):
    return settings.step_size * np.reshape(x.rates, (-1, 1))


def sarsa(settings, x, w, episode):
    """Section 10.2. At the step limit, all the waiting updates bootstrap from the value on which A′ was chosen."""
    S, R, T, n, gamma = episode.S, episode.R, episode.T, settings.n, settings.discount
    A = [episode.choose(0, x(*S[0]) @ w)]
    for t in range(T + n - 1):
        if t < T and episode.is_goal(t + 1):
            ahead = 0.0
        elif t < T:
            A.append(episode.choose(t + 1, x(*S[t + 1]) @ w))
            ahead = x(*S[t + 1]) @ w[:, A[t + 1]]
        tau = t - n + 1
        if tau >= 0:
            end = min(tau + n, T)
            G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, end + 1)) + gamma ** (end - tau) * ahead
            w += alpha(settings, x) * (G - x(*S[tau]) @ w[:, A[tau]]) * stacked(x(*S[tau]), A[tau])


def transitions(x, w, episode):
    """t, x(S, A), R, x(S′), A′, with A′ chosen before the caller's update. The goal's features are zero."""
    features = x(*episode.S[0])
    action = episode.choose(0, features @ w)
    for t in range(episode.T):
        if episode.is_goal(t + 1):
            next_features, next_action = np.zeros(len(w)), 0
        else:
            next_features = x(*episode.S[t + 1])
            next_action = episode.choose(t + 1, next_features @ w)
        yield t, stacked(features, action), episode.R[t + 1], next_features, next_action
        features, action = next_features, next_action


def one_step_transitions(settings, x, w, episode):
    """x(S, A), R, x(S′). In sections 6.5 and 6.6, an action is chosen only once the update before it has been made."""
    if settings.choice == "before":
        yield from (each[1:4] for each in transitions(x, w, episode))
        return
    for t in range(episode.T):
        features = x(*episode.S[t])
        action = episode.choose(t, features @ w)
        after = np.zeros(len(w)) if episode.is_goal(t + 1) else x(*episode.S[t + 1])
        yield stacked(features, action), episode.R[t + 1], after


def q_learning(settings, x, w, episode):
    for now, reward, after in one_step_transitions(settings, x, w, episode):
        w += alpha(settings, x) * (reward + settings.discount * max(after @ w) - np.vdot(w, now)) * now


def expected_sarsa(settings, x, w, episode):
    for now, reward, after in one_step_transitions(settings, x, w, episode):
        values = after @ w
        best = values == values.max()
        policy = settings.epsilon / 3 + (1 - settings.epsilon) * best / best.sum()
        w += alpha(settings, x) * (reward + settings.discount * policy @ values - np.vdot(w, now)) * now


def marked(z, now, kind):
    """With features that are not binary, replacing keeps whichever of trace and feature is larger."""
    if kind == "accumulating":
        return z + now
    if kind == "clearing":
        z = np.where(now.any(axis=1, keepdims=True) & (now == 0), 0.0, z)
    return np.where(np.abs(now) >= np.abs(z), now, z)


def sarsa_lambda(settings, x, w, episode):
    z = np.zeros_like(w)
    for _, now, reward, after, next_action in transitions(x, w, episode):
        delta = reward + settings.discount * after @ w[:, next_action] - np.vdot(w, now)
        z = marked(z, now, settings.traces)
        w += alpha(settings, x) * delta * z
        z *= settings.discount * settings.trace_decay


def q_lambda(settings, x, w, episode):
    z = np.zeros_like(w)
    for t, now, reward, after, _ in transitions(x, w, episode):
        delta = reward + settings.discount * max(after @ w) - np.vdot(w, now)
        z = marked(z, now, settings.traces)
        w += alpha(settings, x) * delta * z
        cut = settings.cut_traces and not episode.is_goal(t + 1) and not episode.was_greedy(t + 1)
        z *= 0 if cut else settings.discount * settings.trace_decay


def true_online_sarsa(settings, x, w, episode):
    """Section 12.7."""
    a, gamma, lam = alpha(settings, x), settings.discount, settings.trace_decay
    z, Q_old = np.zeros_like(w), 0.0
    for _, now, reward, after, next_action in transitions(x, w, episode):
        Q, Q_next = np.vdot(w, now), after @ w[:, next_action]
        delta = reward + gamma * Q_next - Q
        z = gamma * lam * z + (1 - gamma * lam * np.vdot(a * z, now)) * now
        w += a * (delta + Q - Q_old) * z - a * (Q - Q_old) * now
        Q_old = Q_next


LEARNERS = {
    "sarsa": sarsa,
    "q-learning": q_learning,
    "expected-sarsa": expected_sarsa,
    "sarsa-lambda": sarsa_lambda,
    "q-lambda": q_lambda,
    "true-online-sarsa": true_online_sarsa,
}
