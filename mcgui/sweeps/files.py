"""Reading a sweep from presets, TOML files and typed values, and writing it as TOML."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tomli_w
from pydantic import ValidationError

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import Parameter
from mcgui.learners.parts.base import learner_kinds
from mcgui.storage.archives import check_room
from mcgui.storage.configs import Source, config_from, config_tables, is_file_name, load_config, parse_value, read_toml
from mcgui.storage.exports import START_KEY
from mcgui.storage.migrations import checked_version, current_version, migrated
from mcgui.students.describing import with_program
from mcgui.students.options import require_options
from mcgui.students.programs import AgentSource, Program, agent_name
from mcgui.students.script_kinds import script_text
from mcgui.students.snapshots import Snapshot, is_program_file
from mcgui.sweeps.plan import MAX_CELLS, Contender, FigureSpec, Sweep, SweepDraft, TableSpec, Values, keys_for
from mcgui.sweeps.wording import unused_name, with_true_wording, with_unique_names, without_wording
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config, plain_key
from mcgui.training.presets import dotted, preset
from mcgui.training.runs import table_bytes

SweepSource = Source | Sweep | Sequence[Source]
Spec = TypeVar("Spec", FigureSpec, TableSpec)


def load_sweep(
    source: SweepSource,
    changes: Values | None = None,
    vary: Values | None = None,
    measure: str | None = None,
    agents: Sequence[AgentSource] = (),
    table: Values | None = None,
) -> Sweep:
    """The sweep in a preset, a file or its tables, or a list of them, with the other arguments on top."""
    sources: Any = source if isinstance(source, list | tuple) else [source]
    keys = _clean_keys(changes or {})
    drafts = [_read_source(each, keys) for each in sources]
    if not drafts:
        raise InputError("A comparison needs at least one configuration.")
    old = replace(drafts[0], contenders=with_unique_names([each for draft in drafts for each in draft.contenders]))
    keys |= {key: keys.get(key, old.contenders[0].config.flat()[key]) for key in SHARED_KEYS}
    pairs = _assign_agents(old.contenders, agents)
    # Which keys a configuration takes is known only once it has its agent.
    configs = [
        each.config if not agent or len(pairs) == 1 else _changed(each, {}, agent).config for each, agent in pairs
    ]
    contenders = [
        _changed(each, keys_for(config, keys, configs), agent)
        for (each, agent), config in zip(pairs, configs, strict=True)
    ]
    measure = plain_key(measure).replace("_", "-") if measure else old.measure
    given = _vary_table(vary or {})
    new = replace(old, contenders=with_unique_names(contenders), vary={**old.vary, **given}, measure=measure)
    sweep = _build(replace(new, table=read_table_spec(old.table.model_dump() | dict(table or {}))))
    if len(drafts) > 1 and not isinstance(sources[0], Mapping):  # A file's words were not written for the others.
        sweep = without_wording(sweep)
    own = {key: values for key, values in sweep.vary.items() if key not in given}
    return checked_size(with_true_wording(replace(old, vary=own), sweep))


def sweep_from(tables: Values, source: object) -> Sweep:
    """The sweep in the tables of a file, exactly as they give it."""
    return checked_size(_build(_read_tables(tables, source)))


def checked_size(sweep: Sweep) -> Sweep:
    """The sweep, unless its results would be too large to hold and save."""
    check_room(sweep.total_runs, sweep.runs * sum(table_bytes(cell.config) for cell in sweep.cells))
    return sweep


def _build(draft: SweepDraft) -> Sweep:
    """Build a checked Sweep from the raw fields of a file, whose varied values may still be text as typed."""
    config = draft.contenders[0].config
    declared = {key: each for other in draft.contenders[::-1] for key, each in other.config.parameters().items()}
    config = next((each.config for each in draft.contenders if Has.SCRIPT not in each.config.offers), config)
    kinds = {
        key: kind for key in config.choices() if key in draft.vary for kind in read_values(key, draft.vary[key])[:1]
    }
    if kinds:  # A varied kind may bring keys that this one lacks.
        declared = config.changed(kinds).parameters()
    vary = {key: read_values(key, values, declared.get(key)) for key, values in draft.vary.items()}
    return Sweep(
        draft.contenders, vary, draft.measure, draft.title, draft.about, draft.figures, draft.defaults, draft.table
    )


def _read_source(source: Source | Sweep, keys: Values) -> SweepDraft:
    """Read the unchecked fields of a sweep from any source: a sweep, configuration, dict, program, file or preset."""
    if isinstance(source, str | os.PathLike) and is_program_file(source):
        # A script is started to see which car it makes, and its constants may decide that.
        snapshot = Snapshot(source)
        names = Program(snapshot, text).constants if (text := script_text(snapshot)) else ()
        early = keys.keys() & {"run.seed", *(f"program.{name.lower()}" for name in names)}
        config = load_config(source, {key: keys[key] for key in early})
        return SweepDraft((Contender(config.learner.title, config),), {})
    if isinstance(source, Sweep):
        return SweepDraft(**{each.name: vars(source)[each.name] for each in fields(SweepDraft)})
    if isinstance(source, Config):
        return SweepDraft((Contender(source.title(), source),), {})
    if isinstance(source, Mapping):
        return _read_tables(source, None)
    if is_file_name(source):
        return _read_tables(read_toml(Path(source)), source)
    return _read_tables({"preset": source}, None)


def _read_tables(tables: Values, source: object) -> SweepDraft:
    """Read the unchecked fields of a sweep from a TOML file's tables. `source` names the file in messages."""
    shared = {plain_key(key): value for key, value in tables.items()}
    checked_version("sweep", shared.get("format", 1), source or "The sweep")
    if START_KEY in shared:
        raise InputError(f"{source or 'The sweep'} begins from loaded weights, and a sweep cannot. Use `mcgui train`.")
    shared |= {name: _list_of_tables(shared, name, source) for name in ("figure", "compare")}
    rest = migrated("sweep", shared, source)
    measure, title, about = (str(rest.pop(name, "")) for name in ("measure", "title", "about"))
    vary, defaults = _vary_table(rest.pop("vary", {})), _read_defaults(rest.pop("defaults", {}), source)
    figures = tuple(_validated(FigureSpec, "figure", each, source) for each in rest.pop("figure"))
    table, entries = read_table_spec(rest.pop("table", {}), source), rest.pop("compare")
    contenders = tuple(_read_contender(dotted(rest) | dotted(entry), source) for entry in entries or [{}])
    return SweepDraft(contenders, vary, measure, title, about, figures, defaults, table)


