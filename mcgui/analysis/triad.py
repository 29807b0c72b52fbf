"""The deadly triad (Sutton and Barto, section 11.3): which elements a configuration has, and what comes of it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcgui.analysis.chains import ExpectedUpdate, expected_update
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.training.config import ChainConfig, is_on_chain

# What the expected update does. It "overshoots" if only the step size is to blame, and "rises" if the error comes down
# again. It "scatters" if it is stable, but the samples that the run takes have no bounded variance.
Stability = Literal["diverges", "overshoots", "rises", "scatters", "settles", "unknown"]
_NOTABLE_RISE = 1.1
OFF_POLICY, BOOTSTRAPPING, APPROXIMATION = range(3)  # The order of the elements.


@dataclass(frozen=True)
class Element:
    """One element of the deadly triad in a configuration: off-policy learning, bootstrapping or approximation."""

    label: str
    on: bool
    keys: Mapping[str, object] | None  # The changes of settings that switch it. None if it cannot be switched.
    detail: str  # Its state or, if it cannot be switched, why not, in a few words.
    help: str


@dataclass(frozen=True)
class Triad:
    """The deadly triad's three elements in a configuration, and whether its learning is stable."""

    elements: tuple[Element, ...]
    stability: Stability
    sentence: str


@functools.lru_cache(maxsize=8)
def triad(config: ChainConfig) -> Triad:
    """The deadly triad's elements and the verdict on stability, for a configuration on a chain."""
    learner = config.learner
    states = len(config.given_chain.start)
    on = elements_on(config)
    coarser: list[dict[str, object]] = [
        {"features.kind": "given"},
        {"features.kind": "groups", "features.groups": max(states // 2, 1)},
    ]
    switches: dict[str, list[dict[str, object]]] = {
        "Off-policy": [{"learner.on_policy": not learner.evaluates_behaviour}],
        "Bootstrapping": [{"learner.trace_decay": 1.0 if _bootstraps(config) else 0.0}],
        "Approximation": [{"features.kind": "table"}] if on[APPROXIMATION] else coarser,
    }
    # The verdict is about the expected update, which importance ratios can keep a sampled run from ever showing.
    samples_ratios = config.flat().get("learner.expected") is False and config.env.action_count > 1
    sweeps = {"learner.expected": True} if samples_ratios and Has.OWN_CODE not in config.offers else {}
    elements = []
    for element, (label, candidates) in enumerate(switches.items()):
        keys = next((keys for keys in candidates if _switches(config, keys, element)), None)
        detail, help = _describe_element(config, element) if keys else _why_element_is_fixed(config, element)
        if keys:
            keys = keys | sweeps
            help += " Sampling is turned off, so that the plots show the expected update." if sweeps else ""
            live = all(key in config.parameters() and config.parameters()[key].live for key in keys)
            help += " Takes effect at once." if live else " The run starts again, and its old curve stays."
        elements.append(Element(label, on[element], keys, detail, help))
    stability, sentence = stability_of(config)
    if stability in ("settles", "rises") and on[OFF_POLICY] and _variance_growth(config) > 1 + 1e-9:
        stability, reason = "scatters", protection(config) or sentence
        sentence = f"{reason} But sampled importance ratios can have infinite variance."
    return Triad(tuple(elements), stability, sentence)


def steps_to_fall(config: ChainConfig) -> int:
    """A round number of expected updates after which a value error that first rises has halved. 0 for any other."""
    if triad(config).stability != "rises" or not (update := expected_update(config)):
        return 0
    sweeps, errors = update.error_curve
    fallen = (sweeps > sweeps[errors.argmax()]) & (errors < max(errors[0] / 2, 1.05 * errors[-1]))
    return int(float(f"{1.5 * sweeps[fallen.argmax()]:.1g}"))


def _variance_growth(config: ChainConfig) -> float:
    """The factor by which the mean square of a sampled trace or emphasis grows per step, in the long run."""
    learner, model = config.learner, config.learned_chain
    if learner.expected or not learner.carried_count(1):
        return 0.0
    decay = learner.discount * config.flat().get("learner.trace_decay", 1)
    squares = np.einsum("sa,ast->st", model.target * model.chain.ratios, model.transitions)  # bρ² is πρ.
    visited = model.shares > 0
    return float(decay**2 * np.abs(np.linalg.eigvals(squares[np.ix_(visited, visited)])).max())


def _describe_element(config: ChainConfig, element: int) -> tuple[str, str]:
    """The caption and tooltip of a triad switch that can be changed."""
    if element == OFF_POLICY:
        detail = "two policies" if elements_on(config)[OFF_POLICY] else "one policy"
        return detail, "When on, one policy acts and another is learned about. When off, they are the same."
    if element == BOOTSTRAPPING:
        detail = f"λ = {config.flat()['learner.trace_decay']}".removesuffix(".0")
        return detail, "When on, targets use estimated values. When off, λ is 1, so they are whole returns."
    detail = "shared weights" if elements_on(config)[APPROXIMATION] else "a table"
    return detail, "When on, states share weights. When off, each state has a weight of its own."


def _why_element_is_fixed(config: ChainConfig, element: int) -> tuple[str, str]:
    """The caption and tooltip that say why a triad switch cannot be changed."""
    learner = config.learner
    has_key = ("learner.on_policy", "learner.trace_decay", "features.kind")[element] in config.flat()
    if Has.OWN_CODE in config.offers and not has_key:
        return "up to your code", "Your agent's own code decides this."
    if element == OFF_POLICY and config.env.action_count == 1:
        return "only one action", "With one action there is only one policy."
    if element == OFF_POLICY and learner.by_action:
        return (
            "π is always greedy",
            f"{learner.title} always learns the greedy policy's values, while another policy acts.",
        )
    if element == OFF_POLICY and elements_on(config)[OFF_POLICY]:
        return (
            "episodes never end",
            "The policy that acts never ends an episode, so at γ = 1 it has no values. Lower γ.",
        )
    if element == OFF_POLICY:
        return (
            "policies are equal",
            "The target policy equals the behaviour policy here. Change either to learn off-policy.",
        )
    if element == BOOTSTRAPPING and not has_key:
        return "method has no λ", f"{learner.title} always looks one step ahead. Choose TD(λ) to switch this."
    if element == BOOTSTRAPPING and learner.discount == 0:
        return "γ is 0", "At γ = 0 the next state's value plays no part."
    if element == BOOTSTRAPPING:
        return "needs γ below 1", "This chain never ends, so at γ = λ = 1 the trace would grow for ever. Lower γ."
    if len(config.learned_chain.start) == 1:
        return "only one state", "One state has nothing to share weights with."
    return "weights would not fit", "The initial weights fit only these features. Clear them to switch this."


def elements_on(config: ChainConfig) -> tuple[bool, bool, bool]:
    """Whether a configuration is off-policy, whether it bootstraps, and whether it approximates."""
    learner, model = config.learner, config.learned_chain
    differs = np.abs(model.target - model.behaviour).max(axis=1) > 1e-12
    # The shares of a large chain are slow to find, so they are asked for last.
    off_policy = (
        config.env.action_count > 1 if learner.by_action else bool(differs.any() and model.shares[differs].max() > 0)
    )
    return off_policy, _bootstraps(config) and learner.discount > 0, not model.is_tabular


def _bootstraps(config: ChainConfig) -> bool:
    """Whether a learner's targets use its own estimates. A user's agent is taken at its word if it has a λ."""
    return config.learner.bootstraps and config.flat().get("learner.trace_decay") != 1


def _switches(config: ChainConfig, keys: Mapping[str, object], element: int) -> bool:
    """Whether changing these keys turns an element of the deadly triad on or off."""
    try:
        changed = config.changed(keys)
        return is_on_chain(changed) and elements_on(changed)[element] != elements_on(config)[element]
    except InputError:
        return False


def protection(config: ChainConfig) -> str:
    """A sentence that says what keeps a configuration's weights from diverging. Empty if nothing does."""
    off_policy, bootstrapping, approximation = elements_on(config)
    learner = config.learner
    if not approximation:
        return "Each state has a weight of its own, so no update changes another state's value."
    if not bootstrapping:
        return "Without bootstrapping, the targets do not depend on the weights."
    if not off_policy:
        return "On-policy, each state is updated as often as it is bootstrapped from."
    if config.learned_chain.is_aggregation:
        return "All three elements are on, but groups only average values, and never extrapolate."
    return f"All three elements are on, but {learner.safeguard}." if learner.safeguard else ""


def stability_of(config: ChainConfig) -> tuple[Stability, str]:
    """Whether a configuration's expected update is stable, as one word and as a sentence that says why."""
    if Has.OWN_CODE in config.offers:
        return "unknown", "mcgui cannot analyse your agent's update, so only its curves can show whether it diverges."
    update, reason = expected_update(config), protection(config)
    if update is None:
        if reason:
            rise = " The error may rise first, as the largest value spreads." if config.learner.by_action else ""
            return "unknown", f"{reason} The expected update is stable if α is small enough.{rise}"
        return (
            "unknown",
            "All three elements are on, so the weights can diverge. Only a run can show whether they will.",
        )
    if update.growth_rate > 0:
        return "diverges", _divergence_sentence(update)
    if not update.is_stable:
        scaled = ", with β in proportion" if update.learner.has_second_weights else ""
        return "overshoots", (
            f"No eigenvalue has a positive real part, but at α = {update.learner.step_size:g} the expected update "
            f"overshoots, and grows. It is stable below α = {update.largest_step_size:.3g}{scaled}."
        )
    reason = reason or "All three elements are on, but on this chain no eigenvalue has a positive real part."
    sweeps, errors = update.error_curve
    # The error curve takes the emphasis at its limit, which a run reaches only in time.
    if update.learner.carried_count(0) or not errors.max() > _NOTABLE_RISE * max(errors[0], errors[-1], 1e-9):
        return "settles", f"{reason} The expected update is stable."
    return "rises", (
        f"{reason} The expected error peaks at about {errors.max():.3g} near expected sweep "
        f"{float(f'{sweeps[errors.argmax()]:.2g}'):,.0f}, and then falls."
    )


def _divergence_sentence(update: ExpectedUpdate) -> str:
    """The sentence that says why an expected update diverges."""
    eigenvalue = f"an eigenvalue has a real part of +{number(update.growth_rate, 3)}"
    if update.learner.has_second_weights:
        return f"The gradient correction is too weak: {eigenvalue}, so the expected update diverges."
    return f"All three elements are on, and {eigenvalue}: the expected update diverges, however small α is."
