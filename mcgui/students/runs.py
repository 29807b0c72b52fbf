"""The Run of a user's program. It reads its steps from a Recording, and asks that for whatever needs the program."""

import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.learners.parts.derivation import Derivation, Table, WeightRule, number
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.weights import Weights
from mcgui.students.agent_player import weight_name, weights_at
from mcgui.students.errors import NO_ANSWER, NoAnswerError, ProgramError
from mcgui.students.guests import Printed
from mcgui.students.programs import needs_program, program_of, require_program
from mcgui.students.recording import MOST_STEPS, Recording
from mcgui.training.budgets import FOREVER
from mcgui.training.chain_metrics import next_row_step
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STEPS, Drive
from mcgui.training.online import OnlineRun, state_text
from mcgui.training.run import Run, StepReport

NO_VALUES = "mcgui has not found this program's values. Give it an expression of `state` for them."


class Remote(NamedTuple):
    """A proxy for the value function, policy and weight names of a user's program, which queries it per call."""

    run: "ProgramRun"
    uncompiled: bool = True

    def values(self, state: State) -> tuple[float, ...]:
        return tuple(self.run.query("values", [state])[0])

    def best_action(self, state: State, stream: Record) -> Any:
        return self.run.query("act_in", state)

    def name(self, index: int) -> str:
        return weight_name(index, self.run.weight_shape)


