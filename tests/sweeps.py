"""A sweep that takes a few milliseconds."""

import mcgui

SHORT = {"run.episodes": 10}
STEP_SIZES = {"learner.step_size": [0.2, 0.5]}


def short_sweep(**options):
    return mcgui.sweep("sarsa", SHORT, **{"vary": STEP_SIZES, "runs": 4} | options)


def fingerprint(comparison):
    """All that a comparison holds but its times."""
    return {
        place: (run.seed, run.outcome, run.steps, run.rows.tobytes(), run.metrics, run.message)
        for place, run in comparison.results.items()
    }
