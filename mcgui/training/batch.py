"""A run of a batch method, in which a step is one iteration."""

import copy
import time
from concurrent.futures import Future, wait
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream, uniforms
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.envs.base import Problem
from mcgui.learners.parts.batch import BatchSettings, Solution
from mcgui.learners.parts.derivation import Derivation, number
from mcgui.learners.parts.linear import LinearQ, linear_q
from mcgui.learners.parts.linear_systems import SINGULAR_ABOVE
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.samples import Batch, StateSamples, design_of
from mcgui.learners.parts.weights import WeightStore, linear_weights
from mcgui.training.config import Config
from mcgui.training.evaluation import drive_once
from mcgui.training.run import Outcome, Run, StartJob, StepReport, value_ceiling
from mcgui.training.sampling import SAMPLE, sample_drives, sample_uniformly

# `change` is the RMS change of the sampled action values; `steps` is the greedy drive from the usual start.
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
# Past either, an iteration takes longer than a few frames.
SLOW_WEIGHTS, SLOW_ENTRIES = 600, 1_000_000


class BatchMachine(NamedTuple):
    """The state of a batch run: its weights, samples, counters and random streams."""

    problem: Problem
    q: LinearQ
    samples: Array
    clock: Record
    world: Record
    choices: Record

    def is_sound(self) -> bool:
        return self.clock.rows == self.clock.steps


