"""Where a chain's states and arrows go. The layout follows from the transitions alone."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcgui.analysis.digest import spaced_indices
from mcgui.core.records import Array
from mcgui.envs.chain import ChainModel
from mcgui.learners.parts.derivation import number
from mcgui.plots.palette import action_colours
from mcgui.plots.shapes import Patch, Shape, Stroke, Words, along, arrow, bezier, rough_width, square

_MOST_CIRCLES, _MOST_IN_LINE = 12, 6
_MOST_ARROWS = 18  # Past this, and two for each state, only those that leave one state are drawn in full.
_MOST_FROM_ONE = 10  # Past this, those that leave one state lose their actions and their numbers.
_LARGEST_RADIUS, _SMALLEST_RADIUS = 31.0, 14.0
_LABEL_SIZE = 11.0


@dataclass(frozen=True)
class Layout:
    """Where a chain's states lie in its diagram, with the shapes that never change."""

    centres: Array  # Of every state. For one that is a bar, its foot.
    radius: float
    shapes: list[Shape]
    route: Callable[[int, int, int], Array]  # For a state, an action and the next state or the end.
    styles: list[tuple[str, bool]]  # Each action's colour, and whether it is dashed. Empty if they look alike.
    bars: int = 0  # So many of the first states are bars, for want of room.
    bar_band: tuple[float, float] = (0.0, 0.0)  # Their top and bottom.
    leaving: Callable[[int], list[Shape]] | None = None  # A state's arrows, if `shapes` has them only faintly.


@functools.lru_cache(maxsize=8)
def layout(model: ChainModel, width: float, height: float) -> Layout:
    """The layout that suits a chain: a fan, a number line or a graph."""
    if _is_fan(model):
        return _fan(len(model.start), width, height)
    if len(model.start) > _MOST_CIRCLES:
        return _number_line(model, width, height)
    return _graph(model, width, height)


def _is_fan(model: ChainModel) -> bool:
    """Whether a chain is like Baird's: one action leads to the last state, and the other to any of the rest."""
    actions, states, _ = model.transitions.shape
    if actions != 2 or states < 3 or model.rewards.any():
        return False
    lower = np.eye(states)[-1]
    return bool(np.allclose(model.transitions, np.array([(1 - lower) / (states - 1), lower])[:, None]))


def _fan(states: int, width: float, height: float) -> Layout:
    """Lay out Baird's counterexample as the book does: a row of states above the last one."""
    lower, rail = states - 1, 6.0
    pitch = min((width - 34) / lower, 110)
    large = min(_LARGEST_RADIUS, (height - 50) / 4.4)
    has_bars = 0.44 * pitch < _SMALLEST_RADIUS
    radius = large if has_bars else min(large, 0.44 * pitch)
    left = (width - pitch * lower) / 2 + 6
    side, top = left - 12, rail + 18
    foot = top + (0.33 * height if has_bars else 2 * radius)
    upper = left + pitch * (np.arange(lower) + 0.5) + 1j * (foot if has_bars else top + radius)
    hub = complex(upper.real.mean(), height - radius - 6)

    def route(state: int, action: int, following: int) -> Array:
        if following == lower == state:
            return bezier(*(hub + radius * np.array([1.0 - 0.1j, 2.5 - 0.3j, 2.2 + 1.3j, 0.86 + 0.6j])))
        if following == lower:
            start = complex(upper[state].real, foot + 1)
            return np.array([start, hub + (start - hub) / abs(start - hub) * (radius + 2)])
        x = upper[following].real
        if state == lower:
            corners = [hub - radius, complex(side, hub.imag), complex(side, rail)]
        else:
            start = upper[state] + (-1j * (foot - top) if has_bars else radius * (-0.6 - 0.8j))
            corners = [start, complex(start.real, rail)]
        return np.array([*corners, complex(x, rail), complex(x, top - 1)])

    shapes: list[Shape] = [Stroke(route(lower, 0, lower - 1)[:-1], "muted", dashed=True)]
    for state in spaced_indices(lower, 13 if has_bars else lower).tolist():
        shapes += arrow(route(lower, 0, state)[-2:], "muted", dashed=True) + arrow(route(state, 1, lower), "muted")
    shapes += arrow(route(lower, 1, lower), "muted")
    styles = [("muted", True), ("muted", False)]
    return Layout(np.append(upper, hub), radius, shapes, route, styles, lower if has_bars else 0, (top + 2, foot))


