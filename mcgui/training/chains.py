"""A run that evaluates a policy on a chain. A step is one sampled transition, or one expected sweep."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.envs.chain import Chain, ChainModel
from mcgui.jit.decorators import is_uncompiled, kernel
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.online import Step, Trail
from mcgui.learners.parts.prediction import FinishedPrediction, PredictionSettings, VectorWeights
from mcgui.learners.parts.predictor import PREDICTION, Predictor
from mcgui.training.chain_metrics import (
    ErrorRecorder,
    RawTable,
    error_row_type,
    mean_over_steps,
    measure_now,
    most_rows,
)
from mcgui.training.config import ChainConfig, Config
from mcgui.training.expected import Sweeper, sweep_until
from mcgui.training.loop import NO_PATHS, LoopSettings, Machine, Visits, advance, new_clock
from mcgui.training.run import Outcome, Run, StepReport
from mcgui.training.series import SHOWN_FEATURES

ERROR_CEILING = 1e100  # Growth is what these problems are for, so it may go on until squares would overflow.


class ChainAgent(NamedTuple):
    """The agent on a chain: the behaviour policy acts, and a predictor learns from it."""

    chain: Chain
    world: Record  # The behaviour policy is part of the problem.
    predictor: Predictor
    sweeper: Sweeper | None

    @property
    def uncompiled(self) -> bool:
        return is_uncompiled(self.predictor)

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.chain.behaviour_action(state, self.world)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        return self.predictor.learn(step, updates)

    @kernel
    def fill_values(self, out: Array) -> None:
        self.predictor.fill_values(out)

    @kernel
    def fill_weights(self, out: Array) -> None:
        self.predictor.fill_weights(out)


class ChainRun(Run):
    """A run that learns values on a Markov chain. A step is one sampled transition, or one expected sweep."""

    table_kind: ClassVar[Has] = Has.ERRORS
    current: ChainConfig

    @property
    def learner(self) -> PredictionSettings:
        return self.current.learner

    @property
    def model(self) -> ChainModel:
        return self.current.learned_chain

    @property
    def weight_store(self) -> VectorWeights:
        return VectorWeights(self.machine.agent.predictor.weights.w)

    @property
    def outcome(self) -> Outcome | None:
        if self.machine.clock["diverged"]:
            return "diverged"
        return "finished" if self.step >= self.config.run.budget else None

    @property
    def rows(self) -> Array:
        """The run's log of errors and weights, ending with a row for the present step."""
        rows = super().rows
        return rows if not len(rows) or rows[-1]["step"] == self.step else np.concatenate([rows, self._row_now()])

    def metrics(self) -> dict[str, float]:
        now, names = self._row_now(), ("rms_ve", "rms_pbe")
        rows = self.rows if self.row_count else now
        means = {f"mean_{name}": mean_over_steps(rows, name) for name in names}
        return {name: float(now[name][0]) for name in names} | means

    @property
    def true_values(self) -> Array:
        """The states' true values under the evaluated policy, or under the best one if action values are learned."""
        return self.machine.recorder.reference.true_values

    def weights_to_plot(self) -> Array:
        if self.log.dtype["w"].shape[0]:
            return np.zeros((0, 1), np.int64)
        return np.linspace(0, self.current.weight_count - 1, SHOWN_FEATURES).astype(np.int64)[:, None]

    def all_state_values(self) -> Array:
        if not self.machine.agent.uncompiled:
            return self.machine.agent.predictor.all_state_values()
        values = np.zeros(len(self.model.start))
        self.machine.agent.fill_values(values)
        return values

    def report_step(self, indices: Array, before: Array) -> StepReport:
        _, _, predictor, sweeper = self.machine.agent
        records, learner = self.machine.updates, self.learner
        if sweeper:
            transitions = [sweeper.transition(predictor, row, sweeper.trace) for row in range(len(records))]
            finished = FinishedPrediction(predictor, transitions, records, sweeper.changes.w)
            return StepReport(f"Expected sweep {self.step:,}", [], learner.explain(finished))
        step = self.machine.latest_step()
        transition = predictor.transition(step)
        facts = [
            ("S", self._state_name(step.state[0])),
            ("A", self.current.env.action_names[step.action]),
            ("R", number(step.reward)),
            ("S′", self._state_name(step.next_state[0])),
        ]
        if learner.draws_twice:
            facts.append(("S″", self._state_name(predictor.second.drawn[0])))
        if not learner.by_action:
            facts.append(
                ("ρ", number(transition.ratio) if transition.ratio else "0: the target policy never does this")
            )
        if learner.extra_name:
            facts.append((learner.extra_name, number(records[0].extra)))
        finished = FinishedPrediction(predictor, [transition], records, np.zeros(0))
        return StepReport(f"Step {self.step:,}", facts, learner.explain(finished))

    def is_sound(self) -> bool:
        machine, (states, actions) = self.machine, self.model.behaviour.shape
        now = machine.state_at(machine.clock.time)[0]
        known = (
            0 <= now < states + (not machine.clock.under_way) and np.isin(machine.trail.actions, range(actions)).all()
        )
        return super().is_sound() and bool(known) and machine.recorder.fits(machine.clock)

    @staticmethod
    def row_type_of(config: Config) -> np.dtype:
        return error_row_type(config.weight_count)

    @staticmethod
    def row_capacity(config: Config) -> int:
        return most_rows(config.run.budget)

    def _state_name(self, index: float) -> str:
        return "the end" if index == len(self.model.start) else f"state {index + 1:.0f}"

    def _follow_edits(self) -> None:
        had_trace = self.learner.has_trace
        super()._follow_edits()
        if had_trace and not self.learner.has_trace:  # Or it would come back, out of date, with the next λ above 0.
            self.machine.agent.predictor.carried[:] = 0.0

    def _row_now(self) -> Array:
        """A log row with the errors and weights at the present step, whether or not one is due."""
        row = np.zeros(1, self.log.dtype)
        recorder = self.machine.recorder
        measure_now(self.machine.agent, recorder._replace(values=recorder.values.copy()), self.step, RawTable.of(row))
        return row

    def _build(self) -> Machine:
        learner, model, setup = self.learner, self.model, self.setup
        world, states = new_stream(self.seed, Purpose.WORLD), len(model.start)
        predictor = learner.build(setup)
        sweeper = Sweeper.new(learner, setup, predictor) if learner.expected else None
        return Machine(
            model.chain,
            ChainAgent(model.chain, world, predictor, sweeper),
            ErrorRecorder.new(model, learner.discount, learner.by_action),
            LoopSettings(setup.env.step_limit, ERROR_CEILING),
            Visits.over((-0.5,), (float(states),), states),
            world,
            np.zeros(len(sweeper.means.shares) if sweeper else 1, PREDICTION),
            Trail.new(1, np.int64),
            new_clock(),
        )

    def _advance_to(self, last_step: int, last_row: int) -> None:
        agent, last_step = self.machine.agent, min(last_step, self.config.run.budget)
        if agent.sweeper:
            sweep_until(self.machine, agent.predictor, agent.sweeper, RawTable.of(self.log), last_step)
        else:
            advance(self.machine, RawTable.of(self.log), NO_PATHS, last_step, len(self.log) + 1)