class ProgramRun(Run):
    """The run of a user's program. Until the program is named, it shows only what was stored.

    Its calls raise ProgramError if the program fails.
    """

    is_recorded = True
    weight_shape: tuple[int, ...] = ()
    _recording: Recording | None = None
    _stored: tuple[int, Mapping[str, Array]] = (-1, {})
    _is_brief = False  # Whether to return after one message from the program.

    @property
    def recording(self) -> Recording:
        """The record that this run reads, which is begun on first use."""
        require_program(self.config)
        program = program_of(self.config)
        assert program
        recording = self._recording or Recording(program, self.config, self.seed, self.start)
        self._recording = recording.following(self.config)
        return self._recording

    @property
    def printed(self) -> list[Printed]:
        """The latest lines that the program printed. Queries add none."""
        return list(self._recording.printed.copy()) if self._recording else []

    @property
    def fault(self) -> ProgramError | None:
        return self._recording.fault if self._recording else None

    @property
    def answers(self) -> bool:
        """Whether the program can be queried: not if only stored results are shown, or its process was lost."""
        return not (self.is_stored or (self._recording and self._recording.halted))

    @property
    def is_stored(self) -> bool:
        """Whether this run of a user's program can show only saved results, because the program is not running."""
        return needs_program(self.config) or self.step > (self._recording.head if self._recording else 0)

    def revive(self, *, forget: bool = True, interrupted: Callable[[], bool] = bool) -> None:
        """Allow queries again after the program hung or crashed. A run opened from a file first replays its steps."""
        if recording := self._recording:
            recording.halted, recording.fault = False, None if forget else recording.fault
        if self.is_stored:
            self._caught_up(interrupted)

    def at_start(self) -> Self:
        twin = super().at_start()
        twin._recording = None if needs_program(self.config) else self.recording
        twin._stored = self._stored
        return twin

    def detach_program(self) -> None:
        """Stop sharing the program's process with other runs, so that another thread may move this one."""
        self._recording = self._caught_up().detached()

    def query(self, name: str, *arguments: Any, must: bool = False) -> Any:
        """The program's answer at this run's step."""
        if self.is_stored and not (must or needs_program(self.config)):
            raise NoAnswerError("This was not stored. Step or run, and the program makes its steps again.")
        if (answer := self._caught_up().query(self.step, name, *arguments, must=must)) is None:
            raise NoAnswerError(NO_VALUES)
        return answer

    def save_files(self, folder: Path) -> list[Path]:
        """Copy the files that the program has written so far into a folder, and return the copies."""
        recording, copies = self.recording, []
        if snapshot := recording.program.snapshot:
            for meant, held in recording.query(recording.head, "written", must=True):
                path = Path(meant)
                is_inside = path.is_relative_to(snapshot.path.parent)
                copy = folder / (
                    path.relative_to(snapshot.path.parent) if is_inside else Path("elsewhere", *path.parts[1:])
                )
                copy.parent.mkdir(parents=True, exist_ok=True)
                copies.append(Path(shutil.copyfile(held, copy)))
        return copies

    def advance_briefly(self, steps: int, *, rows: int) -> None:
        self._is_brief = True
        try:
            self.advance(steps, rows=rows)
        finally:
            self._is_brief = False

    @property
    def weight_store(self) -> Any:
        return Remote(self)

    def weights(self) -> Weights:
        if self.is_stored and (stored := self._stored_array("weights")) is not None:
            return {"weights": stored}
        return self.query("weights", must=True) if Has.WEIGHTS in self.offers else {}

    def read_weights(self, indices: Array) -> Array:
        """The weights at these indices. Not a number at a step whose weights were not recorded."""
        stored = self._stored_array("weights")
        if len(indices) and not self.is_stored:
            with suppress(NoAnswerError):
                return self.query("read_weights", indices)
        return weights_at(np.zeros(0) if stored is None else stored, indices)

    def changeable(self) -> Array:
        if Has.WEIGHTS in self.offers:
            with suppress(NoAnswerError):
                self.weight_shape = self.query("weight_shape")
                return np.arange(np.prod(self.weight_shape, dtype=int))
        return np.zeros(0, np.int64)

    def weights_to_plot(self) -> Array:
        if Has.WEIGHTS not in self.offers or needs_program(self.config):
            return np.zeros((0, 1), np.int64)
        self.weight_shape = self.query("weight_shape", must=True)
        return self.query("weights_to_plot", must=True)

    def outputs_to_save(self) -> dict[str, Array]:
        if self.is_stored:
            return dict(self._stored[1]) if self._stored[0] == self.step else {}
        found: dict[str, Array] = {}
        with suppress(*NO_ANSWER):  # The table of a run whose program has failed is still worth saving.
            found |= self._values_to_store()
            found |= self.query("weights") if Has.WEIGHTS in self.offers else {}
        return found

    def load_saved_outputs(self, outputs: Mapping[str, Array]) -> None:
        self._stored = self.step, {name: np.asarray(array, float) for name, array in outputs.items()}

    def report_step(self, indices: Array, before: Array) -> StepReport:
        """What went into the latest step, and what it changed. The program's rule is unknown."""
        step, tables, notes = self.machine.latest_step(), [], []
        states = {"S": step.state} if step.terminated else {"S": step.state, "S′": step.next_state}
        title, facts, columns = self._describe_step()
        if self.offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
            asked, recording = list(states.values()), self.recording
            try:
                earlier = recording.values_before(self.step) or recording.query(self.step - 1, "values", asked)
                for when, values in (("before", earlier), ("after", self.query("values", asked))):
                    rows: Any = [(name, *each) for name, each in zip(states, values or (), strict=False)]
                    tables += [Table(f"Its values, {when} this step", ("", *columns), rows)] if rows else []
            except NoAnswerError as error:
                notes.append(str(error))
        after = self.read_weights(indices)
        rule = WeightRule("[new w] − [w]", {"new w": after, "w": before}) if len(indices) else None
        if step.ends_episode:
            notes.append(f"The episode ends here, {'and is terminated' if step.terminated else 'and is truncated'}.")
        return StepReport(title, list(facts.items()), Derivation([], rule, notes=notes), tables)

    def _describe_step(self) -> tuple[str, dict[str, str], tuple[str, ...]]:
        """A title for the latest step, its facts, and the headings of a state's values."""
        raise NotImplementedError

    def _values_to_store(self) -> dict[str, Array]:
        raise NotImplementedError

    def _stored_array(self, name: str) -> Array | None:
        return self._stored[1].get(name) if self._stored[0] == self.step else None

    def _start_from(self, start: Weights) -> None:
        """Do nothing: the starting weights are loaded in the agent's process."""

    def _caught_up(self, interrupted: Callable[[], bool] = bool) -> Recording:
        """The recording up to this run's step, after replaying the program if the run was opened from a file."""
        recording = self.recording
        if recording.first_state is None or recording.head < self.step:
            while recording.first_state is None or (recording.head < self.step and recording.ending in ("", "failed")):
                if interrupted():
                    raise NoAnswerError(f"Cancelled. The program had made {recording.head:,} of its steps again.")
                recording.record(self.step, FOREVER)
            column = "steps" if Has.EPISODES in self.offers else "step"
            if recording.head < self.step or not np.array_equal(
                recording.rows[column][: self.row_count], self.log[column][: self.row_count]
            ):
                self._recording = None
                raise NoAnswerError(
                    f"{self.config.learner.title} does not repeat the saved steps, so it cannot go on. Reset it."
                )
        return recording

    def _advance_to(self, last_step: int, last_row: int) -> None:
        if last_step <= self.step and needs_program(self.config):
            return
        budget, recording = self.config.run, self._caught_up()
        last_step = min(last_step, budget.last_step)
        last_row = min(last_row, budget.budget) if Has.EPISODES in self.offers else FOREVER
        if not self.step:
            self.machine.trail.states[0] = (recording.first_state or (0.0, 0.0))[: self.machine.trail.states.shape[1]]
            self.machine.clock["under_way"] = True
            self._read(recording, 0, last_row)
        while self.step < last_step and self.row_count < last_row and self.outcome is None:
            if recording.head == self.step:
                began, seconds = time.perf_counter(), recording.seconds
                recording.record(last_step, last_row)
                self.waited += max(time.perf_counter() - began - (recording.seconds - seconds), 0.0)
            self._read(recording, min(last_step, self.step + MOST_STEPS), last_row)
            if self._is_brief:
                return

    def _read(self, recording: Recording, last_step: int, last_row: int) -> None:
        """Set the run's counters, recent states, visit counts and log to those of a recorded step."""
        clock, trail, visits = self.machine.clock, self.machine.trail, self.machine.visits
        row_steps = recording.row_steps[: min(recording.row_count, last_row)]
        last_step = min(last_step, recording.head, row_steps[-1] if len(row_steps) == last_row else FOREVER)
        first_row, rows = self.row_count, int(np.searchsorted(row_steps, last_step, "right"))
        if rows > len(self.log):
            self.reserve_rows(2 * rows)
        self.log[first_row:rows], clock["rows"] = recording.rows[first_row:rows], rows
        if len(steps := recording.transitions.read(self.step, last_step)):
            axes, times = len(visits.low), steps["time"].astype(np.int64)
            states, next_states = (self._within_bounds(steps[name][:, :axes]) for name in ("state", "next_state"))
            cells = np.minimum(((states - visits.low) * visits.cells_per_unit).astype(np.int64), visits.side - 1)
            self._count_visits(np.ravel_multi_index(tuple(cells.T), (visits.side,) * axes), steps["action"])
            latest = slice(-min(times[-1], TRAIL_LENGTH - 1, len(steps)), None)
            slots = (times[latest] - 1) % TRAIL_LENGTH
            trail.states[slots], trail.states[(slots + 1) % TRAIL_LENGTH] = states[latest], next_states[latest]
            trail.actions[slots], trail.rewards[(slots + 1) % TRAIL_LENGTH] = (
                steps["action"][latest],
                steps["reward"][latest],
            )
            earlier = clock["episode_return"] if times[-1] > len(steps) else 0.0
            clock["episode_return"] = earlier + steps["reward"][-times[-1] :].sum(dtype=float)
            clock["steps"], clock["time"], clock["terminated"] = last_step, times[-1], steps["ending"][-1] == 1
            clock["under_way"] = not steps["ending"][-1]
        if Has.EPISODES in self.offers:
            clock["under_way"] = not (rows and row_steps[rows - 1] == last_step)
            clock["episodes"] = rows
            clock["successes"] += self.log["reached_goal"][first_row:rows].sum(dtype=np.int64)
        clock["diverged"] = recording.ending == "diverged" and last_step == recording.head

    def _within_bounds(self, states: Array) -> Array:
        return states.astype(float)

    def _count_visits(self, cells: Array, actions: Array) -> None:
        np.add.at(self.machine.visits.counts, cells, 1)


