"""Loading a user's program and building its configuration. This runs its code, in a guest process if a file."""

import ast
import os
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO
from mcgui.core.space import State
from mcgui.learners.parts.base import LearnerSettings
from mcgui.learners.parts.own import (
    KEY,
    KIND,
    Description,
    OwnSettings,
    ScriptDescription,
    ScriptSettings,
    own_settings,
)
from mcgui.students import programs, script_kinds
from mcgui.students.adapter import Adapter
from mcgui.students.agent_classes import AgentCode, AgentFile, keywords_of, load_agent
from mcgui.students.errors import NoAnswerError, ProgramError
from mcgui.students.guest.server import activity
from mcgui.students.guests import Guest, find_python
from mcgui.students.instances import Instance, car_settings, keep_for_first_run
from mcgui.students.programs import AgentSource, Program, ScriptOptions
from mcgui.students.snapshots import Snapshot, is_program_file
from mcgui.training.budgets import MAX_STEPS
from mcgui.training.config import Config, plain_key
from mcgui.training.evaluation import EVALUATION_STEPS
from mcgui.training.exercises import Exercise
from mcgui.training.presets import Preset, nearest_preset

ROUTE_KEY = "route"  # Among the keys of a check's run. It is no setting: it becomes a part of the program.
_RESERVED = ("kind", "agent")  # Keys of the learner table already.
_SHOWN_LINES = 10
_NO_STEP_LIMIT = 100_000  # As for the book's car.


@dataclass(frozen=True)
class ProgramFile:
    """The path of a user's program with the options for running it. It can be used wherever a path can."""

    path: str
    options: ScriptOptions

    @staticmethod
    def of(file: Any, values: str | None = None, python: Any = None, arguments: Any = ()) -> Any:
        """Attach options, such as its Python and arguments, to a program's path. Other sources stay as they are."""
        if isinstance(file, ProgramFile) or not is_program_file(file):
            return file
        if isinstance(arguments, str):
            raise InputError('arguments must be a list of words, such as ["--episodes", "500"].')
        options = ScriptOptions(
            checked_expression(values or ""), python and find_python(python), tuple(map(str, arguments))
        )
        return ProgramFile(os.fspath(file), options)

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


def checked_expression(text: str) -> str:
    """The user's `--values` expression, stripped and checked for syntax. It may be empty."""
    try:
        tree = ast.parse(text.strip() or "state", mode="eval")
    except (SyntaxError, ValueError) as error:
        raise InputError(f"The expression for the values is not Python: {getattr(error, 'msg', error)}.") from None
    if not any(isinstance(node, ast.Name) and node.id == "state" for node in ast.walk(tree)):
        raise InputError("The expression for the values must use the name `state`, whatever your program calls it.")
    return text.strip()


def with_program(
    source: Config, file: AgentSource, changes: Mapping[str, Any] | None = None, *, echo: bool = False
) -> Config:
    """The configuration `source` with a user's file or class as its learner, and `changes`. Each call reloads it."""
    keys = {plain_key(key): value for key, value in (changes or {}).items()}
    route = keys.pop(ROUTE_KEY, ())
    if not isinstance(file, str | os.PathLike):
        return _with_agent(source, Program(file, route=route), keys)
    snapshot, options = Snapshot(file), file.options if isinstance(file, ProgramFile) else ScriptOptions()
    # What earlier runs of this file have read belongs to it too, but makes it another program only once it changes.
    readers = (each.snapshot for each in list(programs.named.values()) if each.reads_other_files)
    earlier = [each for each in readers if each and each.path == snapshot.path]
    if read := [str(path) for each in earlier for path in each.files]:
        fuller = Snapshot(file)
        fuller.add(read)
        snapshot = snapshot if all(each.versions() == fuller.versions() for each in earlier) else fuller
    program = Program(snapshot, script_kinds.script_text(snapshot), options, echo, route)
    config = (_with_agent if program.script_text is None else with_script)(source, program, keys)
    snapshot.add(read)
    program.reads_other_files |= bool(read) and snapshot is not fuller
    return config


