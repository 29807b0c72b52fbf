"""Semi-gradient TD(λ), off-policy or on: Sutton and Barto, sections 11.1, 12.2 and 12.9."""

from typing import ClassVar, NamedTuple

from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.arithmetic import add_scaled, scale
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.prediction import EvaluationSettings
from mcgui.learners.parts.predictor import Transition, Vectors, td_error


class Td(NamedTuple):
    """The compiled update rule of TD(λ)."""

    step_size: float
    discount: float
    trace_decay: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        x, z, ratio = transition.features, transition.carried, transition.ratio
        error = td_error(weights.w, self.discount, transition, record)
        if self.trace_decay == 0:  # z is ρ x, so only the active features need work.
            x.add_to(changes.w, transition.share * self.step_size * ratio * error)
        else:
            scale(z, ratio * self.discount * self.trace_decay)
            x.add_to(z, ratio)
            add_scaled(changes.w, transition.share * self.step_size * error, z)
        return error


class TdSettings(EvaluationSettings):
    """The parameters of TD(λ)."""

    kind: ClassVar[str] = "td"
    title: ClassVar[str] = "TD(λ)"
    idea: ClassVar[str] = (
        "Semi-gradient TD can diverge when it combines bootstrapping, function approximation and off-policy training."
    )

    trace_decay: float = parameter(
        0.0,
        "Trace decay",
        "How far back each TD error is passed. "
        "At 0 the method bootstraps from the next state, and at 1 it does not bootstrap.",
        symbol="λ",
        live=True,
        ge=0,
        le=1,
    )

    @property
    def has_trace(self) -> bool:
        return self.trace_decay > 0

    @property
    def bootstraps(self) -> bool:
        return self.trace_decay < 1

    def carried_count(self, weights: int) -> int:
        return 0 if self.expected else weights

    def check_setup(self, setup: Setup) -> None:
        super().check_setup(setup)
        if self.discount == self.trace_decay == 1 and self.model(setup).endless.any():
            raise InputError(
                "learner.discount and learner.trace_decay are both 1, and this chain has no way to end, "
                "so the trace would grow for ever. Lower one of them."
            )

    def rule(self, model: ChainModel) -> Td:
        return Td(self.step_size, self.discount, self.trace_decay)

    def formula(self) -> str:
        return "[δ] × [z]" if self.has_trace else "[ρ] × [δ] × [x]"

    def note(self) -> str:
        if not self.has_trace:
            return ""
        return "The trace is z = ρ (γ λ z + x)." + (" A sweep uses its long-run mean." if self.expected else "")
