import pytest

from mcgui.sweeps import blocks


@pytest.fixture
def made(monkeypatch):
    """The seeds of the runs that are made from now on."""
    seeds, carry_out = [], blocks.carry_out
    monkeypatch.setattr(
        blocks, "carry_out", lambda *given, **options: seeds.append(given[1]) or carry_out(*given, **options)
    )
    return seeds