def _list_of_tables(tables: Values, name: str, source: object) -> list[Values]:
    found = tables.get(name, [])
    if not isinstance(found, list) or not all(isinstance(each, Mapping) for each in found):
        raise InputError(f"{source or 'The sweep'}: {name} must be a list of tables, each headed [[{name}]].")
    if len(found) > MAX_CELLS:
        raise InputError(f"{source or 'The sweep'} has {len(found):,} [[{name}]] tables. The limit is {MAX_CELLS:,}.")
    return found


def _read_defaults(table: object, source: object) -> Values:
    """The `defaults` table of a sweep file: values for the keys that a varied learner brings with it."""
    if not isinstance(table, Mapping):
        raise InputError(f"{source or 'The sweep'}: defaults must be a table of keys and their values.")
    defaults = _clean_keys(table)
    known = {each.key for kind in learner_kinds().values() for each in kind.parameters().values()} if defaults else ()
    for key in defaults:
        if key not in known:
            raise unknown("key in defaults", key, known)
    return defaults


def _read_contender(keys: dict[str, Any], source: object) -> Contender:
    """One named configuration from its dotted keys in a sweep file."""
    name, held = keys.pop("name", None), keys.pop("hold", None)
    config, given = config_from(keys, source), {plain_key(key): value for key, value in keys.items()}
    if "run.seed" not in given:  # A preset may open on a seed that was chosen, but a comparison shows them all.
        config = config.changed({"run.seed": 0})
    if held is None:
        held = list(given) if "preset" in given else []
    if not isinstance(held, list):
        raise InputError(f"{source or 'The sweep'}: hold must be a list of keys, but is {held!r}.")
    title = preset(given["preset"]).title if "preset" in given else config.title()
    return Contender(" ".join(str(name or title).split()), config, holdable_keys(config, map(plain_key, held)))


