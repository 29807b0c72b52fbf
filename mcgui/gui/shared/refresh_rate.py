"""How often plots are redrawn while training goes on."""

OLDEST = 0.36  # The most seconds that a plot may lag behind training. Painting takes up the rest of half a second.


def rest_after_drawing(cost: float, shortest: float, work_per_drawing: float, *, ages_meanwhile: bool = False) -> float:
    """How many seconds to wait before redrawing plots that took `cost` seconds to draw.

    Training gets `work_per_drawing` times as long, but only so long as the next drawing arrives before this one is old.
    A drawing `ages_meanwhile` if training goes on while it is made.
    """
    in_time = OLDEST - (2 * cost if ages_meanwhile else cost)
    return max(min(work_per_drawing * cost, in_time), shortest)
