"""What online and batch runs share: a problem on a plane, and a policy that can drive it."""

from functools import cached_property
from typing import Any

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.envs.base import Problem, ProblemSettings
from mcgui.learners.parts.weights import LinearWeights, linear_weights
from mcgui.training.evaluation import EVALUATION_STARTS, EVALUATION_STEPS, Drive, drive_from, drive_once, values_of
from mcgui.training.run import Run


class ControlRun(Run):
    @property
    def problem(self) -> Problem:
        return self.machine.problem

    @property
    def plane(self) -> Plane:
        return self.current.env.plane

    @property
    def q(self) -> Any:
        """With `Has.ACTION_VALUES`: a compiled object with the kernel `values(state)`."""
        raise NotImplementedError

    @property
    def policy(self) -> Any:
        """A compiled object with the kernel `best_action(state, stream)`."""
        raise NotImplementedError

    @cached_property
    def features(self) -> Any:
        """The compiled features, if the configuration has any."""
        return self.setup.features.build(self.plane, self.seed)

    @property
    def visits(self) -> Array | None:
        """With `Has.EPISODES`: how often each cell of a grid has been acted in."""
        return None

    @property
    def linear_weights(self) -> LinearWeights:
        """With `Has.LINEAR`."""
        return linear_weights(self.q, self.setup.features, self.current.env.action_names)

    def action_values(self, states: Any) -> Array:
        return values_of(self.q, states, self.current.env.action_count)

    def value_map(self) -> Array | None:
        if Has.ACTION_VALUES not in self.offers:
            return None
        # Networks are slower to evaluate, and smooth, so they get fewer cells.
        return self.action_values(self.plane.grid(120 if Has.LINEAR in self.offers else 60))

    def weights_to_plot(self) -> Array:
        return self.weight_store.active_in(self.current.env.usual_start)

    @property
    def drive_limit(self) -> int:
        return min(self.current.env.step_limit, EVALUATION_STEPS)

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS, seed: int | None = None) -> Drive:
        """The best policy's path from the usual start or another, within the problem's step limit and this one."""
        start, limit = start or self.current.env.usual_start, min(limit, self.drive_limit)
        return self.described(drive_once(self.policy, self.problem, start, limit, self.seed if seed is None else seed))

    def described(self, drive: Drive) -> Drive:
        """With all that is needed to show it."""
        ranged = Has.ACTION_RANGE in self.current.learner.requires
        return drive._replace(ranged=ranged, judged_by_return=Has.JUDGED_BY_RETURN in self.offers)

    def metrics(self) -> dict[str, float]:
        starts = self.current.env.spread_starts(EVALUATION_STARTS)
        results = drive_from(self.policy, self.problem, starts, self.drive_limit, self.seed)
        names = {"greedy_steps": "steps", "greedy_success": "reached_goal", "greedy_return": "episode_return"}
        return {metric: float(results[field].sum()) / len(results) for metric, field in names.items()}


def value_ceiling(env: ProblemSettings, initial_value: float = 0.0) -> float:
    """An error that only divergence can reach: far above the return of the longest episode allowed."""
    return 1e9 * max(1.0, env.reward_scale, abs(initial_value))