def as_checked(config: Config, about: Description, keys: Mapping[str, Any]) -> Config:
    """The configuration that repeats the run in which a user's program was checked, without loading it again."""
    settings, program = dict(keys), programs.program_of(config)
    if program and (route := settings.pop(ROUTE_KEY, ())):
        about = about.model_copy(update={"digest": _register(replace(program, route=route), config)})
    if isinstance(about, ScriptDescription):  # It was checked on its own car.
        return _script_config(about, settings)
    return Config.of(config.flat() | {"learner.kind": KIND, KEY: about.model_dump_json()}).changed(settings)


def _with_agent(source: Config, program: Program, keys: dict[str, Any]) -> Config:
    """The configuration `source` with a user's Agent as its learner, and these keys changed."""
    # These come first, since the values that the source's learner hands on depend on them.
    early = {key for key in keys if key in ("learner.kind", "run.iterations") or key.startswith(("env.", "features."))}
    source = (built_in(source) if Has.SCRIPT in source.offers else source).changed({key: keys[key] for key in early})
    if program.options.values or program.options.arguments:
        raise InputError("--values and arguments are for a script. An Agent class has its method values, and keywords.")
    if program.snapshot:
        guest = Guest(program.options.python)
        try:
            guest.enter(program.snapshot, source.run.seed)
            about = guest.call(describe_agent, program.agent_code, source)
        finally:
            guest.end()
    else:
        about = describe_agent(program.agent_code, source)
    digest = _register(program, source)
    is_same = source.program_digest == digest
    config = source if is_same else with_description(source, about.model_copy(update={"digest": digest}))
    return config.changed({key: keys[key] for key in keys if key not in early or key == "env.max_steps"})


def with_script(source: Config, program: Program, keys: dict[str, Any]) -> Config:
    """Build the configuration of a user's script, by starting it and seeing which car it makes."""
    assert program.snapshot
    about = ScriptDescription(
        name=program.snapshot.path.name,
        keywords={name: repr(each.value) for name, each in program.constants.items()},
        values=program.options.values,
        arguments=program.options.arguments,
    )
    kept = _changed_by_user(source, about) | keys
    early = {key: value for key, value in kept.items() if key.startswith("program.") or key == "run.seed"}
    starting = _script_config(about, early)
    instance = Instance(program, starting, starting.run.seed, None)
    if failure := instance.first_progress.failure:
        if said := "\n".join(each.text for each in instance.unheard[-_SHOWN_LINES:]):  # Such as argparse's usage.
            failure.traceback = f"{failure.traceback}\nIt printed:\n{said}".lstrip("\n")
        raise failure
    if not (car := instance.query(starting, "car")):
        raise script_kinds.refusal_of_own_physics(program.snapshot)
    found = "values"
    with suppress(NoAnswerError):  # The expression may use a variable that the script has not made yet.
        found = kind_of_values(instance.query(starting, "expressions", *filter(None, [program.options.values])))
    limit = (program.obeys_step_limit and car["_max_episode_steps"]) or _NO_STEP_LIMIT
    details: dict[str, Any] = {"car": car_settings(car) | {"max_steps": min(limit, 10**7)}, "has": (found,)}
    if car["continuous"]:
        details |= {
            "like": "actor-critic",
            "requires": str((Has.PLANE | Has.ACTION_RANGE).name),
            "has": ("state_values",),
        }
    about = about.model_copy(update=details | {"digest": _register(program, source)})
    keep_for_first_run(instance)
    old = source.learner
    if isinstance(old, ScriptSettings) and old.about.digest == about.digest and about.values in ("", old.about.values):
        return source.changed(keys)
    if program.script_text != program.snapshot.text:  # mcgui's loop for an RL-Glue agent never ends.
        kept = {"run.episodes": script_kinds.GLUE_EPISODES} | kept
    return _script_config(about, kept | _exercise_keys(source, about) | keys).as_exercise(source.exercise)


