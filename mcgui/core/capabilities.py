"""Flags for what a problem or learner can do. Views, measures, diagnoses and exports test these, never its `kind`."""

from enum import Flag, auto


class Has(Flag):
    """The capabilities that a problem, a learner or features can have, as flags."""

    NOTHING = 0

    # From the problem.
    PLANE = auto()  # States are points of a plane, so there are features and maps.
    CHAIN = auto()  # States are few, and their transitions, policies and true values are known.
    MODEL = auto()  # Value iteration can find the optimum.
    HILL = auto()  # There is a car to draw.
    ACTION_RANGE = auto()  # An action may be any number in a range.
    JUDGED_BY_RETURN = auto()  # Actions have a price, so an episode's length says little.

    # From the learner: the table that its run keeps. It has exactly one of these.
    EPISODES = auto()
    ITERATIONS = auto()
    ERRORS = auto()

    # From the learner: what it can show.
    POLICY = auto()  # A best action in each state, which can be driven.
    ACTION_VALUES = auto()
    STATE_VALUES = auto()
    PROBABILITIES = auto()  # Of each action, under a policy that is learned.
    ENTROPY = auto()  # Its table holds that policy's mean entropy in each episode.
    MEAN_ACTION = auto()  # Its policy draws a number from around a mean that is learned.
    WEIGHTS = auto()
    TRACES = auto()
    LINEAR = auto()  # It has a weight for each feature and action.
    EXPECTED_UPDATE = auto()  # Its mean update is a matrix, which has eigenvalues.
    OWN_CODE = auto()  # A user wrote it, so its rule is unknown, and it may print or fail.
    SCRIPT = auto()  # It is a user's script, which makes its own car, ends when it will, and may have test episodes.
    NETWORK = auto()  # Its values come from layers of units, whose wiring it can give.

    # From the features.
    TILINGS = auto()  # They are grids of equal tiles, each shifted against the others.


TABLE_NAMES = {Has.EPISODES: "episodes", Has.ITERATIONS: "iterations", Has.ERRORS: "errors"}
ANY_TABLE = Has.EPISODES | Has.ITERATIONS | Has.ERRORS
