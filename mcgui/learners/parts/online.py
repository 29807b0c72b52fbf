"""The interfaces of online agents, which learn as they act, and the recent transitions that they are given."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, quick_zeros, record_type
from mcgui.core.space import State
from mcgui.envs.base import ProblemSettings
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, as_row
from mcgui.learners.parts.base import LearnerSettings, Setup, step_size
from mcgui.learners.parts.derivation import Derivation, Equation, Table
from mcgui.learners.parts.schedules import Schedule, Schedules, decay, final_value, schedule_length
from mcgui.learners.parts.weights import WeightStore

TRAIL_LENGTH = 1024

# The numbers that a rule used. The inspector shows these and computes nothing again.
UPDATE_FIELDS = dict.fromkeys(("estimate", "next_value", "target", "error"), np.float64)
UPDATE = record_type(**UPDATE_FIELDS)


@kernel
def record_error(update: Record, estimate: float, next_value: float, target: float) -> float:
    """Return the error δ, the target minus the estimate, and record its terms for the inspector."""
    update.estimate, update.next_value, update.target = estimate, next_value, target
    update.error = target - estimate
    return target - estimate


class Trail(NamedTuple):
    """A ring buffer of an episode's latest states, actions and rewards. Time t holds S_t, A_t and R_t."""

    states: Array
    actions: Array
    rewards: Array

    @staticmethod
    def new(axes: int, action_type: type) -> "Trail":
        shape = (TRAIL_LENGTH,)
        return Trail(quick_zeros((*shape, axes)), quick_zeros(shape, action_type), quick_zeros(shape))

    @kernel
    def slot(self, time: int) -> int:
        """The index of a time in the ring buffer."""
        return unsigned(time & (TRAIL_LENGTH - 1))

    @kernel
    def state(self, time: int, like: State) -> State:
        """The state at this time. `like` is any state, and gives the number of axes."""
        return as_row(like, self.states[self.slot(time)])

    @kernel
    def action(self, time: int) -> Any:
        return self.actions[self.slot(time)]

    @kernel
    def reward(self, time: int) -> float:
        return self.rewards[self.slot(time)]

    @kernel
    def note(self, time: int, action: float, reward: float, next_state: State) -> None:
        """Store in the ring buffer the action taken at `time`, and the reward and state that followed."""
        later = self.slot(time + 1)
        self.actions[self.slot(time)], self.rewards[later] = action, reward
        for axis in range(len(next_state)):
            self.states[later, axis] = next_state[axis]


class Step(NamedTuple):
    """What an agent learns from: the transition from `time` to `time + 1`."""

    time: int
    state: State
    action: Any
    reward: float
    next_state: State
    terminated: bool  # Nothing follows. The step limit ends an episode too, but does not terminate it.
    ends_episode: bool
    step_size: float
    epsilon: float
    trail: Trail


class ValueFunction(Protocol):
    """A compiled function of the state: the actions' values or probabilities, or one state value or mean action."""

    def values(self, state: State) -> Row:
        """The function's outputs in any state. Learning is not disturbed."""


class Policy(Protocol):
    """A compiled policy that can be tested without exploring."""

    def best_action(self, state: State, stream: Record) -> float:
        """An action's index, or a number if actions are a range. `stream` breaks ties."""


class Agent(Protocol):
    """An object that acts and learns: a named tuple of kernels, or a plain object that says it is `uncompiled`."""

    def act(self, time: int, state: State, epsilon: float) -> float:
        """Choose the action in this state. Time 0 begins an episode, and an episode's last state is not acted in."""

    def learn(self, step: Step, updates: Array) -> float:
        """Update the weights, record each update, and return the last error."""


@dataclass(frozen=True)
class FinishedStep:
    """A step just made, with its updates and the weights before it: the input of a learner's `explain`."""

    env: ProblemSettings
    agent: Any  # Of the class that the learner's `build` returns.
    weights: Any  # The agent's WeightStore.
    step: Step
    updates: Array
    indices: Array  # The weights that might have changed.
    before: Array  # Their values before the step.
    reached_goal: bool

    @property
    def ending_note(self) -> str:
        """The inspector's sentence on what the end of an episode does to the target, or nothing in mid-episode."""
        if self.reached_goal:
            return "The goal is terminal, so its value is 0."
        if self.step.terminated:
            return "The step limit is mistaken for the goal, so the target does not bootstrap."
        return "The step limit is not the goal, so the target still bootstraps." if self.step.ends_episode else ""


def target_equation(finished: FinishedStep, discount: float, next_name: str) -> Equation:
    """The inspector's equation for a one-step rule's target. `next_name` names the value bootstrapped from."""
    step, update = finished.step, finished.updates[0]
    terms = {"R": step.reward, "γ": discount, next_name: update.next_value}
    formula = "[R]" if step.terminated else f"[R] + [γ] × [{next_name}]"
    return Equation("U", formula, terms, update.target, finished.ending_note)


class OnlineSettings(LearnerSettings):
    """The settings base class of online learners, which update as they act in a two-dimensional state space."""

    decays_after_success_only: ClassVar[bool] = False
    update_type: ClassVar[np.dtype] = UPDATE

    step_size: float = step_size(0.5, "How far an update moves the estimate. It is divided by the number of tilings.")
    step_size_decay: float = decay("α")
    step_size_episodes: int = schedule_length("α", "episodes")
    step_size_final: float = final_value("α", 1000)
    limit_is_terminal: bool = parameter(
        False,
        "Mistake: stop at the limit",
        "Make a common mistake: treat the state at the step limit as terminal, and do not bootstrap from it.",
        live=True,
    )

    @property
    def offers(self) -> Has:
        return Has.EPISODES | Has.POLICY | Has.WEIGHTS

    @property
    def initial_scale(self) -> float:
        """About how large the learner's initial values are."""
        return 0.0

    def schedules(self, setup: Setup) -> Schedules:
        """How the step size and ε change over the run."""
        divisor = setup.chosen_features.step_size_divisor if setup.chosen_features else 1
        first, final = self.step_size / divisor, self.step_size_final / divisor
        step_sizes = Schedule(first, final, self.step_size_episodes, 0, self.step_size_decay)
        return Schedules(step_sizes, after_success_only=self.decays_after_success_only)

    def build(self, setup: Setup) -> Agent:
        raise NotImplementedError

    def weights_of(self, agent: Any, setup: Setup) -> WeightStore:
        """The WeightStore through which the agent's weights are shown, saved and loaded."""
        raise NotImplementedError

    def best_policy(self, agent: Any) -> Policy:
        """The agent's policy without exploration. Needs `Has.POLICY`."""
        raise NotImplementedError

    def action_values(self, agent: Any) -> ValueFunction:
        """The agent's action-value function. Needs `Has.ACTION_VALUES`."""
        return agent.q

    def state_values(self, agent: Any) -> ValueFunction:
        """The agent's state-value function, which has one output. Needs `Has.STATE_VALUES`."""
        return agent.critic

    def learned_policy(self, agent: Any) -> ValueFunction:
        """The function that gives the agent's action probabilities (`Has.PROBABILITIES`) or its mean action."""
        return agent.actor

    def explain(self, finished: FinishedStep) -> Derivation:
        """The equations and numbers of a step's update, for the inspector."""
        raise NotImplementedError

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        """The inspector's reasons for the actions "A" and, if it is chosen yet, "A′", with tables of their numbers."""
        return {"A": finished.env.action_names[finished.step.action]}, []
