"""What linear action-value functions have in common, whatever their features."""

import functools
from typing import Any, ClassVar, Literal

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.core.records import Array, aligned_zeros, constant
from mcgui.core.space import ACTIONS, Track
from mcgui.core.working import Equation, WeightRule, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.dense import DenseQ
from mcgui.learners.parts.online import OnlineSettings, Seen
from mcgui.learners.parts.sparse import LazyTraces, NoTraces, SparseQ

LinearQ = SparseQ | DenseQ
TraceKind = Literal["replacing", "accumulating", "clearing"]


def linear_q(
    features: FeatureSettings, track: Track, seed: int, *, lookback: int = 1, traces: bool = False, initial: float = 0.0
) -> LinearQ:
    """A function that remembers the features of the last `lookback` + 1 states and starts at `initial` everywhere."""
    built, size = features.build(track, seed), features.size
    rows = 2 ** lookback.bit_length() + 1  # A ring, and one row for states that are only looked at.
    if features.sparse:
        count = built.active_count()
        weights = np.full(size * ACTIONS, initial / count) if initial else np.zeros(size * ACTIONS)
        eligible = LazyTraces.zeros(size * ACTIONS) if traces else NoTraces(0)
        return SparseQ(built, weights, eligible, np.zeros((rows, count), np.uint32))
    q = DenseQ(
        built,
        aligned_zeros((ACTIONS, size)),
        aligned_zeros((ACTIONS, size * traces)),
        aligned_zeros((rows, size)),
        _relative_step_sizes(features),
    )
    if initial:
        q.fit_constant(track, initial)
    return q


@functools.lru_cache(maxsize=8)
def _relative_step_sizes(features: FeatureSettings) -> Array:
    relative = features.relative_step_sizes()
    return constant(np.ones(features.size) if relative is None else relative)


def trace_decay() -> Any:
    help = "How much of an error's credit passes one step further back."
    return parameter(0.9, "Trace decay", help, symbol="λ", live=True, ge=0, le=1)


def trace_kind() -> Any:
    help = "A revisit resets the trace to 1, or adds 1, or resets it and clears the other actions' traces."
    return parameter("replacing", "Traces", help, live=True)


def step_sizes(seen: Seen) -> Any:
    """α for each weight of interest."""
    return seen.step.step_size * seen.learner.q.relative_step_sizes(seen.indices)


def gradient_working(seen: Seen, equations: list[Equation]) -> Working:
    """The working of a rule that moves the weights of S and A alone."""
    features = seen.learner.q.gradient(seen.step.time, seen.step.action, seen.indices)
    terms = {"α": step_sizes(seen), "δ": seen.updates[0].error, "x": features}
    return Working(equations, WeightRule("[α] × [δ] × [x]", terms))


def trace_working(seen: Seen, equations: list[Equation], *notes: str) -> Working:
    """The working of a rule that moves every weight by its trace."""
    terms = {"α": step_sizes(seen), "δ": seen.updates[0].error, "z": seen.learner.q.eligibility(seen.indices)}
    return Working(equations, WeightRule("[α] × [δ] × [z]", terms), notes=notes)


class LinearSettings(OnlineSettings):
    default_features: ClassVar[str | None] = "tiles"

    initial_value: float = parameter(
        0.0,
        "Initial value",
        "Every action value starts here. Zero is optimistic, which is what explores when ε = 0.",
        ge=-1e6,
        le=1e6,
    )

    @property
    def reach(self) -> float:
        """About how many steps share one error. The further it reaches, the smaller the step size must be."""
        return 1.0

    @property
    def initial_scale(self) -> float:
        return self.initial_value

    def weight_count(self, features: Any) -> int:
        return features.size * ACTIONS

    def suited_to(self, features: FeatureSettings, track: Track) -> dict[str, Any]:
        shrinkage = max(self.reach**0.25, self.reach / 6)  # Measured: a short reach costs little, a long one in full.
        suited: dict[str, Any] = {"step_size": float(f"{features.suggested_step_size(track) / shrinkage:.1g}")}
        if not features.sparse:
            # With a discount, smooth features can settle at the value of never arriving, and then nothing explores.
            suited["discount"] = 1.0
        if "traces" in self.parameters():
            suited["traces"] = "replacing" if features.sparse else "accumulating"
        return suited

    def build_q(self, features: FeatureSettings, track: Track, seed: int, *, traces: bool = False) -> LinearQ:
        return linear_q(
            features, track, seed, lookback=self.updates_per_step, traces=traces, initial=self.initial_value
        )


class TraceSettings(LinearSettings):
    trace_decay: float = trace_decay()

    @property
    def reach(self) -> float:
        return 1 / max(1 - self.trace_decay, 0.02)
