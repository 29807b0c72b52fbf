"""How ε and the step size change as a run goes on."""

from typing import NamedTuple

from mcgui.core.parameters import parameter
from mcgui.jit.decorators import kernel


@kernel
def decayed(factor: float, rate: float) -> float:
    """factor × rate, or zero once the factor is so small that denormal products would slow every step."""
    return factor * rate if factor > 1e-25 else 0.0


class Schedule(NamedTuple):
    """How ε or α changes: a straight line to a final value, times a factor that decays after each episode."""

    first: float
    final: float = 0.0
    episodes: int = 0  # The line's length. With neither this nor `steps`, it stays level.
    steps: int = 0
    decay: float = 1.0
    warm_up: int = 0  # For this many steps the value is 1, while the line goes on unseen.

    @kernel
    def value(self, episodes: int, steps: int, factor: float) -> float:
        """The scheduled value after this many episodes and steps, given the decay factor so far."""
        if steps < self.warm_up:
            return 1.0
        done = episodes / self.episodes if self.episodes else steps / self.steps if self.steps else 0.0
        on_line = self.final if done >= 1 else self.first + (self.final - self.first) * done
        return max(on_line * factor, min(self.first, self.final))


class Schedules(NamedTuple):
    """The schedules of the step size and of ε."""

    step_size: Schedule = Schedule(0.0)
    epsilon: Schedule = Schedule(0.0)
    after_success_only: bool = False  # Whether only an episode that reached the goal decays the factors.


def decay(symbol: str, default: float = 1.0, after: str = "each episode") -> float:
    """Declare the parameter by which ε or α is multiplied after an episode."""
    help = f"{symbol} is multiplied by this after {after}, until it reaches its final value."
    return parameter(default, f"{symbol} decay", help, live=True, ge=0, le=1)


def final_value(symbol: str, highest: float) -> float:
    """Declare the parameter at which the schedule of ε or α ends."""
    return parameter(
        0.0, f"Final {symbol}", f"The value at which {symbol}'s schedule ends.", live=True, ge=0, le=highest
    )


def schedule_length(symbol: str, unit: str) -> int:
    """Declare the parameter for how many episodes or steps ε or α takes to reach its final value."""
    help = f"{symbol} changes linearly to its final value over this many {unit}. 0 turns this off."
    return parameter(0, f"{symbol} {unit}", help, live=True, ge=0, le=10**12)
