"""The command and the Python that repeat a sweep."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcgui.agents.naming import agent_argument
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.commands import command_line, keep
from mcgui.storage.configs import described, set_arguments
from mcgui.sweeps.files import load_sweep, same_runs, sweep_text
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.ranges import values_text
from mcgui.training.budgets import SHARED_KEYS


def _in_short(sweep: Sweep) -> list[tuple[str, dict[str, Any]]]:
    """For each configuration, a preset's name and the keys on top, without the seeds."""
    short = []
    for _, config, held in sweep.contenders:
        name, keys = described(config)
        keys |= {key: config.flat()[key] for key in held if set(sweep.vary) - set(config.parameters())}
        short.append((name, {key: value for key, value in keys.items() if key not in SHARED_KEYS}))
    return short


def _repeats(sweep: Sweep, sources: list[Any], keys: Mapping[str, Any]) -> bool:
    seeds = dict(zip(SHARED_KEYS, (sweep.seed, sweep.runs), strict=True))
    try:
        return same_runs(load_sweep(sources, {**keys, **seeds}, sweep.vary, sweep.measure), replace(sweep, figures=()))
    except InputError:
        return False


def _agents(sweep: Sweep) -> list[str]:
    configs = (each.config for each in sweep.contenders)
    return list(dict.fromkeys(agent_argument(each) for each in configs if Has.OWN_CODE in each.offers))


def sweep_as_command(sweep: Sweep) -> str:
    """Configurations that differ in more than their presets do not fit in arguments, and are written to a file."""
    short = _in_short(sweep)
    names, keys = [name for name, _ in short], short[0][1]
    agents = [word for file in _agents(sweep) for word in ("--agent", file)]
    if not _repeats(sweep, names, keys):
        file = keep(sweep_text(replace(sweep, about="", figures=())), "toml")
        return command_line(["mcgui", "sweep", str(file), *agents])
    words = ["mcgui", "sweep", *names, *set_arguments(keys), *agents]
    words += [word for key in sweep.vary for word in ("--vary", f"{key}={values_text(sweep.axes[key])}")]
    for option, value in (("--runs", sweep.runs), ("--seed", sweep.seed), ("--measure", sweep.measure)):
        if value:
            words += [option, str(value)]
    return command_line(words)


def sweep_as_python(sweep: Sweep) -> str:
    sources: list[dict[str, Any]] = [
        {"name": name, "preset": base, **keys, "hold": list(held)}
        for (name, _, held), (base, keys) in zip(sweep.contenders, _in_short(sweep), strict=True)
    ]
    if sweep.defaults:
        sources[0]["defaults"] = dict(sweep.defaults)
    options = {"vary": {key: sweep.axes[key] for key in sweep.vary}, "runs": sweep.runs, "seed": sweep.seed}
    options |= {"measure": sweep.measure, "agent": _agents(sweep)}
    lines = ["[", *(f"    {source!r}," for source in sources), "],"]
    lines += [f"{name}={value!r}," for name, value in options.items() if value]
    return "import mcgui\n\nresult = mcgui.sweep(\n" + "".join(f"    {line}\n" for line in lines) + ")\n"
