"""The command and the Python that repeat a sweep."""

from collections.abc import Iterable
from dataclasses import replace

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.commands import command_line, keep
from mcgui.storage.configs import preset_and_changes, set_arguments, value_text
from mcgui.students.options import option_keywords, option_words, options_of
from mcgui.students.programs import ScriptOptions, agent_argument
from mcgui.sweeps.files import load_sweep, sweep_text
from mcgui.sweeps.plan import Sweep, Values
from mcgui.training.budgets import SHARED_KEYS


def _as_presets(sweep: Sweep) -> list[tuple[str, Values]]:
    """Each of a sweep's configurations as a preset's name and the keys changed on top, without the seeds."""
    short: list[tuple[str, Values]] = []
    for _, config, held in sweep.contenders:
        name, keys = preset_and_changes(config)
        if Has.SCRIPT in config.offers:  # It has no preset, and its file is named as an agent.
            name, keys = "", config.flat() | keys
        keys |= {key: config.flat()[key] for key in held if set(sweep.vary) - set(config.parameters())}
        short.append((name, {key: value for key, value in keys.items() if key not in SHARED_KEYS}))
    return short


def _fits_in_arguments(sweep: Sweep, presets: list[str], keys: Values) -> bool:
    """Whether a sweep can be written as a command line of presets and `--set` options, with no file."""
    if not all(presets):
        return False
    try:
        again = load_sweep(presets, {**keys, "run.seed": sweep.seed, "run.runs": sweep.runs}, sweep.vary, sweep.measure)
    except InputError:
        return False
    return again.cell_keys == sweep.cell_keys


def _agent_files(sweep: Sweep) -> list[str]:
    configs = (each.config for each in sweep.contenders)
    return list(dict.fromkeys(agent_argument(each) for each in configs if Has.OWN_CODE in each.offers))


def _shared_options(sweep: Sweep) -> ScriptOptions:
    """The options (values, Python, arguments) that all users' programs in a sweep share."""
    options = {options_of(each.config) for each in sweep.contenders if Has.OWN_CODE in each.config.offers}
    if len(options) > 1:
        raise InputError(
            "These programs differ in their values, Python or arguments, and a command gives all the same."
        )
    return options.pop() if options else ScriptOptions()


def values_text(values: Iterable[object], separator: str = ",") -> str:
    """The values of a varied key, as they would be typed."""
    return separator.join(map(value_text, values))


def sweep_as_command(sweep: Sweep) -> str:
    """The command that repeats a sweep. Configurations that differ in more than their presets go in a file."""
    short = _as_presets(sweep)
    names, keys = [name for name, _ in short], short[0][1]
    agents = [word for file in _agent_files(sweep) for word in ("--agent", file)]
    options = option_words(_shared_options(sweep))
    if not _fits_in_arguments(sweep, names, keys):
        file = keep(sweep_text(replace(sweep, about="", figures=())), "toml")
        return command_line(["mcgui", "sweep", str(file), *agents, *options])
    words = ["mcgui", "sweep", *names, *set_arguments(keys), *agents]
    words += [word for key in sweep.vary for word in ("--vary", f"{key}={values_text(sweep.axes[key])}")]
    for option, value in (("--runs", sweep.runs), ("--seed", sweep.seed), ("--measure", sweep.measure)):
        if value:
            words += [option, str(value)]
    return command_line([*words, *options])


def sweep_as_python(sweep: Sweep) -> str:
    sources: list[dict[str, object]] = [
        {"name": name, **({"preset": base} if base else {}), **keys, "hold": list(held)}
        for (name, _, held), (base, keys) in zip(sweep.contenders, _as_presets(sweep), strict=True)
    ]
    if sweep.defaults:
        sources[0]["defaults"] = dict(sweep.defaults)
    options = {"vary": {key: sweep.axes[key] for key in sweep.vary}, "runs": sweep.runs, "seed": sweep.seed}
    options |= {"measure": sweep.measure, "agent": _agent_files(sweep)} | option_keywords(_shared_options(sweep))
    lines = ["[", *(f"    {source!r}," for source in sources), "],"]
    lines += [f"{name}={value!r}," for name, value in options.items() if value]
    return "import mcgui\n\nresult = mcgui.sweep(\n" + "".join(f"    {line}\n" for line in lines) + ")\n"