def script_for(source: Config, about: ScriptDescription) -> Config:
    """A script's configuration before the user changes anything: its own, with what an exercise prescribes."""
    keys = {"run.seed": source.run.seed} | _exercise_keys(source, about)
    return _script_config(about, keys).as_exercise(source.exercise)


def _exercise_keys(source: Config, about: ScriptDescription) -> dict[str, Any]:
    """The keys that give a script the budget and the car of a source with a pass mark, as far as its car takes them."""
    if source.exercise.pass_mark is None or Has.HILL not in source.offers or Has.SCRIPT in source.offers:
        return {}
    limit = source.env.step_limit
    limit = min(limit, EVALUATION_STEPS) if Has.ITERATIONS in source.offers else limit
    steps = min(source.run.budget * limit, MAX_STEPS, source.run.values().get("steps") or MAX_STEPS)
    # A longer limit than its own could overrun the script's arrays.
    car = source.env.values() | {"max_steps": min(limit, about.car["max_steps"])}
    is_same_car = (about.like == "actor-critic") == (Has.ACTION_RANGE in source.env.offers)
    keys = {f"env.{name}": car[name] for name in about.car if is_same_car}
    return keys | {"run.episodes": source.run.budget, "run.steps": steps}


def _script_config(about: ScriptDescription, keys: Mapping[str, Any]) -> Config:
    variant = "continuous" if about.like == "actor-critic" else "gymnasium"
    car = {f"env.{name}": value for name, value in about.car.items()}
    return Config.of({"env.variant": variant, "learner.kind": KIND, KEY: about.model_dump_json()} | car).changed(keys)


def unloaded_script(name: str) -> Config:
    """A placeholder configuration, which never runs, for the window to show while a user's script is loading."""
    return _script_config(ScriptDescription(name=name, keywords={}), {})


def preset_of(config: Config) -> Preset:
    """The preset that a configuration counts as a change of: a script's own settings, or the nearest shipped preset."""
    if not isinstance(script := config.learner, ScriptSettings):
        return nearest_preset(config)
    return Preset(script.title, script.title, script.idea, _script_config(script.about, {}).flat(), Exercise(), "")


def _changed_by_user(source: Config, about: ScriptDescription) -> dict[str, Any]:
    """The settings to carry over when a script is reloaded: the seeds, and those that the user changed in the form."""
    keys: dict[str, Any] = {"run.seed": source.run.seed, "run.runs": source.run.runs}
    if isinstance(old := source.learner, ScriptSettings) and old.about.name == about.name:
        usual, known = _script_config(old.about, {}).flat(), _script_config(about, {}).flat()
        keys |= {key: value for key, value in source.flat().items() if value != usual[key] and key in known}
    return keys


def kind_of_values(working: Sequence[tuple[str, bool]]) -> str:
    """Whether a script has "state_values" or action "values", from its answer to the query "expressions"."""
    return "state_values" if working and all(of_state for _, of_state in working) else "values"


def _register(program: Program, source: Config) -> str:
    """Record that the user has named this program, which allows it to run. Returns the digest that identifies it."""
    program.reads_other_files = False
    if not (snapshot := program.snapshot):
        digest = uuid.uuid4().hex[:16]  # What a class depends on cannot be known, so it is never taken for another.
    else:
        options = program.options
        settings = [*options.arguments, *filter(None, [options.python]), *map(repr, program.route)]
        digest, with_path = snapshot.digest(*settings), snapshot.digest(*settings, str(snapshot.path))
        # A copy in another folder could find other files beside it, so the second one's digest includes its path.
        # Work that was saved under that digest must find it again, whatever else has been named by then.
        programs.named[with_path] = program
        other = programs.named[digest].snapshot if digest in programs.named else None
        is_copy = other and other.path != snapshot.path and other.path.exists()
        if is_copy or source.program_digest == with_path:
            digest = with_path
    programs.named[digest] = program
    return digest


