import pytest

from mcgui.sweeps import blocks


@pytest.fixture
def made(monkeypatch):
    """The seeds of the runs that are made from now on."""
    seeds, run_to_end = [], blocks.run_to_end
    monkeypatch.setattr(
        blocks, "run_to_end", lambda *given, **options: seeds.append(given[1]) or run_to_end(*given, **options)
    )
    return seeds
