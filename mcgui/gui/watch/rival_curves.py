"""The rival's curves on the watched run's plots, and the names that tell the two apart."""

from dataclasses import replace
from functools import lru_cache

from mcgui.analysis.digest import Digest
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.gui.watch.session import Session
from mcgui.plots.model import Band, Layer, Line, Plot, Points
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.sweeps.plan import label_of
from mcgui.training.config import Config

RUN_COLOUR, RIVAL_COLOUR = "car", "series0"
_MOST_NAMED = 2


@lru_cache(maxsize=1)  # Every frame asks.
def names_of(*configs: Config) -> list[str]:
    """Short legend names for a run and its rival, made of the settings in which their learners differ."""
    if len({each.method[0] for each in configs}) > 1:
        return [each.learner.title for each in configs]
    if len({each.method for each in configs}) > 1:
        return [each.features.title if each.features else each.title() for each in configs]
    own, other = (each.flat() for each in configs)
    keys = [key for key in own if not key.startswith(("env.", "run.")) and own[key] != other.get(key, own[key])]
    if not keys:
        return ["this run", "rival"]
    more = ", …" if len(keys) > _MOST_NAMED else ""
    return [label_of({key: each.flat()[key] for key in keys[:_MOST_NAMED]}, each) + more for each in configs]


def _recoloured(layers: list[Layer], name: str, colour: str) -> list[Line | Band | Points]:
    """One run's plot layers in that run's colour, with its name on the main line."""
    return [
        replace(layer, colour=colour, name=name if is_main else f"{name}, {layer.name}", in_legend=is_main)
        for layer in layers
        if isinstance(layer, Line | Band | Points)
        for is_main in [layer.role == "result"]
    ]


def _is_own(layer: Layer) -> bool:
    """Whether a layer shows the run's own results, as opposed to a reference such as the optimum."""
    return isinstance(layer, Line | Band | Points) and layer.role in ("result", "episodes") and len(layer.x) > 0


def _overlaid(plots: list[Plot], names: list[str]) -> Plot:
    """One plot with the curves of both a run and its rival, each in its own colour."""
    both = [
        layer
        for plot, name, colour in zip(plots, names, (RUN_COLOUR, RIVAL_COLOUR), strict=False)
        for layer in _recoloured([*filter(_is_own, plot.layers)], name, colour)
    ]
    if not both:
        return plots[0]
    both.sort(key=lambda layer: layer.role == "result")  # Both main lines lie on top.
    earlier = [layer for layer in plots[0].layers if layer.earlier]
    shared = [layer for layer in plots[0].layers if not (_is_own(layer) or layer.earlier)]
    note = plots[0].note
    if note != plots[-1].note:
        note = " ".join(f"{name}: {plot.note}" for plot, name in zip(plots, names, strict=False) if plot.note)
    method = f"{plots[0].method}: {names[0]} against {names[1]}"
    return replace(plots[0], layers=[*earlier, *both, *shared], note=note, method=method)


class RivalCurves:
    """Adds a session's rival to the plots that were made of its run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._digest: tuple[Array | None, int, Digest] = None, 0, Digest()  # Of this log, up to this many rows.

    def added_to(self, plots: dict[str, Plot]) -> dict[str, Plot]:
        """The plots, with the rival's curves on those that go by episode."""
        if not (rival := self._session.rival):
            return plots
        # After a fork its log may reach further than the run's, and would give the race away.
        rows = rival.timeline.all_rows[: self._session.timeline.head_rows]
        log, count, digest = self._digest
        digest = digest if log is rival.run.log and count <= len(rows) else Digest()
        self._digest = rival.run.log, len(rows), digest
        snapshot, plots = Snapshot(rival.run, rows, digest), dict(plots)
        for view in (VIEWS[key] for key in plots):
            if view.group == "curve" and Has.EPISODES in view.requires:
                other = [view(snapshot)] if view.applies(rival.run.config) else []
                names = names_of(self._session.run.current, rival.run.current)
                plots[view.key] = _overlaid([plots[view.key], *other], names)
        return plots
