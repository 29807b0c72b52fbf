"""Every learner and feature pair with exploration, noise and odd sizes: about the usual, and ten times that."""

import mcgui
from mcgui.learners.parts.base import learner_kinds
from mcgui.learners.parts.linear import LinearSettings

SIZES = {
    "tiles": ({"tilings": 7, "tiles": 9}, {"tilings": 70, "tiles": 9}),
    "table": ({"bins": 23}, {"bins": 231}),
    "gaussian": ({"count": 49}, {"count": 484, "width": 0.05}),
    "fourier": ({"order": 6}, {"order": 21}),
}
COLUMNS = ("M steps/s, usual / ten times", *SIZES)
COMMON = {"env.variant": "lagged-noisy", "learner.epsilon": 0.1, "run.episodes": 100_000, "run.steps": 300_000}


def rate(changes):
    return f"{max(mcgui.train('sarsa', COMMON | changes, jobs=1).steps_per_second for _ in range(3)) / 1e6:.3g}"


def measure():
    for kind, learner in learner_kinds().items():
        if issubclass(learner, LinearSettings):
            keys = {"learner.kind": kind}
            cells = (
                " / ".join(rate(keys | {"features": {"kind": features, **size}}) for size in sizes)
                for features, sizes in SIZES.items()
            )
            yield f"`{kind}`", *cells
