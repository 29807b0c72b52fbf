"""From a preset's name or a file to something that can be watched."""

from pathlib import Path

from mcgui import folders
from mcgui.core.capabilities import Has
from mcgui.gui.watch.documents import RunDocument
from mcgui.storage.archives import archive_kind, is_archive
from mcgui.storage.configs import is_file_name
from mcgui.storage.starts import config_and_start
from mcgui.storage.weights import read_weights, weights_for
from mcgui.training.config import Config
from mcgui.training.presets import nearest_preset, preset
from mcgui.training.run import Weights
from mcgui.training.timeline import Timeline


def single_run(config: Config) -> Config:
    """The configuration for one seed only."""
    return config.changed({"run.runs": 1})


def loaded_document(config: Config, weights: Weights, path: Path) -> RunDocument:
    """A new run that begins from weights which were read from `path`."""
    config = config.changed({"run.steps": 0} if Has.EPISODES in config.offers else {}).at_step(10**18)
    return RunDocument(Timeline(config, weights), nearest_preset(config), weights_path=path.absolute())


def open_document(source: str | Path) -> RunDocument:
    """Open a preset, a configuration, weights or a saved run. No kernel runs, so it is quick enough at launch."""
    if not is_file_name(source):
        return RunDocument(Timeline(preset(source).config), preset(source))
    path = Path(source)
    if not is_archive(path):
        config, start = config_and_start(path)
        timeline = Timeline(*weights_for(start, single_run(config))) if start else Timeline(single_run(config))
        return RunDocument(timeline, nearest_preset(config), weights_path=start and start.absolute())
    if archive_kind(path) == "weights":
        return loaded_document(*read_weights(path), path)
    own = None if path.is_relative_to(folders.state_folder()) else path.absolute()  # The app's own copies get replaced.
    return RunDocument.read(path, own)
