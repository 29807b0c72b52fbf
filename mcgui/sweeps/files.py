"""Sweeps from presets, files and arguments, and back to TOML."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from mcgui.agents.naming import AgentSource, agent_name, with_agent
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.learners.parts.base import learner_kinds
from mcgui.storage.archives import check_room
from mcgui.storage.configs import (
    Source,
    config_from,
    config_tables,
    is_file_name,
    load_config,
    read_toml,
)
from mcgui.storage.exports import START_KEY
from mcgui.storage.migrations import checked_version, current_version, migrated
from mcgui.sweeps.judging.wording import Earlier, revised, unworded
from mcgui.sweeps.plan import MAX_CELLS, Contender, Figure, Sweep
from mcgui.sweeps.ranges import read_values
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config, plain_key
from mcgui.training.presets import dotted, preset
from mcgui.training.runs import table_bytes

SweepSource = Source | Sweep | Sequence[Source]
_WORDS = ("measure", "title", "about")


def load_sweep(
    source: SweepSource,
    changes: Mapping[str, Any] | None = None,
    vary: Mapping[str, Any] | None = None,
    measure: str | None = None,
    agents: Sequence[AgentSource] = (),
) -> Sweep:
    """A preset, a file or its tables, or a list of them. `changes` and `vary` go on top of what they hold."""
    sources: Any = source if isinstance(source, list | tuple) else [source]
    parts = [_read(each) for each in sources]
    if not parts:
        raise InputError("A comparison needs at least one configuration.")
    keys = {plain_key(key): value for key, value in dotted(changes or {}).items()}
    before = _named_apart(contender for each, _ in parts for contender in each)
    shared = {key: before[0].config.flat()[key] for key in SHARED_KEYS}
    keys |= {key: keys.get(key, shared[key]) for key in shared}
    contenders = [
        _changed(each, keys) if agent is None else _with_agent(each, agent, keys)
        for each, agent in _cast(list(before), agents)
    ]
    rest: dict[str, Any] = parts[0][1] | ({"measure": plain_key(measure).replace("_", "-")} if measure else {})
    given = _by_key(vary or {})
    varied = _read_vary(_by_key(rest.pop("vary", {})) | given, contenders[0].config)
    sweep = Sweep(_named_apart(contenders), varied, **rest)
    if len(parts) > 1 and not isinstance(sources[0], Mapping):  # A file's words were not written for the others.
        sweep = unworded(sweep)
    own = {key: values for key, values in varied.items() if key not in given}
    return checked(revised(Earlier(before, own, parts[0][1].get("measure", "")), sweep))


def checked(sweep: Sweep) -> Sweep:
    """Refuse a sweep whose results could not be held and saved."""
    check_room(sweep.total_runs, sweep.runs * sum(table_bytes(cell.config) for cell in sweep.cells))
    return sweep


def sweep_from(tables: Mapping[str, Any], source: object) -> Sweep:
    contenders, rest = _from_tables(tables, source)
    varied = _read_vary(_by_key(rest.pop("vary", {})), contenders[0].config)
    return checked(Sweep(tuple(contenders), varied, **rest))


def _read(source: Source | Sweep) -> tuple[list[Contender], dict[str, Any]]:
    """The configurations, and all else that the source says about a sweep."""
    if isinstance(source, Sweep):
        return list(source.contenders), {
            name: getattr(source, name) for name in ("vary", "figures", "defaults", *_WORDS)
        }
    if isinstance(source, Config):
        return [Contender(source.title(), source)], {}
    if isinstance(source, Mapping):
        return _from_tables(source, None)
    if is_file_name(source):
        return _from_tables(read_toml(Path(source)), source)
    return _from_tables({"preset": source}, None)


def _from_tables(tables: Mapping[str, Any], source: object) -> tuple[list[Contender], dict[str, Any]]:
    shared = {plain_key(key): value for key, value in tables.items()}
    checked_version("sweep", shared.get("format", 1), source or "The sweep")
    if START_KEY in shared:
        raise InputError(f"{source or 'The sweep'} begins from loaded weights, and a sweep cannot. Use `mcgui train`.")
    shared |= {name: _list_of_tables(shared, name, source) for name in ("figure", "compare")}
    shared = migrated("sweep", shared, source)
    rest = {name: str(shared.pop(name)) for name in _WORDS if name in shared} | {"vary": shared.pop("vary", {})}
    rest["defaults"] = _read_defaults(shared.pop("defaults", {}), source)
    figures, entries = shared.pop("figure"), shared.pop("compare")
    rest["figures"] = tuple(_read_figure(figure, source) for figure in figures)
    return [_contender(dotted(shared) | dotted(entry), source) for entry in entries or [{}]], rest


def _list_of_tables(tables: dict[str, Any], name: str, source: object) -> list[Mapping[str, Any]]:
    found = tables.get(name, [])
    if not isinstance(found, list) or not all(isinstance(each, Mapping) for each in found):
        raise InputError(f"{source or 'The sweep'}: {name} must be a list of tables, each headed [[{name}]].")
    if len(found) > MAX_CELLS:
        raise InputError(f"{source or 'The sweep'} has {len(found):,} [[{name}]] tables. The limit is {MAX_CELLS:,}.")
    return found


def _read_defaults(table: Any, source: object) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise InputError(f"{source or 'The sweep'}: defaults must be a table of keys and their values.")
    defaults = {plain_key(key): value for key, value in dotted(table).items()}
    known = {each.key for kind in learner_kinds().values() for each in kind.parameters().values()} if defaults else ()
    for key in defaults:
        if key not in known:
            raise unknown("key in defaults", key, known)
    return defaults


def _contender(keys: dict[str, Any], source: object) -> Contender:
    name, held = keys.pop("name", None), keys.pop("hold", None)
    config, given = config_from(keys, source), {plain_key(key): value for key, value in keys.items()}
    if "run.seed" not in given:  # A preset may open on a seed that was chosen, but a comparison shows them all.
        config = config.changed({"run.seed": 0})
    if held is None:
        held = list(given) if "preset" in given else []
    if not isinstance(held, list):
        raise InputError(f"{source or 'The sweep'}: hold must be a list of keys, but is {held!r}.")
    title = preset(given["preset"]).title if "preset" in given else config.title()
    return Contender(" ".join(str(name or title).split()), config, holdable(config, map(plain_key, held)))


def holdable(config: Config, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(keys) & set(config.parameters()) - set(SHARED_KEYS)))


def _changed(contender: Contender, keys: Mapping[str, Any]) -> Contender:
    config = load_config(contender.config, keys)
    name = contender.name if config.title() == contender.config.title() else config.title()
    return Contender(name, config, holdable(config, [*contender.held, *keys]))


def _cast(contenders: list[Contender], agents: Sequence[AgentSource]) -> list[tuple[Contender, AgentSource | None]]:
    """Agents go back to the places that they had. If there are none, each takes that of the first configuration."""
    had = {each.config.learner.title for each in contenders if Has.OWN_CODE in each.config.offers}
    if agents and not had:
        first, *others = contenders
        twin = unused_name(first.name, [first.name])  # It no longer has a namesake.
        others = [each._replace(name=first.name) if each.name == twin else each for each in others]
        return [*((first, agent) for agent in agents), *((each, None) for each in others)]
    names = had if len(had) == len(agents) == 1 else map(agent_name, agents)
    by_name = dict(zip(names, agents, strict=True))
    for name in by_name.keys() - had:
        raise unknown("agent", name, sorted(had))
    return [(each, by_name.get(each.config.learner.title)) for each in contenders]


def _with_agent(contender: Contender, agent: AgentSource, keys: Mapping[str, Any]) -> Contender:
    config = with_agent(contender.config, agent, keys, echo=True)
    name = contender.name if config.learner.title == contender.config.learner.title else config.learner.title
    return Contender(name, config, holdable(config, [*contender.held, *keys]))


def _named_apart(contenders: Iterable[Contender]) -> tuple[Contender, ...]:
    named: dict[str, Contender] = {}
    for contender in contenders:
        name = unused_name(contender.name, named)
        named[name] = contender._replace(name=name)
    return tuple(named.values())


def unused_name(name: str, taken: Any) -> str:
    return next(each for n in range(1, len(taken) + 2) if (each := name if n == 1 else f"{name} ({n})") not in taken)


def _read_figure(table: Mapping[str, Any], source: object) -> Figure:
    try:
        return Figure.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source or 'The sweep'}: figure.{first['loc'][0]}: {first['msg']}.") from None


def _by_key(vary: Any) -> dict[str, Any]:
    if not isinstance(vary, Mapping):
        raise InputError('vary must be a table of keys and their values, such as {"learner.n" = [1, 2, 4]}.')
    return {plain_key(key): values for key, values in dotted(vary).items()}


def _read_vary(vary: Mapping[str, Any], config: Config) -> dict[str, tuple[Any, ...]]:
    declared = config.parameters()
    for kind_key in set(vary) & set(config.choices()):  # A varied kind may bring keys that this one lacks.
        for kind in read_values(kind_key, vary[kind_key])[:1]:
            declared = config.changed({kind_key: kind}).parameters()
    return {key: read_values(key, values, declared.get(key)) for key, values in vary.items()}


def sweep_text(sweep: Sweep) -> str:
    """Complete, so that it repeats the sweep."""
    entries = [
        {"name": name, "hold": list(held)}
        | {key: each for key, each in config_tables(config).items() if key != "format"}
        for name, config, held in sweep.contenders
    ]
    tables: dict[str, Any] = {"format": current_version("sweep"), "measure": sweep.measure_name}
    tables |= {name: text for name in ("title", "about") if (text := getattr(sweep, name))}
    tables |= {"vary": {key: sweep.axes[key] for key in sweep.vary}}
    if sweep.defaults:
        tables["defaults"] = dict(sweep.defaults)
    tables |= entries[0] if len(entries) == 1 else {"compare": entries}
    figures = [figure.model_dump(exclude_defaults=True) for figure in sweep.figures]
    return tomli_w.dumps(tables | ({"figure": figures} if figures else {}))


def same_runs(first: Sweep, second: Sweep) -> bool:
    """Whether the runs of one serve for the other, whatever their names and figures."""
    return [cell.config for cell in first.cells] == [cell.config for cell in second.cells] and (
        first.evaluates or not second.evaluates
    )
