"""The settings that an agent has of its own: under other names, as constants, or as bare numbers in its code."""

import functools
import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.own import OTHER_NAMES
from mcgui.students.agent_classes import keywords_of
from mcgui.students.guest.values import users_modules
from mcgui.training.config import Config

FOUND_BY_NAME = [each for each in OTHER_NAMES if each != "step_size"]  # That is measured, as some divide it first.
ONE_STEP = {"n": 1, "trace_decay": 0.0}  # Where a source has these, the one-step method is all that is asked for.
_TOLERANCE = 1e-4  # A smaller number is there to compare floats, even if it is called eps.
_MOST_LOOSE = 12


def adopted(source: Config, own: Config) -> tuple[Config, dict[str, str]]:
    """The source with the values of keywords such as `gamma`, and for each setting the keyword that changes it."""
    given, values = own.learner.values(), source.learner.values()
    keywords = {name.lower(): name.lower() for name in own.own_agent.keywords}
    for name in (each for each in FOUND_BY_NAME if each in values and each not in keywords):
        found = [each for each in keywords if _means(name, each)]
        if len(found) != 1 or values[name] == ONE_STEP.get(name):
            continue
        if name == "secondary_step_size" and "regularisation" in values and given[found[0]] >= 0.5:
            continue  # TDRC's paper writes β for the regularisation, which is about 1.
        if type(value := given[found[0]]) in (int, type(values[name])) and not 0 < value < _TOLERANCE:
            with suppress(InputError):
                source, keywords[name] = source.with_edits(()).changed({f"learner.{name}": value}), found[0]
    return source, keywords


def own_note(source: Config, name: str, value: float) -> str:
    return f"It has its own {source.learner.parameters()[name].symbol} of {number(value)}."


def own_number(name: str, numbers: Mapping[str, float]) -> float | None:
    """What the agent has for a setting, under one of the names that people give it."""
    found = [value for key, value in numbers.items() if _means(name, key) and not 0 < value < _TOLERANCE]
    return found[-1] if found else None


def own_step_sizes(own: Config) -> list[float]:
    """The values of keywords such as `alpha`."""
    values = own.learner.values().items()
    return [value for name, value in values if _means("step_size", name) and isinstance(value, float) and value > 0]


def spare_defaults(source: Config, keywords: Collection[str], numbers: Mapping[str, float]) -> list[float]:
    """Those of keywords whose names do not tell what they are for."""
    return [numbers[each] for each in keywords if each in numbers and not _is_known(source, each)]


def loose_fractions(source: Config, numbers: Mapping[str, float]) -> list[float]:
    """Any of them may be a setting that has no name. Those of the agent itself go before those of its module."""
    loose = (value for name, value in reversed(list(numbers.items())) if not _is_known(source, name))
    return list(dict.fromkeys(each for each in loose if _TOLERANCE <= each < 1))[:_MOST_LOOSE]


def rates_of(agent: Any) -> tuple[float | None, float | None]:
    """The step size and ε among its attributes now, which it may be decaying."""
    held = {name: float(value) for name, value in _attributes(agent).items() if isinstance(value, float)}
    sizes = [value for name, value in held.items() if _means("step_size", name)]
    return sizes[-1] if sizes else None, own_number("epsilon", held)


def numbers_of(agent: Any) -> dict[str, float]:
    """Its keywords' defaults, the constants of its modules, the numbers in its code, and its attributes."""
    classes = type(agent).__mro__[::-1]
    methods = [each for owner in classes for each in vars(owner).values() if inspect.isfunction(each)]
    named = {name.lower(): value for name, value in keywords_of(type(agent)).items()}
    own_modules = users_modules()
    for module in {id(each.__globals__): each.__globals__ for each in methods}.values():
        beside = [vars(each) for each in module.values() if inspect.ismodule(each) and each in own_modules]
        for each in (*beside, module):
            named |= _opened(each)
        methods += [each for each in module.values() if inspect.isfunction(each) and each.__globals__ is module]
    named |= {repr(each): each for method in methods for each in _literals(method.__code__)}
    for variables in (*map(vars, classes), _attributes(agent)):
        named |= _opened(variables)
    return {name: float(value) for name, value in named.items() if type(value) in (int, float, np.float32, np.float64)}


def _attributes(agent: Any) -> dict[str, Any]:
    """With an ε that is a property."""
    worked_out = {name: getattr(agent, name) for name in ("eps", "epsilon") if hasattr(agent, name)}
    return getattr(agent, "__dict__", {}) | worked_out


def _opened(variables: Mapping[str, Any]) -> dict[str, Any]:
    """With the entries of dictionaries of settings."""
    tables = [each for name, each in variables.items() if type(each) is dict and not name.startswith("__")]
    return {name: value for each in (*tables, variables) for name, value in each.items() if type(name) is str}


def _literals(constant: Any) -> Iterator[float]:
    if isinstance(constant, CodeType | tuple):
        for each in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _literals(each)
    elif type(constant) is float:
        yield constant


@functools.lru_cache(maxsize=4096)
def _means(setting: str, name: str) -> bool:
    return bool(re.fullmatch(OTHER_NAMES[setting], name.lower().strip("_")))


def _is_known(source: Config, name: str) -> bool:
    known = "|".join([*OTHER_NAMES.values(), *source.learner.parameters()])
    return bool(re.fullmatch(known, name.lower().strip("_")))