class ProgramRunOnPlane(ProgramRun, OnlineRun):
    """The run of an Agent on the car or another problem with two axes."""

    @property
    def q(self) -> Any:
        return Remote(self)

    @property
    def policy(self) -> Any:
        require_program(self.config)
        return Greedy(self.q) if Has.ACTION_VALUES in self.offers else Remote(self)

    def action_values(self, states: Any) -> Array:
        points, shape = np.reshape(states, (-1, 2)), (*np.shape(states)[:-1], -1)
        if not self.is_stored:
            return np.reshape(self.query("values", [*map(tuple, points.tolist())]), shape)
        stored, count = (
            self._stored_array("values"),
            self.current.env.action_count if Has.ACTION_VALUES in self.offers else 1,
        )
        if stored is None or stored.shape != (len(stored), len(stored), count):
            return np.full((*shape[:-1], count), np.nan)
        return stored[self.plane.cell_of(points, len(stored))].reshape(shape)

    def state_values(self, states: Any) -> Array:
        return self.action_values(states)[..., 0]

    def value_map(self) -> Array | None:
        """The program's action values over a grid of states, or its state values as the only column."""
        if not self.offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
            return None
        if self.is_stored:
            if (stored := self._stored_array("values")) is None:
                raise NoAnswerError("The program's values at this step were not stored.")
            return self.action_values(self.plane.grid(min(len(stored), 120) or 60))
        values = self._ask_for_map()
        self.recording.keep_map(self.step, values)
        return values

    def latest_value_map(self) -> tuple[int, Array | None]:
        try:
            return self.step, self.value_map()
        except NO_ANSWER:
            maps = self._recording.maps if self._recording else {}
            if (step := max((each for each in maps if each <= self.step), default=None)) is None:
                raise
            return step, maps[step].astype(float)

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS, seed: int | None = None) -> Drive:
        return self.query("drive", start, limit, seed)

    def latest_episode(self, limit: int) -> Drive:
        """The last steps, up to this many, of the latest episode that has ended, or else of the first one so far."""
        recording = self._caught_up()
        last = int(recording.row_steps[self.row_count - 1]) if self.row_count else self.step
        steps = recording.transitions.read(max(last - limit, 0), last)
        steps = steps[-int(steps["time"][-1]) :]
        states = self._within_bounds(np.concatenate([steps["state"], steps["next_state"][-1:]]))
        path = np.column_stack([states, np.append(steps["action"], np.nan)])
        return self.with_details(Drive(path, bool(steps["ending"][-1] == 1)))._replace(judged_by_return=False)

    def metrics(self) -> dict[str, float]:
        return self.query("metrics", must=True)

    def _ask_for_map(self) -> Array:
        return self.query("value_map")

    def _values_to_store(self) -> dict[str, Array]:
        return {} if (values := self.value_map()) is None else {"values": values}

    def _within_bounds(self, states: Array) -> Array:
        """States clipped to the bounds, since rounding to 32 bits can take one just past the wall."""
        return np.clip(np.nan_to_num(states.astype(float)), self.plane.low, self.plane.high)

    def _describe_step(self) -> tuple[str, dict[str, str], tuple[str, ...]]:
        step, names = self.machine.latest_step(), self.current.env.action_names
        state, next_state = state_text(step.state), state_text(step.next_state)
        facts = {
            "S": state,
            "A": number(step.action) if isinstance(step.action, float) else f"{step.action}: {names[step.action]}",
            "R": number(step.reward),
            "S′": f"{next_state}: the goal" if step.terminated else next_state,
        }
        columns = names if Has.ACTION_VALUES in self.offers else ("value",)
        return f"Episode {self.episode:,}, step {step.time + 1:,}", facts, columns


