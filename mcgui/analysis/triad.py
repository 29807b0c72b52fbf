"""The deadly triad (Sutton and Barto, section 11.3): which of its legs a configuration has, and what comes of it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mcgui.analysis.stability import ExpectedUpdate, expected_update
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.training.config import Config

# Of the expected update. It "overshoots" if only the step size is to blame, and "rises" if the error comes down again.
# It "scatters" if it is stable, but the samples that the run takes have no bounded variance.
Fate = Literal["diverges", "overshoots", "rises", "scatters", "settles", "unknown"]
_NOTABLE_RISE = 2.0


@dataclass(frozen=True)
class Leg:
    label: str
    on: bool
    keys: Mapping[str, Any] | None  # Laid over the configuration, they switch it. None if nothing can.
    detail: str  # How it stands or, if it cannot be switched, why not, in a few words.
    help: str


@dataclass(frozen=True)
class Triad:
    off_policy: Leg
    bootstrapping: Leg
    approximation: Leg
    fate: Fate
    sentence: str

    @property
    def legs(self) -> tuple[Leg, Leg, Leg]:
        return self.off_policy, self.bootstrapping, self.approximation


@functools.lru_cache(maxsize=8)
def triad(config: Config) -> Triad:
    """For a configuration with `Has.CHAIN`."""
    learner = config.chain_learner
    states = len(config.given_chain.start)
    on = legs_on(config)
    coarser: list[dict[str, Any]] = [
        {"features.kind": "given"},
        {"features.kind": "groups", "features.groups": max(states // 2, 1)},
    ]
    ways: dict[str, list[dict[str, Any]]] = {
        "Off-policy": [{"learner.on_policy": not learner.evaluates_behaviour}],
        "Bootstrapping": [{"learner.trace_decay": 1.0 if _bootstraps(config) else 0.0}],
        "Approximation": [{"features.kind": "table"}] if on[2] else coarser,
    }
    legs = []
    for leg, (label, candidates) in enumerate(ways.items()):
        keys = next((keys for keys in candidates if _switches(config, keys, leg)), None)
        detail, help = _standing(config, leg) if keys else _hindrance(config, leg)
        if keys:
            live = all(key in config.parameters() and config.parameters()[key].live for key in keys)
            help += " Acts at once." if live else " The run starts again, and its old curve stays."
        legs.append(Leg(label, on[leg], keys, detail, help))
    fate, sentence = fate_of(config)
    if fate in ("settles", "rises") and on[0] and _variance_growth(config) > 1 + 1e-9:
        fate, sentence = (
            "scatters",
            f"{protection(config) or sentence} But sampled products of ρ have no bounded variance.",
        )
    return Triad(legs[0], legs[1], legs[2], fate, sentence)


def _variance_growth(config: Config) -> float:
    """The long-run factor per step on the mean square of what a sampled rule carries: its trace or its emphasis."""
    learner, model = config.chain_learner, config.learned_chain
    if learner.expected or not learner.carried_count(1):
        return 0.0
    decay = learner.discount * config.flat().get("learner.trace_decay", 1)
    squares = np.einsum("sa,ast->st", model.target * model.chain.ratios, model.transitions)  # bρ² is πρ.
    visited = model.shares > 0
    return float(decay**2 * np.abs(np.linalg.eigvals(squares[np.ix_(visited, visited)])).max())


def _standing(config: Config, leg: int) -> tuple[str, str]:
    if leg == 0:
        detail = "b acts, π is learned" if legs_on(config)[0] else "b acts and is learned"
        return detail, "Off, the behaviour policy itself is evaluated, so ρ is always 1."
    if leg == 1:
        detail = f"λ = {config.flat()['learner.trace_decay']}".removesuffix(".0")
        return detail, "Off, λ is 1, so the targets are whole returns."
    detail = "shared weights" if legs_on(config)[2] else "a table"
    return detail, "Off, each state has a weight of its own."


def _hindrance(config: Config, leg: int) -> tuple[str, str]:
    """Why a leg cannot be switched."""
    learner = config.chain_learner
    has_key = ("learner.on_policy", "learner.trace_decay", "features.kind")[leg] in config.flat()
    if Has.OWN_CODE in config.offers and not has_key:
        return "up to your code", "Your agent's own code decides this."
    if leg == 0 and config.env.action_count == 1:
        return "only one action", "With one action there is only one policy."
    if leg == 0 and learner.by_action:
        return "its target is greedy", f"{learner.title} always learns the greedy policy's values, while another acts."
    if leg == 0 and legs_on(config)[0]:
        return "b never ends", "At γ = 1 the behaviour policy has no values, since it has no way to end. Lower γ."
    if leg == 0:
        return "π is the same as b", "The target and the behaviour are one policy here. Make them differ."
    if leg == 1 and not has_key:
        return "its rule has no λ", f"{learner.title} always looks one step ahead. Choose TD(λ) to switch this."
    if leg == 1 and learner.discount == 0:
        return "γ is 0", "At γ = 0 the next state's value plays no part."
    if leg == 1:
        return "needs γ below 1", "This chain never ends, so at γ = λ = 1 the trace would grow for ever. Lower γ."
    if len(config.learned_chain.start) == 1:
        return "only one state", "One state has nothing to share weights with."
    return "weights would not fit", "The initial weights fit only these features. Clear them to switch this."


def legs_on(config: Config) -> tuple[bool, bool, bool]:
    learner, model = config.chain_learner, config.learned_chain
    differs = np.abs(model.target - model.behaviour).max(axis=1) > 1e-12
    # The shares of a large chain are slow to find, so they are asked for last.
    off_policy = (
        config.env.action_count > 1 if learner.by_action else bool(differs.any() and model.shares[differs].max() > 0)
    )
    return off_policy, _bootstraps(config) and learner.discount > 0, not model.is_tabular


def _bootstraps(config: Config) -> bool:
    """A user's agent is taken at its word if it has a λ."""
    return config.chain_learner.bootstraps and config.flat().get("learner.trace_decay") != 1


