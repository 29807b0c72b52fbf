"""Writing plots, animations and a training's results as files."""

import io
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.plots.model import Plot
from mcgui.storage.configs import config_text
from mcgui.storage.files import write_bytes, writing
from mcgui.storage.tables import run_columns, write_csv
from mcgui.storage.weights import write_weights
from mcgui.training.config import Config
from mcgui.training.run import Weights

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

PICTURE_FORMS = ("png", "svg", "pdf")
PLOT_FORMS = (*PICTURE_FORMS, "csv")
MEAN_CURVE = "mean-curve"
WEIGHTS_FILE, START_FILE = "weights.npz", "initial-weights.npz"
START_KEY = "weights"  # In a configuration file, it names the weights that the runs begin from.
CONFIG, COMPARISON, REPORT = "config.toml", "comparison.mcgui", "report.html"
LIST = ".mcgui-files.json"  # The files that mcgui wrote in a results folder, with their checksums.


def write_plot(path: Path, plot: Plot, **options: Any) -> None:
    """Write a plot as PNG, SVG, PDF or CSV, by the ending of the file's name."""
    form = path.suffix.lower().lstrip(".")
    if form not in PLOT_FORMS:
        raise InputError(f"Cannot export a plot as {path.name}. The name must end in {', '.join(PLOT_FORMS)}.")
    if form == "csv":
        write_csv(path, plot.numbers())
    else:
        from mcgui.plots.figure import render

        write_bytes(path, render(plot, form, **options))


def write_plots(folder: Path, plots: Iterable[Plot], forms: Sequence[str]) -> list[Plot]:
    """Write plots in each format, under names that no file in the folder has. Returns them keyed by those names."""
    written = []
    for plot in plots:
        keys = itertools.chain([plot.key, f"{plot.key}-plot"], (f"{plot.key}-plot-{n}" for n in itertools.count(2)))
        key = next(key for key in keys if not any((folder / f"{key}.{form}").exists() for form in PLOT_FORMS))
        for form in forms:
            write_plot(folder / f"{key}.{form}", plot)
        written.append(replace(plot, key=key))
    return written


def table_file(config: Config) -> str:
    """The name of the CSV file for a run's log, such as episodes.csv."""
    return f"{config.table_name}.csv"


def result_names(config: Config, start: Weights | None) -> list[str]:
    """The names of the files that `write_result` writes."""
    weights = [] if Has.SCRIPT in config.offers else [WEIGHTS_FILE]  # A script's are among the files that it writes.
    return [CONFIG, table_file(config), *weights, *([START_FILE] if start else [])]


def write_result(
    folder: Path, config: Config, tables: Sequence[Array], weights: Weights, start: Weights | None = None
) -> None:
    """Write a training's configuration, its runs' logs and their weights, whose first axis is the run."""
    start_line = f'{START_KEY} = "{START_FILE}"\n' if start else ""
    write_bytes(folder / CONFIG, (start_line + config_text(config)).encode())
    write_csv(folder / table_file(config), (run_columns(run, rows) for run, rows in enumerate(tables)))
    if WEIGHTS_FILE in result_names(config, start):
        write_weights(folder / WEIGHTS_FILE, config, weights)
    if start:
        write_weights(folder / START_FILE, config, with_run_axis(start))


def with_run_axis(weights: Weights) -> Weights:
    """One run's weights with a first axis of length 1, as files of weights have an axis for the run."""
    return {name: array[None] for name, array in weights.items()}


def write_gif(path: Path, pictures: Sequence["Picture"], milliseconds: int) -> None:
    """Write pictures as a GIF that pauses on the last. They share one palette, or colours would flicker."""
    from PIL import Image

    samples = [picture.convert("RGB") for picture in (*pictures[:: max(len(pictures) // 8, 1)], pictures[-1])]
    strip = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for index, sample in enumerate(samples):
        strip.paste(sample, (0, index * sample.height))
    # Half of it follows the large areas, and half keeps rare colours such as the car's.
    halves = (
        strip.quantize(127, method).getpalette() or []
        for method in (Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE)
    )
    palette = Image.new("P", (1, 1))
    palette.putpalette([level for half in halves for level in half[: 3 * 127]])
    frames = [picture.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures]
    with writing(path) as file:
        durations = [milliseconds] * (len(frames) - 1) + [1500]
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def write_plot_gif(path: Path, plots: Sequence[Plot], **options: Any) -> None:
    from PIL import Image

    from mcgui.plots.figure import render

    write_gif(path, [Image.open(io.BytesIO(render(plot, "png", dpi=100, **options))) for plot in plots], 200)
