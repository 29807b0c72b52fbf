"""Saved runs from before the steps of forks were stored. Adding those needed no new version."""

import json
from typing import Any

import numpy as np


def with_forks(arrays: dict[str, Any]) -> dict[str, Any]:
    """A saved run's arrays, with an empty list of forks in its `history` if that has none."""
    return arrays | {"history": np.array(json.dumps({"forks": []} | json.loads(arrays["history"].item())))}
