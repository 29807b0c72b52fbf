"""The diagram of a Markov chain at one moment of a run: its states' values, and the latest transition."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcgui.analysis.digest import spaced_indices
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.envs.chain import ChainModel
from mcgui.learners.parts.derivation import number
from mcgui.plots.diagram.layouts import Layout, layout
from mcgui.plots.model import Axis, Plot, RunPosition
from mcgui.plots.shapes import Patch, Shape, Stroke, Words, along, arrow, circle, rough_width
from mcgui.plots.snapshot import method_label
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_KEY_HEIGHT, _KEY_SIZE = 20.0, 11.0
_MOST_BARS = 250


class Move(NamedTuple):
    """One transition on a chain."""

    state: int
    action: int
    next_state: int  # One past the last for the end.
    reward: float


@dataclass(frozen=True, eq=False)
class Diagram:
    """The picture of a chain at one moment: its states with their values, and the latest move."""

    model: ChainModel
    action_names: tuple[str, ...]
    values: Array
    meaning: str  # Of the values.
    linear: bool = True  # Whether they are the features times the weights.
    has_target: bool = True
    usual_size: float = 0.0  # Values that are much smaller are drawn pale.
    move: Move | None = None
    step: int = 0
    sweeps: bool = False

    @staticmethod
    def of(run: ChainRun) -> "Diagram":
        """The diagram of a run as it now stands."""
        learner, own, move = run.learner, run.current.given_chain, None
        if step := run.latest_step():
            move = Move(int(step.state[0]), int(step.action), int(step.next_state[0]), float(step.reward))
        return Diagram(
            run.current.learned_chain,
            run.current.env.action_names,
            run.all_state_values(),
            "max q" if learner.by_action else "learned values",
            Has.LINEAR in run.offers and not learner.by_action,
            not learner.by_action,
            float(np.abs([own.features @ own.weights, run.true_values]).max()),
            move,
            run.step,
            learner.expected,
        )

    @staticmethod
    def of_problem(config: Config) -> "Diagram":
        """The diagram of a chain with its true values, before anything is learned."""
        model = config.given_chain
        values = model.values_under(model.target, config.learner.discount)
        return Diagram(model, config.env.action_names, values, f"true values at γ = {config.learner.discount:g}")

    @property
    def caption(self) -> str:
        if self.move is None:
            if self.sweeps and self.step:
                return f"Expected sweep {self.step:,}: all states at once"
            return "A chain of one state" if len(self.values) == 1 else f"A chain of {len(self.values):,} states"
        state, action, following, reward = self.move
        parts = [f"{state + 1} → {'the end' if following == len(self.values) else following + 1}"]
        if len(self.action_names) > 1:
            parts.append(self.action_names[action])
        if reward:
            parts.append(f"R = {number(reward, 3)}")
        if self.has_target:
            parts.append(f"ρ = {number(self.model.target[state, action] / self.model.behaviour[state, action], 3)}")
        return ", ".join(parts)

    def shapes(self, width: float, height: float, travelled: float = 1.0) -> list[Shape]:
        """The diagram drawn at this size. `travelled` is how far along its arrow the latest move has come."""
        placed = layout(self.model, width, height - _KEY_HEIGHT)
        shapes = [*placed.shapes, *self._arrows_from_here(placed), *self._bars(placed)]
        if self.move:
            route = placed.route(*self.move[:3])
            dashed = bool(placed.styles) and placed.styles[self.move.action][1]
            words = [each for each in shapes if isinstance(each, Words)]
            shapes = [each for each in shapes if not isinstance(each, Words)] + arrow(route, "accent", 2.6, dashed)
            shapes += words
            if travelled < 1:
                shapes.append(Patch(circle(along(route, travelled), 5), "accent"))
        for state in range(placed.bars, len(self.values)):
            shapes += self._circle(placed, state)
        return shapes + self._key(placed, width, height - _KEY_HEIGHT / 2 + 2)

    def _arrows_from_here(self, placed: Layout) -> list[Shape]:
        """The arrows of the diagram that leave the present state, thinned out if there are too many to draw."""
        model = self.model
        state = self.move.state if self.move else int(model.start.argmax())
        if placed.bars < len(self.values):
            return placed.leaving(state) if placed.leaving else []
        outcomes = np.column_stack([model.transitions[:, state], model.endings[:, state]])
        reached = np.flatnonzero(model.behaviour[state] @ outcomes)
        some = reached[spaced_indices(len(reached), 10)]
        return [Stroke(placed.route(state, 0, following), "muted", 0.9, opacity=0.55) for following in some.tolist()]

    def _bars(self, placed: Layout) -> list[Shape]:
        """The bars that show the states' values in the diagram of a chain with too many states for circles."""
        if not placed.bars:
            return []
        (top, bottom), x = placed.bar_band, placed.centres[: placed.bars].real
        values, pitch = np.nan_to_num(self.values[: placed.bars], posinf=0, neginf=0), x[1] - x[0]
        low, high = min(values.min(), 0.0), max(values.max(), 0.0)
        unit = (bottom - top) / ((high - low) or 1.0)
        zero = top + high * unit if high > low else bottom
        stride = -(-placed.bars // _MOST_BARS)
        inset = 0.1 * pitch if pitch > 3 else 0.0
        left = x[::stride] - pitch / 2
        sides = np.column_stack([left + inset, left + inset, *[left + stride * pitch - inset] * 2])
        shapes: list[Shape] = [Stroke(np.array([x[0] - pitch / 2, x[-1] + pitch / 2]) + 1j * zero, "border")]
        for colour, part in (("series1", np.maximum(values, 0)), ("series0", np.minimum(values, 0))):
            heights = zero - unit * np.outer(part[::stride], [0, 1, 1, 0])
            shapes.append(Patch((sides + 1j * heights).ravel(), colour, 0.6))
        return shapes

    def _circle(self, placed: Layout, state: int) -> list[Shape]:
        """One state's circle, with its number, its value and its formula."""
        centre, radius, value = complex(placed.centres[state]), placed.radius, float(self.values[state])
        largest = max(float(np.nan_to_num(np.abs(self.values), posinf=0).max()), self.usual_size) or 1.0
        depth = min(abs(value) / largest, 1.0) if np.isfinite(value) else 1.0
        here, rim = self.move is not None and self.move.next_state == state, circle(centre, radius)
        text, formula = _short_number(value), self._formula(state) if radius >= 21 else ""
        size = min(max(0.5 * radius, 11), 1.75 * radius / rough_width(text, 1.08))
        shapes: list[Shape] = [
            Patch(rim, "card"),
            Patch(rim, "series0" if value < 0 else "series1", 0.45 * depth),
            Stroke(rim, "accent" if here else "muted", 2.6 if here else 1.2),
            Words(str(state + 1), centre - (0.62j if formula else 0.52j) * radius, "ink", max(0.31 * radius, 8)),
            Words(text, centre + (-0.08j if formula else 0.14j) * radius, "ink", size, bold=True),
        ]
        if formula:
            size = min(0.38 * radius, 1.6 * radius / rough_width(formula, 1))
            shapes.append(Words(formula, centre + 0.45j * radius, "ink", size))
        return shapes

    def _formula(self, state: int) -> str:
        """A state's value in terms of the weights, such as "2w₁+w₈". Empty if it would not fit in a circle."""
        features = self.model.features[state]
        used = np.flatnonzero(features).tolist()
        if not self.linear or len(used) > 3:
            return ""
        names = [f"w{index + 1}".translate(SUBSCRIPTS) if len(features) > 1 else "w" for index in used]
        factors = [{1: "", -1: "−"}.get(features[index], number(features[index], 3)) for index in used]
        formula = "+".join(map(str.__add__, factors, names)).replace("+−", "−")
        return formula if len(formula) <= 10 else ""

    def _key(self, placed: Layout, width: float, y: float) -> list[Shape]:
        """The legend: each action's line style and, if they are the same in all states and fit, its probabilities."""
        meaning = self.meaning
        if placed.bars:
            low, high = (_short_number(end(self.values[: placed.bars])) for end in (np.min, np.max))
            meaning = f"{meaning}: {low}" if low == high else f"{meaning}: {low} to {high}"
        policies = {"b": self.model.behaviour} | ({"π": self.model.target} if self.has_target else {})
        plain = list(self.action_names[: len(placed.styles)])
        full = [
            ", ".join(
                [name, *(f"{symbol} = {round(p[0, a], 3):g}" for symbol, p in policies.items() if not np.ptp(p[:, a]))]
            )
            for a, name in enumerate(plain)
        ]
        room = width - rough_width(meaning, _KEY_SIZE) - 8
        fitting = (each for each in (full, plain) if sum(rough_width(name, 9.5) + 36 for name in each) <= room)
        names = next(fitting, [str(action + 1) for action in range(len(plain))])
        shapes: list[Shape] = [Words(meaning, complex(width - 4, y), "muted", _KEY_SIZE, align="right")]
        x = 4.0
        for name, (colour, dashed) in zip(names, placed.styles, strict=True):
            shapes.append(Stroke(np.array([x, x + 17]) + 1j * y, colour, 1.5, dashed))
            shapes.append(Words(name, complex(x + 22, y), "muted", _KEY_SIZE, align="left"))
            x += rough_width(name, 9.5) + 36
        return shapes


def diagram_plot(run: ChainRun) -> Plot:
    """A run's diagram as a plot, for exporting."""
    diagram = Diagram.of(run)
    table = {"state": np.arange(1, len(diagram.values) + 1), "value": diagram.values, "true": run.true_values}
    plot = Plot("diagram", diagram.caption, Axis(""), Axis(""), table=table, sketch=diagram.shapes)
    return replace(plot, method=method_label(run), moment=RunPosition(run.step, run.step_name))


def _short_number(value: float) -> str:
    if abs(value) < 1e5:
        return number(round(value, 3), 3) if abs(value) < 999.5 else number(round(value), 6)
    return number(value, 2).replace("e+0", "e").replace("e+", "e")
