"""Comparing a mean over seeds 0..N-1 with a figure from an independent implementation or from the book."""

import functools

import numpy as np

from mcgui.training.presets import preset
from tests.small_runs import finished

# With these, the preset `continuous-actor-critic` has the learner's defaults, for which there are independent figures.
GAUSSIAN_DEFAULTS = {
    "learner.sigma": 0.5,
    "learner.step_size": 0.1,
    "learner.actor_step_size": 0.002,
    "run.episodes": 500,
}


def runs(name, seeds, keys=None):
    config = preset(name).config.changed(keys or {})
    return (finished(config, seed) for seed in range(seeds))


def episode_steps(name, seeds, keys=None):
    """Seed by episode."""
    return _episode_steps(name, seeds, tuple((keys or {}).items()))


@functools.cache
def _episode_steps(name, seeds, items):
    return np.array([run.rows["steps"] for run in runs(name, seeds, dict(items))])


def over(steps, first, last):
    """Each seed's mean over these episodes, counted from 1."""
    return steps[:, first - 1 : last].mean(axis=1)


def assert_mean(values, figure, error=0.0, *, reading=0.0):
    """Within four combined standard errors. `reading` is how exactly the figure is given: a range, or its rounding."""
    mean, own_error = np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
    assert abs(mean - figure) <= 4 * np.hypot(own_error, error) + reading, f"{mean:.5g} ± {own_error:.2g}, not {figure}"


def assert_share(flags, figure, *, reading=0.005):
    share, error = np.mean(flags), np.sqrt(figure * (1 - figure) / len(flags))
    assert 4 * error + reading < min(figure, 1 - figure), "Too few flags to tell this share from none or all."
    assert abs(share - figure) <= 4 * error + reading, f"{share:.3g} ± {error:.2g}, not {figure}"


def assert_digits(values, figures):
    """Equal to the digits shown in a string of figures."""
    for value, figure in zip(values, figures.split(), strict=True):
        assert abs(value - float(figure)) <= 0.5 * 10.0 ** -len(figure.partition(".")[2]), f"{value}, not {figure}"
