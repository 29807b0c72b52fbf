from mcgui.runs.timeline import Timeline
from mcgui.training.budgets import FOREVER
from tests.small_runs import result

STREAMS = ("clock", "world", "choices", "stream")


def watched(config, steps=FOREVER):
    timeline = Timeline(config)
    timeline.prepare()
    timeline.advance(steps)
    return timeline


def state_of(run):
    """The run's results, clock and random streams, which together decide all that follows."""
    streams = {name: array.tobytes() for name, array in run.state().items() if name.endswith(STREAMS)}
    return result(run) | streams
