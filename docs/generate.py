"""Make the manual's tables and pictures from the code: python -m docs.generate [tables] [curves] [screenshots]

A table goes between `<!-- table: NAME -->` and `<!-- end -->`. Screenshots need a display.
"""

import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import mcgui
from mcgui.core.capabilities import TABLE_NAMES, Has
from mcgui.core.parameters import Settings
from mcgui.envs.base import problem_variants
from mcgui.envs.car import VARIANTS
from mcgui.envs.continuous_car import ContinuousCarSettings
from mcgui.features.base import feature_kinds
from mcgui.learners.parts.base import learner_kinds
from mcgui.storage.configs import value_text
from mcgui.storage.exports import MEAN_CURVE, write_plot
from mcgui.training.budgets import BUDGETS
from mcgui.training.config import Config
from mcgui.training.presets import presets, presets_by_heading

DOCS = Path(__file__).parent
PICTURES = DOCS.parent / "resources" / "screenshots"
RUNS = {"dqn": 10, "reinforce": 30}
USUAL_RUNS = 50


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [columns, ["---"] * len(columns), *rows])


def parameter_table(settings: type[Settings]) -> str:
    rows = [
        [
            f"`{each.key}`",
            value_text(each.default),
            re.sub(r"at least (\S+) and at most", r"\1 to", each.allowed).removeprefix("a number, "),
            "yes" if each.live else "",
            f"{each.caption}. {each.help}",
        ]
        for each in settings.parameters().values()
    ]
    return markdown(["key", "default", "allowed", "live", "meaning"], rows)


def method_link(config: Config) -> str:
    """A link to the page of a configuration's method."""
    if config.learner.kind == "q-learning" and Has.CHAIN in config.offers:
        return "[Q-learning on a chain](methods/q-learning-on-a-chain.md)"
    return f"[{config.learner.title}](methods/{config.learner.kind}.md)"


def preset_table() -> str:
    rows = []
    for heading, listed in presets_by_heading().items():
        by_method: dict[str, list[str]] = {}
        for each in listed:
            by_method.setdefault("" if each.exercise else f"{method_link(each.config)}: ", []).append(f"`{each.name}`")
        rows.append([heading, "; ".join(link + ", ".join(names) for link, names in by_method.items())])
    return markdown(["topic", "methods and their presets"], rows)


def table(name: str) -> str:
    group, _, kind = name.partition(" ")
    if group == "presets":
        return preset_table()
    if group == "variants":
        rows = [
            [f"`{variant}`", ", ".join(f"`{key} = {value_text(value)}`" for key, value in keys.items()) or "none"]
            for variant, keys in (VARIANTS | ContinuousCarSettings.variants).items()
        ]
        return markdown(["`env.variant`", "differences from the defaults"], rows)
    settings = {
        "learner": learner_kinds(),
        "ranged-learner": learner_kinds(Has.PLANE | Has.ACTION_RANGE),
        "chain-learner": learner_kinds(Has.CHAIN),
        "features": feature_kinds(),
        "run": {TABLE_NAMES[table]: budget for table, budget in BUDGETS.items()},
        "env": problem_variants(),
    }
    return parameter_table(settings[group][kind])


def with_tables(page: Path) -> str:
    pattern = r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)"
    return re.sub(
        pattern, lambda found: found[1] + table(found[2]) + found[3], page.read_text("utf-8"), flags=re.DOTALL
    )


def tables() -> None:
    for page in DOCS.rglob("*.md"):
        page.write_text(with_tables(page), "utf-8")


def curves() -> None:
    """The mean curve of each method's first preset, and of those that share a kind with another."""
    for kind in learner_kinds():
        curve(kind, next(each.name for each in presets().values() if each.config.learner.kind == kind))
    curve("continuous-actor-critic", "continuous-actor-critic")
    curve("q-learning-on-a-chain", "baird-q-learning")


def curve(name: str, preset: str) -> None:
    result = mcgui.train(preset, runs=RUNS.get(name, USUAL_RUNS))
    plot = next(plot for plot in result.plots() if plot.key == MEAN_CURVE)
    write_plot(PICTURES / f"curve-{name}.png", replace(plot, title=f"Preset {preset}"), dpi=100)


def screenshots() -> None:
    from docs.screenshots import take_all

    with tempfile.TemporaryDirectory() as home:
        os.environ["MCGUI_HOME"] = home
        take_all(PICTURES)


if __name__ == "__main__":
    PICTURES.mkdir(parents=True, exist_ok=True)
    for job in (tables, curves, screenshots):
        if job.__name__ in sys.argv or len(sys.argv) == 1:
            job()
