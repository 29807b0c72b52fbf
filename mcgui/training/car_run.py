"""What online and batch runs share: a car, and an action-value function that can drive it."""

from typing import Any

from mcgui.core.records import Array
from mcgui.envs.car import Car
from mcgui.training.evaluation import greedy_metrics
from mcgui.training.run import Run, Weights


class CarRun(Run):
    @property
    def car(self) -> Car:
        return self.machine.car

    @property
    def q(self) -> Any:
        """An ActionValueFunction."""
        raise NotImplementedError

    def weights(self) -> Weights:
        return self.q.export()

    def read_weights(self, indices: Array) -> Array:
        return self.q.read(indices)

    def metrics(self) -> dict[str, float]:
        return greedy_metrics(self.q, self.car, self.seed)

    def _load_weights(self, weights: Weights) -> None:
        self.q.load(weights)


def value_ceiling(env: Any, initial_value: float = 0.0) -> float:
    """An error that only divergence can reach: far above the return of the longest episode allowed."""
    return 1e9 * max(1.0, abs(env.step_reward), abs(env.goal_reward), abs(env.shaping), abs(initial_value))
