"""TD with regularised corrections (Ghiassian and others, 2020): TDC, whose second weights also shrink toward zero."""

from typing import ClassVar, NamedTuple

from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.arithmetic import add_scaled
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import step_size
from mcgui.learners.parts.prediction import secondary_step_size
from mcgui.learners.parts.predictor import Transition, Vectors, td_errors
from mcgui.learners.tdc import Tdc, TdcSettings


class Tdrc(NamedTuple):
    """The compiled update rule of TD with regularised corrections."""

    tdc: Tdc
    regularisation: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error, predicted_error = td_errors(weights, self.tdc.discount, transition, record)
        add_scaled(changes.v, -transition.share * self.tdc.secondary_step_size * self.regularisation, weights.v)
        self.tdc.correct(transition, error, predicted_error, changes)
        return error


class TdrcSettings(TdcSettings):
    """The parameters of TD with regularised corrections."""

    kind: ClassVar[str] = "tdrc"
    title: ClassVar[str] = "TDRC"
    idea: ClassVar[str] = "TDC with a regularised correction, so that it learns much like TD wherever TD is stable."

    step_size: float = step_size(0.01)
    secondary_step_size: float = secondary_step_size(0.01)
    regularisation: float = parameter(
        1.0,
        "Regularisation",
        "How strongly the second weight vector v is shrunk toward zero. At 0 this is TDC.",
        symbol="η",
        live=True,
        ge=0,
        le=1000,
    )

    def rule(self, model: ChainModel) -> Tdrc:
        return Tdrc(Tdc(self.step_size, self.secondary_step_size, self.discount), self.regularisation)

    def note(self) -> str:
        return f"{super().note()} It also shrinks by β η v."