class BatchRun(Run):
    """A run of a batch method, in which a step is one iteration: sample, solve for the weights, and test them."""

    table_kind: ClassVar[Has] = Has.ITERATIONS
    step_name: ClassVar[str] = "iteration"
    test_columns: ClassVar[tuple[str, ...]] = ("steps", "reached_goal")

    current: Config[BatchSettings]
    machine: BatchMachine
    latest: tuple[Batch, Solution] | None = None
    _prepared: tuple[object, Batch] | None = None
    _prefetch: tuple[object, Future["BatchRun"]] | None = (
        None  # The job that makes the next iteration, and what it began from.
    )

    @property
    def q(self) -> Any:
        return self.machine.q

    @property
    def learner(self) -> BatchSettings:
        return self.current.learner

    @property
    def policy(self) -> Greedy:
        return Greedy(self.q)

    @property
    def weight_store(self) -> WeightStore:
        return linear_weights(self.q, self.setup.features, self.current.env.action_names)

    @property
    def outcome(self) -> Outcome | None:
        clock = self.machine.clock
        if clock.singular or clock.diverged:
            return "singular" if clock.singular else "diverged"
        settled = clock.settled and not any(edit.step >= clock.steps for edit in self.config.edits)
        return "finished" if settled or clock.steps >= self.config.run.budget else None

    @property
    def samples(self) -> Array:
        return self.machine.samples if self.step else self.machine.samples[:0]

    def report_step(self, indices: Array, before: Array) -> StepReport:
        assert self.latest is not None
        row, (batch, solution) = self.rows[-1], self.latest
        facts = [
            ("Samples", f"{len(self.samples):,}"),
            ("Weights", f"{len(before):,}"),
            ("RMS change", number(row["change"])),
        ]
        if self.outcome == "singular":
            note = f"The system is singular: its condition number is {row['condition']:.3g}."
            derivation = Derivation([], None, notes=[note])
        else:
            derivation = self.learner.explain(batch, before.reshape(-1, len(batch.action_names)), solution)
        return StepReport(f"Iteration {self.step:,}", facts, derivation)

    @staticmethod
    def row_type_of(config: Config) -> np.dtype:
        return ITERATION

    def _build(self) -> BatchMachine:
        config, learner = self.current, self.learner
        samples = np.zeros(learner.samples * (config.env.action_count if learner.sampling == "uniform" else 1), SAMPLE)
        world, choices = new_stream(self.seed, Purpose.WORLD), new_stream(self.seed, Purpose.CHOICES)
        q = linear_q(self.setup)
        return BatchMachine(config.env.build(), q, samples, new_record(CLOCK), world, choices)

    def _advance_to(self, last_step: int, last_row: int) -> None:
        with single_threaded(), np.errstate(all="ignore"):
            while self.step < min(last_step, last_row) and self.outcome is None:
                job, self._prefetch = self._job_for_next_step(), None
                if job:
                    self._take_over(job.result())
                else:
                    self._iterate()

    @property
    def has_slow_steps(self) -> bool:
        features = self.setup.features
        active = self.q.features.active_count() if features.sparse else features.size
        return self.current.weight_count > SLOW_WEIGHTS or self.learner.samples * max(active, 8) > SLOW_ENTRIES

    def prefetch_step(self, seconds: float, start_job: StartJob) -> bool:
        if not (job := self._job_for_next_step()):
            twin = copy.copy(self)
            twin.machine, twin.log, twin._prefetch = self._build(), self.log.copy(), None
            _copy_state(self, twin)
            job = start_job(twin._after_next_step)
            self._prefetch = self._iteration_inputs(), job
        return bool(wait([job], seconds).done)

    def _job_for_next_step(self) -> Future["BatchRun"] | None:
        """The job that `prefetch_step` started, unless it was cancelled or the run has changed since."""
        inputs, job = self._prefetch or (None, None)
        return job if job and not job.cancelled() and inputs == self._iteration_inputs() else None

    def _iteration_inputs(self) -> object:
        """All that the next iteration depends on, to tell whether a prefetched one still holds."""
        _, q, _, _, world, choices = self.machine
        return self.step, self.current, q.weights.tobytes(), world.item(), choices.item()

    def _after_next_step(self) -> "BatchRun":
        """Make one timed iteration, and return this run. It is called on a copy, on another thread."""
        began = time.perf_counter()
        self._advance_to(self.step + 1, self.step + 1)
        self.prefetch_seconds = time.perf_counter() - began
        return self

    def _take_over(self, twin: "BatchRun") -> None:
        """Adopt the result of the next iteration from `twin`, a copy of this run that computed it on another thread."""
        self.log[self.step], self.latest, self._prepared = twin.rows[-1], twin.latest, twin._prepared
        self.prefetch_seconds += twin.prefetch_seconds
        _copy_state(twin, self)

    def _iterate(self) -> None:
        """Make one iteration: sample, solve for new weights, test-drive them, and write a row of the table."""
        clock, batch, old = self.machine.clock, self._batch(), self.weights()["weights"]
        first_policy = None
        if self.step == 0 and self.start is None:
            draws = uniforms(self.seed, Purpose.WEIGHTS, len(self.machine.samples))
            first_policy = (draws * len(batch.action_names)).astype(int)
        solution = self.learner.improve(batch, old, first_policy)
        self.latest, change = (batch, solution), 0.0
        if not solution.condition < SINGULAR_ABOVE:
            clock.singular = True
        else:
            self.weight_store.load({"weights": solution.weights})
            change = batch.rms_value(solution.weights - old)
            clock.diverged = not change < value_ceiling(self.current.env)
            clock.settled = solution.settled
        drive = drive_once(self.policy, self.problem, self.current.env.usual_start, self.drive_limit, self.seed)
        self.log[self.step] = (self.step + 1, change, solution.condition, drive.steps, drive.reached_goal)
        clock.steps = clock.rows = self.step + 1

    def _batch(self) -> Batch:
        """The samples for the next iteration, drawn afresh or reused."""
        (problem, q, samples, _, world, choices), learner, env = self.machine, self.learner, self.current.env
        actions = range(env.action_count)
        if learner.sampling == "trajectories":
            sample_drives(problem, env.step_limit, q, learner.epsilon, world, choices, samples)
            groups = [self._group(actions[each : each + 1], [samples["action"] == each]) for each in actions]
            return Batch(env.action_names, groups, learner.samples, learner.ridge, reused=False)
        # The same states every time, so they are tried again only when the problem has been edited.
        purpose = (env, learner.ridge)
        if self._prepared is None or self._prepared[0] != purpose or not samples["state"][0].any():
            sample_uniformly(problem, env.plane, len(actions), new_stream(self.seed, Purpose.WORLD), samples)
            group = self._group(actions, [slice(action, None, len(actions)) for action in actions])
            self._prepared = purpose, Batch(env.action_names, [group], learner.samples, learner.ridge, reused=True)
        return self._prepared[1]

    def restored(self) -> None:
        super().restored()
        self.latest = None

    def _group(self, actions: range, rows: list[Array | slice]) -> StateSamples:
        """Gather the sampled transitions of these actions, which share their states, with their features."""
        samples, settings, built = self.machine.samples, self.setup.features, self.q.features
        features, gram = design_of(settings, built, samples["state"][rows[0]]), np.zeros((settings.size,) * 2)
        features.add_overlap(features, 1 / self.learner.samples, gram)
        next_features = [design_of(settings, built, samples["next_state"][taken]) for taken in rows]
        for each, taken in zip(next_features, rows, strict=True):
            each.clear(samples["terminated"][taken])
        rewards = np.array([samples["reward"][taken] for taken in rows])
        return StateSamples(actions, samples["state"][rows[0], 0], features, gram, rewards, next_features)


def _copy_state(source: BatchRun, target: BatchRun) -> None:
    for array, written in zip(source.state().values(), target.state().values(), strict=True):
        written[...] = array