def _number_line(model: ChainModel, width: float, height: float) -> Layout:
    """The layout of a long chain: values as bars over a line, moves below it, and each end on the nearer side."""
    states, margin, line = len(model.start), 52.0, 0.68 * height
    centres = margin + (width - 2 * margin) * (np.arange(states) + 0.5) / states + 1j * line
    ends = complex(margin - 30, line), complex(width - margin + 30, line)

    def route(state: int, action: int, following: int) -> Array:
        start = centres[state] + 2j
        end = ends[2 * state >= states] + 8j if following == states else centres[following] + 2j
        drop = 1j * min(22 + 0.5 * abs(end - start), 1.25 * (height - line - 8))
        spread = 14 if following == state else 0
        return bezier(start, start + drop - spread, end + drop + spread, end)

    shapes: list[Shape] = [Stroke(np.array([margin, width - margin]) + 1j * line, "muted")]
    for state in {0, int(model.start.argmax()) if model.start.max() == 1 else 0, states - 1}:
        name = f"{state + 1:,}, the start" if model.start[state] == 1 else f"{state + 1:,}"
        shapes.append(Words(name, centres[state] - 9j, "muted", _LABEL_SIZE))
    rewards = model.rewards if model.ending_rewards is None else model.ending_rewards
    for end, half in zip(ends, np.array_split(np.arange(states), 2), strict=True):
        if len(paid := np.unique(rewards[:, half][model.endings[:, half] > 0])):
            shapes.append(Patch(square(end, 13), "muted"))
            shapes.append(Words(_signed(paid[0]) if len(paid) == 1 and paid[0] else "end", end - 17j, bold=True))
    return Layout(centres, 0.0, shapes, route, [], states, (8.0, line - 22))


def _graph(model: ChainModel, width: float, height: float) -> Layout:
    """The layout of a small chain: circles in a line or a ring, with an arrow for each transition."""
    actions, states, _ = model.transitions.shape
    chances = np.concatenate([model.transitions, model.endings[..., None]], axis=2)
    edges = [(state, action, following) for action, state, following in np.argwhere(chances > 0).tolist()]
    merged = max(Counter(state for state, _, _ in edges).values()) > _MOST_FROM_ONE
    if merged:
        edges = sorted({(state, 0, following) for state, _, following in edges})
    in_line = states <= _MOST_IN_LINE and all(abs(s - n) <= 1 or n == states for s, _, n in edges)
    centres, outwards, radius = (_places_in_line if in_line else _places_in_ring)(states, width, height)

    def lane(state: int, action: int, following: int) -> int:
        """An arrow's place among the arrows between the same two states."""
        return 0 if merged else int((chances[:action, state, following] > 0).sum())

    def end_of(state: int) -> complex:
        if not in_line:
            return centres[state] + outwards[state] * np.exp(0.75j) * (radius + 27)
        return centres[state] + 1j * min(radius + 46, height / 2 - 8)

    def route(state: int, action: int, following: int) -> Array:
        start, rank = centres[state], lane(state, action, following)
        if following == state:
            out = outwards[state] * (1 if in_line else np.exp(-0.45j))
            reach = radius + (48 if in_line else 30) + (24 if in_line else 11) * rank
            turns = np.exp(1j * np.array([-0.4, -0.5, 0.5, 0.4]) * (1 + 0.25 * rank))
            return bezier(*(start + out * turns * np.array([radius, reach, reach, radius + 1.5])))
        if following == states:
            siblings = 1 if merged else (chances[:, state, states] > 0).sum()
            return _arc(start, radius, end_of(state), 8.0, 0.55 * (rank - (siblings - 1) / 2))
        bend, others = 0.42 + 0.5 * rank if in_line else 0.2 + 0.26 * rank, np.delete(centres, [state, following])
        # One that would run through another state bends the other way.
        arcs = [_arc(start, radius, centres[following], radius + 1.5, each) for each in (bend, 0.1 - bend, -0.3 - bend)]
        return max(arcs, key=lambda arc: np.abs(arc[:, None] - others).min(initial=radius + 5))

    colours = ["muted"] if actions == 1 or merged else list(action_colours([*map(str, range(actions))]).values())
    styles = [(colour, action == 0 and len(colours) == 2) for action, colour in enumerate(colours)]
    ends = [end_of(state) for state in sorted({state for state, _, following in edges if following == states})]
    shapes: list[Shape] = [Patch(square(end, 12), "muted") for end in ends]
    taken = [(centre, radius * (0.9 + 0.9j)) for centre in centres] + [(end, 7 + 7j) for end in ends]
    taking = np.einsum("sa,asn->sn", model.behaviour, chances)  # The chance of each move, whatever the action.

    def in_full(chosen: list[tuple[int, int, int]]) -> list[Shape]:
        arrows, wanted = [], []
        for state, action, following in chosen:
            path, (colour, dashed) = route(state, action, following), styles[action]
            thickness = 0.6 + 1.8 * taking[state, following] / taking[state].max() if merged else 1.5
            arrows += arrow(path, colour, thickness, dashed)
            if not merged:
                wanted.append((_arrow_label(model, chances[action, state, following], action, state), path))
        return [*arrows, *_placed_labels(wanted, list(taken), complex(width, height))]

    @functools.cache
    def leaving(state: int) -> list[Shape]:
        return in_full([edge for edge in edges if edge[0] == state])

    key = styles if len(styles) > 1 else []
    if len(edges) <= max(_MOST_ARROWS, 2 * states):
        return Layout(centres, radius, shapes + in_full(edges), route, key)
    firsts = {(state, following): action for state, action, following in reversed(edges)}
    opacity = min(2.2 / len(firsts) ** 0.5, 0.4)
    shapes += [Stroke(route(s, action, n), "muted", 0.8, opacity=opacity) for (s, n), action in firsts.items()]
    return Layout(centres, radius, shapes, route, key, leaving=leaving)


