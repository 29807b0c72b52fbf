"""Generating a student's starter agent: a file that runs and fits the method, with the update left to write."""

import textwrap
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO, Parameter
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.config import Config

# Keys of mcgui's own ways of running, and values at which a key does nothing.
_NOT_THE_METHOD = ("limit_is_terminal", "choice", "expected", "on_policy", "sampling")
_IDLE = {"_decay": 1, "_episodes": 0, "_steps": 0, "_final": 0, "initial_value": 0}


def starter(config: Config, source: str) -> str:
    """The text of a starter agent file. `source` is the configuration as the student would type it in a command."""
    learner, offers = config.learner, config.offers
    if Has.OWN_CODE in offers:
        raise InputError(f"{source} was made with an agent already. Start from a preset, or a file that has a method.")
    keywords = {name: value for name, value in learner.values().items() if _matters(name, value)}
    if Has.ITERATIONS in offers and learner.values().get("sampling") == "uniform":
        del keywords["epsilon"]
    if isinstance(learner, PredictionSettings):
        first = learner.first_weights(config.setup())[: learner.model(config.setup()).features.shape[1]].tolist()
        keywords["initial_weights"] = tuple(first) if len(set(first)) > 1 else first[0]
    declared = learner.parameters()
    template = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    return template.from_string(files(__package__).joinpath("starter.jinja").read_text("utf-8")).render(
        heading=_comment(config.exercise.title or config.title(), config.exercise.about or learner.idea),
        source=" ".join(source.split()),
        method="the exercise above" if config.exercise.about else learner.title,
        idea=textwrap.wrap(learner.idea, 100),
        keywords={name: (repr(value), _meaning(declared[name])) for name, value in keywords.items()},
        chain=Has.CHAIN in offers,
        batch=Has.ITERATIONS in offers,
        ranged=Has.ACTION_RANGE in learner.requires,
        action_values=Has.ACTION_VALUES in offers,
        network=Has.CHAIN not in offers and Has.LINEAR not in offers,
        traces=Has.TRACES in offers,
        sparse=getattr(config.features, "sparse", False),
        by_action=learner.by_action,
        chooses_first=Has.EPISODES in offers and learner.values().get("choice", "before") == "before",
    )


def _meaning(declared: Parameter) -> str:
    return f"{declared.caption}: {declared.allowed}" if declared.choices else declared.caption


def _matters(name: str, value: Any) -> bool:
    is_idle = name != "trace_decay" and any(name.endswith(end) and value == idle for end, idle in _IDLE.items())
    return not (is_idle or name in _NOT_THE_METHOD or value in (AUTO, ()))


def _comment(*paragraphs: str) -> str:
    """Paragraphs as wrapped Python comments, so that no line of a lecturer's text can become code."""
    lines = [line for each in paragraphs for line in (*textwrap.wrap(" ".join(each.split()), 100), "")]
    printable = ("".join(filter(str.isprintable, line)) for line in lines)
    return "\n".join(f"# {line}".rstrip() for line in printable)
