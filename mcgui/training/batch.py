"""The loop of every batch learner. A step is one iteration."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.random import Purpose, new_stream, uniforms
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import ACTIONS
from mcgui.envs.car import Car
from mcgui.learners.parts.batch import SINGULAR_ABOVE, Batch, Design, Solution, StateSamples, design_of
from mcgui.learners.parts.linear import LinearQ, linear_q
from mcgui.training.car_run import CarRun, value_ceiling
from mcgui.training.config import Config
from mcgui.training.evaluation import Drive, greedy_drive
from mcgui.training.run import Outcome
from mcgui.training.sampling import SAMPLE, sample_drives, sample_uniformly

# `change` is the RMS change of the sampled action values; `steps` is the greedy drive from the middle start.
ITERATION = np.dtype(
    [
        ("iteration", np.int32),
        ("change", np.float64),
        ("condition", np.float64),
        ("steps", np.int32),
        ("reached_goal", np.uint8),
    ]
)
CLOCK = record_type(steps=np.int64, rows=np.int64, settled=np.bool_, singular=np.bool_, diverged=np.bool_)


class BatchMachine(NamedTuple):
    car: Car
    q: LinearQ
    samples: Array
    clock: Record
    world: Record
    choices: Record

    def is_sound(self) -> bool:
        return self.clock.rows == self.clock.steps


class BatchRun(CarRun):
    row_type: ClassVar[np.dtype] = ITERATION
    table_name: ClassVar[str] = "iterations"
    step_name: ClassVar[str] = "iteration"

    latest: tuple[Batch, Solution] | None = None
    _prepared: tuple[Any, Batch] | None = None

    @property
    def q(self) -> Any:
        return self.machine.q

    @property
    def outcome(self) -> Outcome | None:
        clock = self.machine.clock
        if clock.singular or clock.diverged:
            return "singular" if clock.singular else "diverged"
        settled = clock.settled and not any(edit.step >= clock.steps for edit in self.config.edits)
        return "finished" if settled or clock.steps >= self.config.run.budget else None

    @property
    def samples(self) -> Array:
        return self.machine.samples[: len(self.machine.samples) * (self.step > 0)]

    def policy_drive(self) -> Drive:
        return greedy_drive(self.q, self.car, self.car.middle_start, seed=self.seed)

    def _build(self, config: Config) -> BatchMachine:
        assert config.features is not None
        car, learner = config.env.build(), config.learner
        samples = np.zeros(learner.samples * (ACTIONS if learner.sampling == "uniform" else 1), SAMPLE)
        world, choices = new_stream(self.seed, Purpose.WORLD), new_stream(self.seed, Purpose.CHOICES)
        return BatchMachine(
            car, linear_q(config.features, car.track, self.seed), samples, new_record(CLOCK), world, choices
        )

    def _advance_to(self, last_step: int, last_row: int) -> None:
        with single_threaded(), np.errstate(all="ignore"):
            while self.step < min(last_step, last_row) and self.outcome is None:
                self._iterate()

    def _iterate(self) -> None:
        clock, batch, old = self.machine.clock, self._batch(), self.weights()["weights"]
        first_policy = None
        if self.step == 0 and self.start is None:
            first_policy = (uniforms(self.seed, Purpose.WEIGHTS, len(self.machine.samples)) * ACTIONS).astype(int)
        solution = self.current.learner.improve(batch, old, first_policy)
        self.latest, change = (batch, solution), 0.0
        if not solution.condition < SINGULAR_ABOVE:
            clock.singular = True
        else:
            self.q.load({"weights": solution.weights})
            change = batch.rms_value(solution.weights - old)
            clock.diverged = not change < value_ceiling(self.current.env)
            clock.settled = solution.settled
        drive = self.policy_drive()
        self.log[self.step] = (self.step + 1, change, solution.condition, drive.steps, drive.reached_goal)
        clock.steps = clock.rows = self.step + 1

    def _batch(self) -> Batch:
        machine, learner = self.machine, self.current.learner
        if learner.sampling == "trajectories":
            sample_drives(machine.car, machine.q, learner.epsilon, machine.world, machine.choices, machine.samples)
            taken = machine.samples["action"]
            groups = [self._group(range(each, each + 1), [np.flatnonzero(taken == each)]) for each in range(ACTIONS)]
            return Batch(groups, learner.samples, learner.ridge, reused=False)
        # The same states every time, so they are tried again only when the physics has been edited.
        purpose = (machine.car, learner.ridge)
        if self._prepared is None or self._prepared[0] != purpose or not machine.samples["position"][0]:
            sample_uniformly(machine.car, new_stream(self.seed, Purpose.WORLD), machine.samples)
            group = self._group(range(ACTIONS), [slice(action, None, ACTIONS) for action in range(ACTIONS)])
            self._prepared = purpose, Batch([group], learner.samples, learner.ridge, reused=True)
        return self._prepared[1]

    def restored(self) -> None:
        super().restored()
        self.latest = None

    def _group(self, actions: range, rows: list[Any]) -> StateSamples:
        """`rows` picks each action's samples, which are of the same states in the same order."""
        samples = self.machine.samples

        def design(position: str, velocity: str, taken: Any) -> Design:
            return design_of(self.q, samples[position][taken].copy(), samples[velocity][taken].copy())

        features = design("position", "velocity", rows[0])
        gram = np.zeros((self.q.weights.size // ACTIONS,) * 2)
        features.add_overlap(features, 1 / self.current.learner.samples, gram)
        next_features = [design("next_position", "next_velocity", taken) for taken in rows]
        for each, taken in zip(next_features, rows, strict=True):
            each.clear(samples["terminated"][taken])
        return StateSamples(
            actions, features, gram, np.array([samples["reward"][taken] for taken in rows]), next_features
        )