def _switches(config: Config, keys: Mapping[str, Any], leg: int) -> bool:
    try:
        return legs_on(config.changed(keys))[leg] != legs_on(config)[leg]
    except InputError:
        return False


def protection(config: Config) -> str:
    """What stands against divergence, if anything does."""
    off_policy, bootstrapping, approximation = legs_on(config)
    learner = config.chain_learner
    if not approximation:
        return "Each state has a weight of its own, which no other can push."
    if not bootstrapping:
        return "Without bootstrapping, the targets do not move with the weights."
    if not off_policy:
        return "On-policy, a state is corrected as often as it is entered."
    if config.learned_chain.is_aggregation:
        return "All three legs are on, but groups only average values, and never push them further out."
    return f"All three legs are on, but {learner.safeguard}." if learner.safeguard else ""


def fate_of(config: Config) -> tuple[Fate, str]:
    if Has.OWN_CODE in config.offers:
        return "unknown", "Your agent's rule is its own, so only its curves can say whether it diverges."
    update, reason = expected_update(config), protection(config)
    if update is None:
        if reason:
            return "unknown", f"{reason} The expected update is stable if α is small enough."
        return "unknown", "All three legs are on, so the weights can diverge. No one matrix says whether they will."
    if update.growth_rate > 0:
        return "diverges", _divergence(update)
    if not update.is_stable:
        scaled = ", with β in proportion" if update.learner.has_second_weights else ""
        return "overshoots", (
            f"No eigenvalue is right of zero, but at α = {update.learner.step_size:g} the expected update overshoots, "
            f"and grows. It is stable below α = {update.largest_step_size:.3g}{scaled}."
        )
    reason = reason or "All three legs are on, but on this chain no eigenvalue is right of zero."
    sweeps, errors = update.course
    # The course takes the emphasis at its limit, which a run reaches only in time.
    if update.learner.carried_count(0) or not errors.max() > _NOTABLE_RISE * max(errors[0], errors[-1], 1e-9):
        return "settles", f"{reason} The expected update is stable."
    return "rises", (
        f"{reason} The expected error peaks at about {errors.max():.3g} near sweep "
        f"{float(f'{sweeps[errors.argmax()]:.2g}'):,.0f}, and then falls."
    )


def _divergence(update: ExpectedUpdate) -> str:
    eigenvalue = f"an eigenvalue has a real part of +{number(update.growth_rate, 3)}"
    if update.learner.has_second_weights:
        return f"The second weights correct too little: {eigenvalue}, so the expected update diverges."
    return f"All three legs are on, and {eigenvalue}: the expected update diverges, however small α is."
