"""The run of a user's script or notebook, and the expression by which its values are read."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.envs.car import Car
from mcgui.learners.parts.own import KEY, ScriptSettings
from mcgui.learners.parts.weights import Weights
from mcgui.students.agent_player import arrival
from mcgui.students.describing import kind_of_values
from mcgui.students.errors import NoAnswerError
from mcgui.students.programs import program_of
from mcgui.students.recording import Recording
from mcgui.students.runs import ProgramRunOnPlane
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STARTS, EVALUATION_STEPS, RESULT, Drive
from mcgui.training.online import VISIT_BINS
from mcgui.training.run import GREEDY_METRICS, Outcome


class ValueSource(NamedTuple):
    """The expression that a script's values are read with, the other guesses that work, and any error."""

    expression: str = ""  # The one in use, if any.
    likely: tuple[str, ...] = ()  # Those of mcgui's guesses that work, the likeliest first.
    error: str = ""  # What is wrong with the user's own expression.


class ScriptRun(ProgramRunOnPlane):
    """The run of a script or a notebook, which drives the car itself and ends when it will."""

    current: Config[ScriptSettings]

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        self._last_actions = np.full(VISIT_BINS**2, np.nan)
        self._has_ended = np.zeros(1, bool)
        super().__init__(config, seed, start)

    @property
    def last_actions(self) -> Array:
        """The action last taken in each cell of the grid of visits, or NaN."""
        return self._last_actions.reshape(VISIT_BINS, VISIT_BINS)

    @property
    def outcome(self) -> Outcome | None:
        return "finished" if self._has_ended[0] else super().outcome

    @property
    def has_ended(self) -> bool:
        """Whether the script has come to its own end, so that a larger budget would add nothing."""
        return bool(self._has_ended[0])

    def keys_to_stop_here(self) -> dict[str, int]:
        """The budget keys that end a run at this step. None if the script ended, or it would not write its files."""
        return {} if self.has_ended else super().keys_to_stop_here()

    def state(self) -> dict[str, Array]:
        return super().state() | {"last_actions": self._last_actions, "has_ended": self._has_ended}

    def value_source(self) -> ValueSource:
        """The expression that gives the values at the furthest step, where the script can always be asked."""
        recording = self._caught_up()
        likely = tuple(dict.fromkeys(text for text, _ in recording.query(recording.head, "expressions")))
        own = recording.program.options.values
        try:
            answer = recording.query(recording.head, "map", *self._corners)
        except NoAnswerError as error:
            return ValueSource(own, likely, f"{str(error).rstrip('.')}.")
        if own and not answer:
            return ValueSource(own, likely, "The expression must give the same values each time for one state.")
        if own and recording.head and np.isnan(answer[-1]).all():
            return ValueSource(
                own, likely, "The expression finds no value for any state. An index or a key may be wrong."
            )
        return ValueSource(answer[0] if answer else "", likely)

    def use_expression(self, expression: str) -> None:
        """From now on read the values with this expression, or with "" the likeliest. The script goes on as it was."""
        recording, about = self._caught_up(), self.current.learner.about.model_copy(update={"values": expression})
        for program in filter(None, {recording.program, program_of(self.config)}):
            program.options = replace(program.options, values=expression)
        recording.forget_values()
        with suppress(NoAnswerError):
            working = recording.query(recording.head, "expressions", *filter(None, [expression]))
            if working and Has.ACTION_RANGE not in self.config.learner.requires:
                about = about.model_copy(update={"has": (kind_of_values(working),)})
        recording.config, config = (
            Config.of(each.flat() | {KEY: about.model_dump_json()}).with_edits(each.edits).as_exercise(each.exercise)
            for each in (recording.config, self.config)
        )
        self.reconfigure(config)

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS, seed: int | None = None) -> Drive:
        starts = [tuple(map(float, start or self.current.env.usual_start))]
        ((path, reached_goal, total, _),) = self._rollouts(starts, min(limit, self.drive_limit), seed)
        return self.with_details(Drive(np.array(path), reached_goal, total))

    def scores(self, starts: Array, limit: int, seed: int) -> Array:
        """The steps, return and success of `drive` from each start, on seeds that count up. It costs only one fork."""
        return np.array(self.query("scores", starts.tolist(), min(limit, self.drive_limit), seed), RESULT)

    def metrics(self, exercise: Config | None = None) -> dict[str, float]:
        """The scores of the greedy policy. Not numbers if the script's action values cannot be found.

        With an exercise, the drives have its starts, step limit and rewards, as an Agent's would.
        """
        env = (exercise or self.current).env
        with suppress(NoAnswerError):
            starts, limit = env.spread_starts(EVALUATION_STARTS).tolist(), min(env.step_limit, EVALUATION_STEPS)
            paths, reached_goal, totals, found_values = zip(
                *self._rollouts(starts, limit, None, must=True), strict=True
            )
            if exercise and isinstance(car := env.build(), Car):
                totals = tuple(sum(arrival(car, state[:2])[0] for state in path[1:]) for path in paths)
            # With a wrong index or key, the user's expression finds nothing, and every action is a random one.
            if any(found_values) or not self.recording.program.options.values:
                means = np.mean([[len(path) - 1 for path in paths], reached_goal, totals], axis=1)
                return dict(zip(GREEDY_METRICS, means.tolist(), strict=True))
        return dict.fromkeys(GREEDY_METRICS, np.nan)

    def _rollouts(self, starts: list[Any], limit: int, seed: int | None, *, must: bool = False) -> list[Any]:
        if Has.ACTION_VALUES not in self.offers:
            raise NoAnswerError("This program has no action values to drive by.")
        return self.query("rollouts", starts, limit, self.seed if seed is None else seed, must=must)

    @property
    def _corners(self) -> list[State]:
        return [tuple(map(float, each)) for each in (self.plane.low, self.plane.high)]

    def _ask_for_map(self) -> Array:
        _, across, up, values = self.query("map", *self._corners)
        return np.array(values)[across][:, up]

    def _read(self, recording: Recording, last_step: int, last_row: int) -> None:
        super()._read(recording, last_step, last_row)
        self._has_ended[0] = recording.ending == "finished" and (self.step, self.row_count) == (
            recording.head,
            recording.row_count,
        )

    def _count_visits(self, cells: Array, actions: Array) -> None:
        super()._count_visits(cells, actions)
        self._last_actions[cells] = actions
