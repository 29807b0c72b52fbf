"""The short runs that an agent is checked on: SOURCE's own settings, and others that show what those hide."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mcgui.core.capabilities import Has
from mcgui.training.config import Config

SCHEDULED = ("step_size", "epsilon")


class Trial(NamedTuple):
    keys: dict[str, Any]  # On top of SOURCE. Those of the learner are only keywords that the agent takes.
    config: Config  # With the method's settings, and its schedules held level.
    steps: int
    all_ties: bool = False  # Nothing is paid, so values that start at zero stay there.
    shadowed: bool = True  # Otherwise only its choices are counted.
    many_episodes: bool = False  # So many that an agent's own schedule may bring ε down unseen.


def plan_trials(source: Config, keywords: Mapping[str, str]) -> list[Trial]:
    """`keywords` has the agent's name for each setting that it takes."""
    source, values = source.with_edits(()), source.learner.values()
    gentler: dict[str, Any] = {"step_size": float(f"{0.6 * values['step_size']:.3g}")} if "step_size" in values else {}

    def trial(number: int, steps: int, env: dict[str, Any], all_ties: bool = False, **learner: Any) -> Trial:
        own = {name: value for name, value in learner.items() if name in keywords and name in values}
        own |= _level(source, values | own)
        if "expected" in values:
            own["expected"] = False
        keys = {f"env.{name}": value for name, value in env.items() if name in source.env.parameters()} | {
            "run.seed": number
        }
        config = source.changed(keys | {f"learner.{name}": value for name, value in own.items()})
        changed = (name for name in own if name in keywords and own[name] != values[name])
        keys |= {f"learner.{keywords[name]}": own[name] for name in changed}
        return Trial(keys, config, steps, all_ties)

    if Has.CHAIN in source.offers:
        other: dict[str, Any] = {
            name: 0.6 * values[name] for name in ("secondary_step_size", "regularisation") if name in values
        }
        steps = 500 if source.learned_chain.endings.any() else 200
        return [trial(0, steps, {}), trial(1, steps, {}, discount=0.9, trace_decay=0.8, **gentler, **other)]

    env, n = source.env.values(), values.get("n", 1)
    limit = max(30, n + 10)
    # On level ground near the flag, chance alone ends some episodes at the goal and some at the limit.
    near = {"max_steps": limit, "gravity": 0.0, "force": 0.004, "noise": (0.0, 0.0), "start": _before(env, 0.12, 0.002)}
    near["start_velocity"] = (0.0, 0.0)
    # Rewards that differ show which one went where. A fixed start makes even a fine table see states again.
    paid = near | {"step_reward": -2.0, "goal_reward": 1.0, "shaping": 1.0}
    short = paid | {"max_steps": 12, "start": _before(env, 0.02, 0.02)}
    unpaid = {"max_steps": limit, "step_reward": 0.0, "goal_reward": 0.0, "shaping": 0.0}
    # Many episodes, of which about half reach the goal, and each begins away from where the one before ended.
    brief = paid | {"max_steps": 2, "force": 0.06, "start": _before(env, 0.24, 0.002), "start_velocity": (0.06, 0.06)}
    mild = min(values["epsilon"], 0.1)
    trials = [
        trial(0, 2 * limit, {"max_steps": min(limit, env["max_steps"])}),
        trial(1, max(200, 3 * limit), near),
        trial(2, max(150, 2 * limit), paid, discount=0.9, epsilon=0.3, trace_decay=0.8, n=max(n, 3), **gentler),
        trial(3, 220, short, discount=0.95, epsilon=0.9, trace_decay=0.9, n=min(n, 4), **gentler),
        trial(4, 24, paid | {"force": 0.0, "max_steps": 6}, **gentler),  # Even the finest table bootstraps here.
        trial(5, 90, unpaid, all_ties=True, epsilon=0.0, initial_value=0.0)._replace(shadowed=False),
        trial(7, 600, brief, epsilon=mild, **gentler)._replace(shadowed=False, many_episodes=True),
    ]
    if "epsilon" not in keywords:  # Where ε cannot be raised, it takes many steps to tell how the agent explores.
        trials.append(trial(6, 2000, {"max_steps": 200})._replace(shadowed=False))
    return trials


def schedule_of(source: Config, name: str) -> dict[str, Any]:
    """The settings by which ε or the step size changes in a run. Empty if it does not."""
    values = source.learner.values()
    level = {f"{name}_decay": 1.0, f"{name}_episodes": 0, f"{name}_steps": 0}
    moving = {key: values[key] for key in level if values.get(key, level[key]) != level[key]}
    return moving | {f"{name}_final": values[f"{name}_final"]} if moving else {}


def _level(source: Config, values: dict[str, Any]) -> dict[str, Any]:
    """Schedules differ in their details from one correct agent to the next. Lengths stay, as agents divide by them."""
    level: dict[str, Any] = {}
    for name in SCHEDULED:
        if schedule_of(source, name):
            level |= {f"{name}_final": values[name], f"{name}_decay": 1.0}
    return level


def _before(env: dict[str, Any], far: float, close: float) -> tuple[float, float]:
    return max(round(env["goal"] - far, 6), -1.2), round(env["goal"] - close, 6)