class ProgramRunOnChain(ProgramRun, ChainRun):
    """The run of an Agent on a chain."""

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        super().__init__(config, seed, start)
        self._present: Array = np.zeros(1, self.log.dtype)

    def state(self) -> dict[str, Array]:
        return super().state() | {"present": self._present}

    def all_state_values(self) -> Array:
        if not self.is_stored:
            return self.query("all_state_values")
        stored, shape = self._stored_array("values"), self.model.start.shape
        return stored if stored is not None and stored.shape == shape else np.full(shape, np.nan)

    def _values_to_store(self) -> dict[str, Array]:
        self._row_now()
        return {"values": self.all_state_values()}

    def _read(self, recording: Recording, last_step: int, last_row: int) -> None:
        super()._read(recording, last_step, last_row)
        self.machine.recorder.next_row["step"] = next_row_step(int(self.log["step"][self.row_count - 1]))

    def _row_now(self) -> Array:
        """The errors at this step, or else the latest that were recorded."""
        if not self.row_count:
            self.advance(0)
        if not self.is_stored:
            self._present[:] = self.log[self.row_count - 1]
            with suppress(*NO_ANSWER):
                self._present[:] = self._present if self._present["step"] == self.step else self.query("_row_now")
        return self._present.copy()

    def _describe_step(self) -> tuple[str, dict[str, str], tuple[str, ...]]:
        step, names = self.machine.latest_step(), self.current.env.action_names
        facts = {
            "S": f"index {step.state[0]:.0f}",
            "A": f"{step.action}: {names[step.action]}",
            "R": number(step.reward),
            "S′": "the end" if step.terminated else f"index {step.next_state[0]:.0f}",
            "ρ": number(self.model.chain.ratios[int(step.state[0]), step.action]),
        }
        return f"Step {self.step:,}", facts, names if self.learner.by_action else ("value",)
