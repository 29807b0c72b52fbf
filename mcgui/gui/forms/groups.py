"""The headings under which a form puts its rarer parameters."""

from collections.abc import Iterable

from mcgui.core.parameters import Parameter

_GROUPS = {
    "Start and end": ("start", "start_velocity", "goal", "right_bound", "forward_finish", "max_steps"),
    "Physics": ("force", "gravity", "noise", "lagged"),
    "Rewards": ("step_reward", "goal_reward", "shaping", "fuel_cost"),
    "Network": ("hidden", "inputs", "value_scale", "gradient_limit"),
    "Replay": ("memory", "batch_size", "warm_up", "update_every", "updates_per_round", "target_every", "target_steps"),
    "Schedule of ε": ("epsilon_final", "epsilon_episodes", "epsilon_steps", "epsilon_decay"),
    "Schedule of α": ("step_size_final", "step_size_episodes", "step_size_decay"),
    "A classic mistake": ("limit_is_terminal",),
}


def grouped(parameters: Iterable[Parameter]) -> dict[str, list[Parameter]]:
    """Those without a heading come first, under "". So do those that only share a name with one of a group."""
    by_name = {each.name: each for each in parameters}
    groups = {}
    for heading, names in _GROUPS.items():
        present = [name for name in names if name in by_name]
        if len(present) > len(names) / 2:
            groups[heading] = [by_name.pop(name) for name in present]
    return {"": list(by_name.values())} | groups