def _arc(start: complex, leaves_at: float, end: complex, stops_at: float, bend: float) -> Array:
    """A curve between two circles of these radii, which sets off at the angle `bend` to the straight line."""
    length, turn = abs(end - start), np.exp(1j * np.clip(bend, -1.5, 1.5))
    leaving, arriving = (end - start) / length / turn, (start - end) / length * turn
    first, last = start + leaves_at * leaving, end + stops_at * arriving
    pull = max(length - leaves_at - stops_at, 0) / 3
    return bezier(first, first + pull * leaving, last + pull * arriving, last)


def _placed_labels(wanted: list[tuple[str, Array]], taken: list[tuple[complex, complex]], size: complex) -> list[Words]:
    """The labels of the arrows in a Markov chain's diagram, each on a long arrow or beside a short one.

    `taken` has the centres and half sizes of the boxes to keep clear of.
    """
    labels = []
    for text, path in (each for each in wanted if each[0]):
        half, middle = complex(rough_width(text, _LABEL_SIZE) / 2, 6), along(path, 0.5)
        on = [along(path, share) for share in (0.5, 0.38, 0.62, 0.27, 0.73)]
        beside = [middle + shift for shift in (-9j, half.real + 6, -half.real - 6, 10j, -18j, 20j)]
        if not (is_long := abs(path[-1] - path[0]) > 2 * half.real + 24):
            beside += [path[-1] + shift for shift in (-22j, 22j, half.real + 16, -half.real - 16)]
        for place in on + beside if is_long else beside:
            inside = half.real <= place.real <= size.real - half.real and 0 <= place.imag <= size.imag
            apart = (
                abs((place - other).real) > (half + room).real or abs((place - other).imag) > (half + room).imag
                for other, room in taken
            )
            if inside and all(apart) and (place in on or not _is_under(path, place, half)):
                taken.append((place, half))
                labels.append(Words(text, place, "ink", _LABEL_SIZE, backed=True))
                break
    return labels


def _is_under(path: Array, place: complex, half: complex) -> bool:
    """Whether a label with this centre and half size would cover part of a path."""
    return bool(((np.abs((path - place).real) < half.real) & (np.abs((path - place).imag) < half.imag)).any())


def _places_in_line(states: int, width: float, height: float) -> tuple[Array, Array, float]:
    """Lay out a chain's states in a row: their centres, the directions of their self-loops, and their radius."""
    pitch = min((width - 16) / states, 220)
    centres = width / 2 + pitch * (np.arange(states) - (states - 1) / 2) + 0.5j * height
    return centres, np.full(states, -1j), min(38, 0.25 * pitch, 0.19 * height)


def _places_in_ring(states: int, width: float, height: float) -> tuple[Array, Array, float]:
    """Lay out a chain's states on an ellipse: their centres, their outward directions, and their radius."""
    radius = min(26.0 if states <= 6 else 18.0, 0.115 * height)
    down = max(height / 2 - radius - 26, radius)
    across, turn = min(width / 2 - radius - 38, max(3, states / 2) * down), np.linspace(np.pi, 3 * np.pi, 200)
    ellipse = across * np.cos(turn) + 1j * down * np.sin(turn)
    places = np.array([along(ellipse, state / states) for state in range(states)])
    nearest = np.abs(places - np.roll(places, 1)).min()
    normals = places.real / across**2 + 1j * places.imag / down**2
    return places + complex(width, height) / 2, normals / np.abs(normals), min(radius, 0.42 * nearest)


def _signed(reward: float) -> str:
    """A reward as text, with a plus if it is positive."""
    return f"+{number(reward, 3)}" if reward > 0 else number(reward, 3)


def _arrow_label(model: ChainModel, chance: float, action: int, state: int) -> str:
    """A transition's probability, unless it is certain, and its reward, unless that is zero."""
    parts = [] if chance > 1 - 1e-9 else [number(chance, 2 if chance < 0.99 else 6)]
    if reward := model.rewards[action, state]:
        parts.append(f"R {_signed(reward)}")
    return ", ".join(parts)