def holdable_keys(config: Config, keys: Iterable[str]) -> tuple[str, ...]:
    """Those of `keys` whose values can be held fixed while a sweep varies the learner, features or problem."""
    return tuple(sorted(set(keys) & set(config.parameters()) - set(SHARED_KEYS)))


def _changed(contender: Contender, keys: Values, agent: AgentSource | None) -> Contender:
    """One of a sweep's configurations with these keys changed and any user's agent as its learner, renamed to fit."""
    old = contender.config
    if agent is not None:
        require_options(old, agent)
    new = load_config(old, keys) if agent is None else with_program(old, agent, keys, echo=True)
    name = contender.name
    if agent is None and new.method != old.method:
        name = new.title()
    elif new.program_name != old.program_name:
        name = new.learner.title
    return Contender(name, new, holdable_keys(new, [*contender.held, *keys]))


def _assign_agents(
    contenders: Sequence[Contender], agents: Sequence[AgentSource]
) -> list[tuple[Contender, AgentSource | None]]:
    """Pair each of a sweep's configurations with its user's agent, by name, or make a configuration for each agent."""
    had = {about.digest: about.name for each in contenders if (about := each.config.description)}
    if agents and not had:
        first, *others = contenders
        twin = unused_name(first.name, [first.name])  # It no longer has a namesake.
        others = [each._replace(name=first.name) if each.name == twin else each for each in others]
        return [*((first, agent) for agent in agents), *((each, None) for each in others)]
    names = sorted(set(had.values()))
    by_digest: dict[str, AgentSource] = {}
    for agent in agents:
        name = names[0] if len(names) == len(agents) == 1 else agent_name(agent)
        if name not in names:
            raise unknown("agent", name, names)
        # Files with one name are taken in order, and the last also serves any that are left.
        namesakes = [each for each in agents if agent_name(each) == agent_name(agent)]
        digests = [digest for digest in had if had[digest] == name]
        by_digest |= dict(zip(digests, [*namesakes, *namesakes[-1:] * len(digests)], strict=False))
    return [
        (each, by_digest.get(each.config.program_digest) if each.config.description else None) for each in contenders
    ]


def read_table_spec(table: object, source: object = None) -> TableSpec:
    """The layout of a table for a paper, from its keys as typed. `columns` is a list, or text with commas."""
    if not isinstance(table, Mapping):
        raise InputError(f"{source or 'The sweep'}: table must be one table of keys, headed [table].")
    keys = _clean_keys(table)
    if isinstance(columns := keys.get("columns", ()), str):
        keys["columns"] = re.findall(r"[^,;\s]+", columns)
    spec = _validated(TableSpec, "table", keys, source)
    columns = tuple(dict.fromkeys(plain_key(name).replace("_", "-") for name in spec.columns))
    return TableSpec(columns=columns, across=plain_key(spec.across), label=spec.label)


def _validated(kind: type[Spec], name: str, table: Values, source: object) -> Spec:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source or 'The sweep'}: {name}.{first['loc'][0]}: {first['msg']}.") from None


def _clean_keys(table: Values) -> dict[str, Any]:
    """A table's values by dotted keys, whatever the case and spacing in which those were typed."""
    return {plain_key(key): value for key, value in dotted(table).items()}


def _vary_table(vary: object) -> dict[str, Any]:
    """The varied keys and their values as typed, from a `vary` table."""
    if not isinstance(vary, Mapping):
        raise InputError('vary must be a table of keys and their values, such as {"learner.n" = [1, 2, 4]}.')
    return _clean_keys(vary)