def describe_agent(code: AgentCode, source: Config) -> Description:
    """Describe an Agent's methods and keywords, by making one for the problem in `source`. The digest is left empty."""
    activity.step, activity.quiet = 0, True
    agent, learner, chain = load_agent(code).kind, source.learner, Has.CHAIN in source.offers
    file = code.path if isinstance(code, AgentFile) else None
    if not callable(getattr(agent, needed := "values" if chain else "act", None)):
        why = "On a chain, the errors are measured from it." if chain else "It chooses each action."
        raise ProgramError(f"{agent.__name__} has no method {needed}(self, state). {why}", file)
    keywords = {key: value for key, value in keywords_of(agent).items() if key.lower() not in _RESERVED}
    if len({key.lower() for key in keywords}) < len(keywords):
        raise ProgramError("Two keywords of __init__ differ only in letter case, which keys ignore. Rename one.", file)
    like, values = _method_of(learner)
    taken = {key.lower() for key in keywords}
    about = Description(
        name=Path(file).name if file else agent.__name__,
        digest="",
        like=like.kind,
        requires=str(learner.requires.name),
        has=tuple(each for each in ("learn", "values") if callable(getattr(agent, each, None))),
        keywords={key: repr(value) for key, value in keywords.items()},
        discount=learner.discount,
        others={
            name: repr(values[name])
            for name, each in like.parameters().items()
            if values[name] != each.default and (name not in taken or each.automatic)
        },
    )
    config = with_description(source, about)
    adapter = Adapter(code, config, config.run.seed)
    if config.offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
        _try_values(adapter, (0.0,) if chain else config.env.usual_start)
    return about.model_copy(update={"has": (*about.has, "weights")}) if adapter.weights.size else about


def built_in(config: Config) -> Config:
    """A configuration with its user's agent replaced by the matching built-in method, at the same parameters."""
    like, values = _method_of(config.learner)
    keys = {key: value for key, value in config.flat().items() if not key.startswith(("learner.", "program."))}
    if keys.get("run.episodes") == 0:  # A script's own end.
        del keys["run.episodes"]
    if "iterations" in like.default_run and "run.episodes" in keys:
        keys = {key: value for key, value in keys.items() if key != "run.steps"}
        keys["run.iterations"] = keys.pop("run.episodes")
    keys |= {"learner.kind": like.kind} | {f"learner.{name}": value for name, value in values.items()}
    return Config.of(keys).as_exercise(config.exercise)


def _method_of(learner: LearnerSettings) -> tuple[type[LearnerSettings], dict[str, Any]]:
    if isinstance(learner, OwnSettings):
        return learner.like, learner.method_values()
    return type(learner), learner.values()


def _try_values(adapter: Adapter, state: State) -> None:
    """Call the agent's `values` once to refuse a wrong shape. Its own errors pass: it may not have learned yet."""
    try:
        with adapter.running():
            adapter.isolated(lambda: adapter.values(state))
    except ProgramError as fault:
        if not fault.line:
            raise


def with_description(source: Config, about: Description) -> Config:
    """A configuration with the problem, features and budget of `source`, and a user's Agent as its learner."""
    description, old = about.model_dump_json(), source.learner
    declared = own_settings(description).parameters()
    keys = {key: value for key, value in source.flat().items() if not key.startswith("learner.")}
    if Has.ITERATIONS in source.offers:  # An episode stands for a round, and is as long as a batch method's test drive.
        keys["run.episodes"] = keys.pop("run.iterations")
        keys["env.max_steps"] = min(source.env.step_limit, EVALUATION_STEPS)
    like, values = _method_of(old)
    for name, value in (values | old.values()).items():
        # A default that the student has edited since takes effect, unless the value was set by hand.
        is_own_default = name not in like.parameters() and value == old.parameters()[name].default
        if name in declared and value not in (AUTO, ()) and not is_own_default:
            with suppress(InputError):  # The keyword has become another type.
                declared[name].read(value)
                keys[f"learner.{name}"] = value
    config = Config.of(keys | {"learner.kind": KIND, KEY: description})
    kept = config.with_edits([edit for edit in source.edits if edit.key.startswith("env.")])
    return kept.as_exercise(source.exercise)
