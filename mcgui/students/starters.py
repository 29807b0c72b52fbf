"""Generating a student's starter agent: a file that runs and fits the method, with the update left to write."""

import json
import re
import textwrap
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from mcgui.core.capabilities import Has
from mcgui.core.parameters import AUTO, Parameter
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.config import Config
from mcgui.training.exercises import paragraphs

# Keys of mcgui's own ways of running, and values at which a key does nothing.
_NOT_THE_METHOD = ("limit_is_terminal", "choice", "expected", "on_policy", "sampling")
_IDLE = {"_decay": 1, "_episodes": 0, "_steps": 0, "_final": 0, "initial_value": 0}
_SELF_CHECK = """\
# Run this cell to check your agent. Leave it in when you hand the notebook in.
if __name__ == "__main__":
    try:
        import mcgui
    except ModuleNotFoundError:
        print("To check your agent, install the mcgui that your course hands out: %pip install FILE_OR_ADDRESS")
    else:
        display(mcgui.check(EXERCISE, Agent))"""


def starter(config: Config, source: str, name: str = "agent.py", tables: Mapping[str, object] | None = None) -> str:
    """The text of a starter, which is a notebook if its `name` says so.

    `source` is the configuration as the student would type it. `tables` describe it, unless it is a preset.
    """
    code, exercise = _agent_code(config), config.exercise
    title, about = exercise.title or config.title(), exercise.about or config.learner.idea
    about += "" if exercise.pass_mark is None else f"\n\nThe pass mark is a greedy return of {exercise.pass_mark:g}."
    commands = _printable(f"# Watch it:  mcgui {source} --agent {name}") + "\n"
    commands += _printable(f"# Check it:  mcgui check {source} {name}") + "\n"
    if tables and source.strip('"').lower().endswith(".toml"):
        commands += _printable(f"# If you do not have {source}, leave it out of these commands.") + "\n"
    entries = "".join(f"    {key!r}: {value!r},\n" for key, value in (tables or {}).items())
    copy = "# The exercise, so that it stays with your work. Changing this copy does not change how you are marked.\n"
    copy += f"EXERCISE = {{\n{entries}}}" if tables else f"EXERCISE = {source!r}"
    if not name.strip('"').lower().endswith(".ipynb"):
        heading = f"# An agent for mcgui.\n#\n{_comment(title)}\n#\n{_comment(about)}\n#\n{commands}"
        return f"{heading}\nimport numpy as np\n\n" + (f"{copy}\n\n" if tables else "") + f"\n{code}"
    cells = [f"{commands}\nimport numpy as np\n\n{copy}", code.rstrip(), _SELF_CHECK]
    return _notebook(f"# {_markdown(' '.join(title.split()))}\n\n{_markdown(about)}", cells)


def main_keywords(config: Config) -> dict[str, Any]:
    """The values of the learner's settings that are part of its method and have an effect."""
    return {name: value for name, value in config.learner.values().items() if _matters(name, value)}


def _agent_code(config: Config) -> str:
    """The class Agent, with the update left to write."""
    learner, offers = config.learner, config.offers
    keywords = main_keywords(config)
    if Has.ITERATIONS in offers and learner.values().get("sampling") == "uniform":
        del keywords["epsilon"]
    if isinstance(learner, PredictionSettings):
        first = learner.first_weights(config.setup())[: learner.model(config.setup()).features.shape[1]].tolist()
        keywords["initial_weights"] = tuple(first) if len(set(first)) > 1 else first[0]
    declared = learner.parameters()
    template = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    return template.from_string(files(__package__).joinpath("starter.jinja").read_text("utf-8")).render(
        method="the exercise above" if config.exercise.about else learner.title,
        idea=textwrap.wrap(learner.idea, 100),
        keywords={name: (repr(value), _meaning(declared[name])) for name, value in keywords.items()},
        chain=Has.CHAIN in offers,
        batch=Has.ITERATIONS in offers,
        ranged=Has.ACTION_RANGE in learner.requires,
        action_values=Has.ACTION_VALUES in offers,
        network=Has.CHAIN not in offers and Has.LINEAR not in offers,
        traces=Has.TRACES in offers,
        sparse=Has.PLANE in offers and config.features and config.features.sparse,
        by_action=learner.by_action,
        chooses_first=Has.EPISODES in offers and learner.values().get("choice", "before") == "before",
    )


def _meaning(declared: Parameter) -> str:
    return f"{declared.caption}: {declared.allowed}" if declared.choices else declared.caption


def _matters(name: str, value: Any) -> bool:
    is_idle = name != "trace_decay" and any(name.endswith(end) and value == idle for end, idle in _IDLE.items())
    return not (is_idle or name in _NOT_THE_METHOD or value in (AUTO, ()))


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def _comment(text: str) -> str:
    """A text as wrapped Python comments, so that no line of a lecturer's text can become code."""
    lines = []
    for indent, bullet, words in paragraphs(text):
        first = " " * indent + bullet
        lines += textwrap.wrap(words, 100, initial_indent=first, subsequent_indent=" " * len(first)) or [""]
    return "\n".join(f"# {_printable(line)}".rstrip() for line in lines)


def _markdown(text: str) -> str:
    """Markdown that shows a text as it is, with its paragraphs and lists."""
    lines = []
    for indent, bullet, words in paragraphs(text):
        escaped = re.sub(r"[\\`*\[\]<#$~|&]|^[>=-]|\b_|_\b", r"\\\g<0>", words)
        lines.append(f"{' ' * indent}{bullet.replace('•', '-')}{escaped}")
    return "  \n".join(lines).replace("  \n  \n", "\n\n")


def _notebook(heading: str, code_cells: list[str]) -> str:
    """The JSON of a notebook that has not been run."""
    unrun: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    contents: list[tuple[dict[str, object], str]] = [
        ({"cell_type": "markdown"}, heading),
        *((unrun, each) for each in code_cells),
    ]
    cells = [
        {**kind, "id": f"cell-{number}", "metadata": {}, "source": text.splitlines(keepends=True)}
        for number, (kind, text) in enumerate(contents)
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
