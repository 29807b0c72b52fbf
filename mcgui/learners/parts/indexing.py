"""How linear weights and kinds of trace are numbered. Weight 3 i + a belongs to feature i and action a."""

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES, ACTIONS

REPLACING, ACCUMULATING, CLEARING = 0, 1, 2
TRACE_CODES = {"replacing": REPLACING, "accumulating": ACCUMULATING, "clearing": CLEARING}


def weights_of(features: Array) -> Array:
    """The weights of these features: a row each, and a column per action."""
    return features.astype(np.int64)[..., None] * ACTIONS + np.arange(ACTIONS)


def linear_weight_name(index: int) -> str:
    return f"{index // ACTIONS} {ACTION_NAMES[index % ACTIONS]}"
