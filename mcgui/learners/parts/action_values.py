"""The settings base class of learners that learn action values and act ε-greedily on them."""

from typing import Any, Literal

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.learners.parts.base import Setup, epsilon
from mcgui.learners.parts.derivation import Equation, Table
from mcgui.learners.parts.online import FinishedStep, OnlineSettings, target_equation
from mcgui.learners.parts.policy import REASONS, EpsilonGreedy, Greedy
from mcgui.learners.parts.schedules import Schedule, Schedules, decay, final_value, schedule_length

Choice = Literal["after", "before"]


def choice() -> Choice:
    """Declare the setting `learner.choice`: whether the next action is chosen before or after the update."""
    help = "Whether the next action is chosen after the update, as in the book, or before it, as in Sarsa."
    return parameter("after", "Next action", help)


class ActionValueSettings(OnlineSettings):
    """The base of the settings of learners that act ε-greedily on action values.

    Its agents have the fields `q`, an ActionValueFunction, and `policy`, an EpsilonGreedy.
    """

    epsilon: float = epsilon(0.0)
    epsilon_decay: float = decay("ε")
    epsilon_episodes: int = schedule_length("ε", "episodes")
    epsilon_steps: int = schedule_length("ε", "steps")
    epsilon_final: float = final_value("ε", 1)
    choice: Choice = "before"  # A constant for rules whose target needs A′. Others declare it with `choice()`.

    def check(self) -> None:
        if self.epsilon_episodes and self.epsilon_steps:
            raise InputError("learner.epsilon_episodes and learner.epsilon_steps both schedule ε. Set one to 0.")

    @property
    def offers(self) -> Has:
        return super().offers | Has.ACTION_VALUES

    def schedules(self, setup: Setup) -> Schedules:
        lengths = self.epsilon_episodes, self.epsilon_steps
        epsilons = Schedule(self.epsilon, self.epsilon_final, *lengths, self.epsilon_decay)
        return super().schedules(setup)._replace(epsilon=epsilons)

    def build_policy(self, setup: Setup) -> EpsilonGreedy:
        return EpsilonGreedy.new(setup, chooses_first=self.choice == "before")

    def best_policy(self, agent: Any) -> Greedy:
        return Greedy(self.action_values(agent))

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        policy, step, names = finished.agent.policy, finished.step, finished.env.action_names
        choices = {"": policy.choice(step.time)}
        if not step.terminated:
            choices["′"] = policy.choice(step.time + 1)
        reasons = {
            f"A{prime}": f"{names[each.action]}: {REASONS[each.reason]}"
            for prime, each in choices.items()
            if policy.chooses_first or not prime
        }
        title = "Action values, at the time of choosing" if policy.chooses_first else "Action values, before the update"
        return reasons, [Table(title, ("", *names), [(f"S{prime}", *each.values) for prime, each in choices.items()])]

    def one_step_equations(self, finished: FinishedStep, next_name: str) -> list[Equation]:
        """The inspector's equations for a one-step target and error. `next_name` names the value bootstrapped from."""
        step, update = finished.step, finished.updates[0]
        target = target_equation(finished, self.discount, next_name)
        chosen_on = finished.agent.policy.choice(step.time).values[step.action]
        moved = abs(chosen_on - update.estimate) > 1e-6 * abs(update.estimate)
        note = "The previous update changed q(S, A) after A was chosen." if moved else ""
        terms = {"U": update.target, "q(S, A)": update.estimate}
        return [target, Equation("δ", "[U] − [q(S, A)]", terms, update.error, note)]
