"""Plots and whole results as files."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.plots.comparisons import VIEW_TITLES
from mcgui.plots.model import Plot
from mcgui.plots.views import ALL_VIEWS
from mcgui.storage.configs import write_config
from mcgui.storage.files import naming, write_bytes, writing
from mcgui.storage.tables import run_columns, write_csv, write_csv_parts
from mcgui.storage.weights import write_weights
from mcgui.training.config import Config
from mcgui.training.run import Weights
from mcgui.training.runs import RUN_TYPES

PICTURE_FORMS = ("png", "svg", "pdf")
PLOT_FORMS = (*PICTURE_FORMS, "csv")
MEAN_CURVE = "mean-curve"
START_FILE = "initial-weights.npz"
CONFIG, COMPARISON, REPORT = "config.toml", "comparison.mcgui", "report.html"
_PLOT_KEYS = (*ALL_VIEWS, *(f"{key}-3d" for key in ALL_VIEWS), *VIEW_TITLES, MEAN_CURVE)
PICTURE_NAMES = (REPORT, *(f"{key}.{form}" for key in _PLOT_KEYS for form in PLOT_FORMS))
# Every file that any result might have, so that a folder never ends up with parts of two.
RESULT_NAMES = (
    CONFIG, COMPARISON, "weights.npz", START_FILE, "summary.csv", "runs.csv",
    *(f"{run.table_name}.csv" for run in RUN_TYPES.values()), *PICTURE_NAMES,
)  # fmt: skip


def write_plot(path: Path, plot: Plot, **options: Any) -> None:
    """In the form that the name's ending asks for."""
    form = path.suffix.lower().lstrip(".")
    if form not in PLOT_FORMS:
        raise InputError(f"Cannot export a plot as {path.name}. The name must end in {', '.join(PLOT_FORMS)}.")
    if form == "csv":
        write_csv(path, plot.numbers())
    else:
        from mcgui.plots.figure import render

        write_bytes(path, render(plot, form, **options))


def write_plots(folder: Path, plots: Iterable[Plot], forms: Sequence[str]) -> None:
    for plot in plots:
        for form in forms:
            write_plot(folder / f"{plot.key}.{form}", plot)


@contextmanager
def replacing_results(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Once the block has written new results, remove the files of an older result that it did not replace."""
    names = names if (folder / CONFIG).exists() else ()
    old = {path: path.stat().st_ino for name in names if (path := folder / name).exists()}
    yield
    with naming(folder, "tidy"):
        for path, identity in old.items():
            if path.stat().st_ino == identity:
                path.unlink()


def write_result(
    folder: Path, config: Config, tables: Sequence[Array], weights: Weights, start: Weights | None = None
) -> None:
    """The configuration, each run's table, and the weights, whose first axis is the run."""
    write_config(folder / CONFIG, config)
    table_path = folder / f"{RUN_TYPES[config.family].table_name}.csv"
    write_csv_parts(table_path, (run_columns(run, rows) for run, rows in enumerate(tables)))
    write_weights(folder / "weights.npz", config, weights)
    if start:
        write_weights(folder / START_FILE, config, single(start))


def single(weights: Weights) -> Weights:
    """One run's weights with the axis for runs."""
    return {name: array[None] for name, array in weights.items()}


def write_gif(path: Path, pictures: Sequence[Any], milliseconds: int) -> None:
    """From Pillow images. They share one palette, or colours would flicker. The last is held for a moment."""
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
