"""Finding out what an agent has, by making one. This runs its code, so for a file it happens in a child process."""

import hashlib
import inspect
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcgui.agents.adapter import Adapter, Code, activity
from mcgui.agents.faults import AgentError
from mcgui.agents.loading import Source, checked_class, keywords_of, load_with_modules
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO
from mcgui.core.space import State
from mcgui.learners.parts.base import LearnerSettings
from mcgui.learners.parts.own import KEY, KIND, Description, OwnSettings, own_settings
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STEPS

_RESERVED = ("kind", "agent")  # Keys of the learner table already.


def describe(code: Code, source: Config) -> Config:
    """The source's problem, features and budget, with this agent as the learner."""
    activity.step, activity.quiet = 0, True
    file, learner, chain = code.path if isinstance(code, Source) else None, source.learner, Has.CHAIN in source.offers
    if isinstance(code, Source):
        agent, modules = load_with_modules(code)
        siblings = [Path(module.__file__ or "").read_bytes() for module in modules[1:]]
        name, texts = Path(code.path).name, [code.text.encode(), *siblings]
    else:
        agent = checked_class(code)
        name, texts = agent.__name__, _texts_of(agent)
    if not callable(getattr(agent, needed := "values" if chain else "act", None)):
        why = "On a chain, the errors are measured from it." if chain else "It chooses each action."
        raise AgentError(f"{agent.__name__} has no method {needed}(self, state). {why}", file)
    keywords = {key: value for key, value in keywords_of(agent).items() if key.lower() not in _RESERVED}
    if len({key.lower() for key in keywords}) < len(keywords):
        raise AgentError("Two keywords of __init__ differ only in letter case, which keys ignore. Rename one.", file)
    like, values = _method_of(learner)
    taken = {key.lower() for key in keywords}
    about = Description(
        name=name,
        digest=hashlib.sha256(b"\0".join(texts)).hexdigest()[:16],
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
    if isinstance(learner, OwnSettings) and learner.about.digest == about.digest:
        return source
    config = _with_learner(source, about)
    adapter = Adapter(code, config, config.run.seed)
    if config.offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
        _try_values(adapter, (0.0,) if chain else config.env.usual_start)
    if adapter.weights.size:
        config = _with_learner(source, about.model_copy(update={"has": (*about.has, "weights")}))
    return config


def built_in(config: Config) -> Config:
    """The reverse: the method that an agent stands in for, with the values that its keywords have now."""
    like, values = _method_of(config.learner)
    keys = {key: value for key, value in config.flat().items() if not key.startswith("learner.")}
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
    """A wrong shape is told now, not after training. An exception may only mean that nothing is learned yet."""
    try:
        with adapter.running(), adapter.looking():
            adapter.values(state)
    except AgentError as fault:
        if not fault.line:
            raise


def _with_learner(source: Config, about: Description) -> Config:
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


def _texts_of(agent: type) -> list[bytes]:
    """A notebook's class has no file, so its compiled methods and plain attributes stand for its text."""
    texts = []
    for owner in agent.__mro__[:-1]:
        for name, member in vars(owner).items():
            function: Any = inspect.unwrap(getattr(member, "fget", member))
            if inspect.isfunction(function):
                texts.append(
                    repr((_spelled(function.__code__), function.__defaults__, function.__kwdefaults__)).encode()
                )
                cells = inspect.getclosurevars(function)
                texts += [_text_of(*each) for each in (cells.nonlocals | cells.globals).items()]  # type: ignore[operator]
            elif not name.startswith("__"):
                texts.append(_text_of(name, member))
    return texts


def _text_of(name: str, value: Any) -> bytes:
    if inspect.isfunction(value):
        return _spelled(value.__code__).encode()
    return repr((name, value if isinstance(value, int | float | str | tuple) else None)).encode()


def _spelled(part: Any) -> str:
    """Compiled code or one of its constants, alike in every process and wherever it was written."""
    if inspect.iscode(part):
        names = part.co_names, part.co_varnames, part.co_freevars
        return repr((part.co_code, part.co_exceptiontable, names, [*map(_spelled, part.co_consts)]))
    return repr(sorted(map(repr, part)) if isinstance(part, frozenset) else part)
