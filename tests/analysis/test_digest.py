import numpy as np

from mcgui.analysis.digest import Digest


def test_blocks_of_a_growing_table_equal_those_made_at_once():
    random = np.random.default_rng(0)
    rows = np.array(random.integers(1, 1000, 5000), dtype=[("steps", np.int32)])
    digest = Digest(max_points=50)
    for count in [0, 1, *np.sort(random.integers(1, 5000, 60)), 5000]:
        blocks = digest.blocks(rows[:count], "steps")
        parts = [rows["steps"][first : min(first + blocks.size, count)] for first in range(0, count, blocks.size)]
        assert len(parts) <= 50
        for found, summary in ((blocks.low, np.min), (blocks.high, np.max), (blocks.mean, np.mean)):
            assert found.tolist() == [summary(part) for part in parts]