def read_values(key: str, values: object, declared: Parameter | None = None) -> tuple[object, ...]:
    """The values of a varied key, from a list or from text: "1,2,4", "FROM:TO:COUNT" or "FROM:TO:COUNT:log"."""
    if isinstance(values, str) and ":" in values:
        return _read_range(key, values, declared)
    if isinstance(values, str):
        # Semicolons leave the comma free to be a decimal mark. Brackets hold one value.
        if ";" not in values and re.search(r"\d,\d+,?\s", re.sub(r"\[.*?]", "", values[: 40 * MAX_CELLS].strip())):
            raise InputError(f"vary: the commas in {values[:60]} are ambiguous. Write 0.1, 0.5 or 0,1; 0,5.")
        separator = ";" if ";" in values else r"[,\s]"
        pieces = _split_outside_brackets(values[: 40 * MAX_CELLS].strip(), separator)
        values = [parse_value(piece) for piece in pieces if piece.strip()] if len(pieces) <= MAX_CELLS else pieces
    if not isinstance(values, list | tuple | range | np.ndarray) or (
        isinstance(values, np.ndarray) and not values.ndim
    ):
        values = [values]
    if len(values) > MAX_CELLS:
        raise InputError(f"vary: {key} has more than {MAX_CELLS:,} values, which is the limit.")
    return tuple(each.tolist() if isinstance(each, np.generic | np.ndarray) else each for each in values)


def _split_outside_brackets(text: str, separator: str) -> list[str]:
    pieces, depth = [""], 0
    for letter in text:
        depth += (letter in "[(") - (letter in "])")
        if depth <= 0 and re.fullmatch(separator, letter):
            pieces.append("")
        else:
            pieces[-1] += letter
    return pieces


def _read_range(key: str, text: str, declared: Parameter | None) -> tuple[float, ...]:
    """The numbers of a range such as "0.1:0.5:5", rounded to as few digits as keep their spacing."""
    words = [word.strip().lower() for word in text.split(":")]
    log = words[-1] == "log"
    try:
        first, last, count = (float(word.replace(",", ".")) for word in words[: len(words) - log])
    except ValueError:
        raise InputError(f"vary: a range for {key} is FROM:TO:COUNT or FROM:TO:COUNT:log, not {text[:60]}.") from None
    if not 2 <= count <= MAX_CELLS or count % 1:
        raise InputError(f"vary: a range for {key} cannot have {count:g} values. It must have 2 to {MAX_CELLS:,}.")
    if not np.isfinite(last - first) or first == last or (log and min(first, last) <= 0):
        numbers = "numbers above zero" if log else "numbers"
        raise InputError(f"vary: the ends of a range for {key} must be two different {numbers}.")
    exact = (np.geomspace if log else np.linspace)(first, last, int(count)).tolist()
    asks_for_fractions = first % 1 or last % 1 or count > abs(last - first) + 1
    if declared and declared.type is int and (declared.surely_whole or not asks_for_fractions):
        return tuple(dict.fromkeys(map(round, exact)))
    # Short numbers make better labels, so long as they keep the spacing.
    slack = min(np.abs(np.diff(exact))) / 100
    short = ([float(f"{value:.{digits}g}") for value in exact] for digits in range(3, 18))
    close = (each for each in short if np.allclose(each, exact, rtol=0.005 * log, atol=slack * (not log)))
    return tuple(
        next(each for each in close if len(set(each)) == len(set(exact)) and (each[0], each[-1]) == (first, last))
    )


def sweep_text(sweep: Sweep) -> str:
    """A sweep as the text of a TOML file, complete enough to repeat it."""
    entries = [
        {"name": name, "hold": list(held)}
        | {key: each for key, each in config_tables(config).items() if key != "format"}
        for name, config, held in sweep.contenders
    ]
    tables: dict[str, object] = {"format": current_version("sweep"), "measure": sweep.measure_name}
    tables |= {name: text for name, text in (("title", sweep.title), ("about", sweep.about)) if text}
    tables |= {"vary": {key: sweep.axes[key] for key in sweep.vary}}
    if sweep.defaults:
        tables["defaults"] = dict(sweep.defaults)
    if table := sweep.table.model_dump(exclude_defaults=True):
        tables["table"] = table
    tables |= entries[0] if len(entries) == 1 else {"compare": entries}
    figures = [figure.model_dump(exclude_defaults=True) for figure in sweep.figures]
    return tomli_w.dumps(tables | ({"figure": figures} if figures else {}))
