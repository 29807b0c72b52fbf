import csv

import mcgui
from mcgui.sweeps.saved import read_comparison
from mcgui.training.chain_metrics import error_row_type
from mcgui.training.chains import ChainRun
from tests.small_runs import small


def test_cells_may_differ_in_their_type_of_row(tmp_path, monkeypatch):
    widths = {"td": 3, "tdc": 8, "emphatic-td": 3}
    monkeypatch.setattr(ChainRun, "row_type_of", staticmethod(lambda each: error_row_type(widths[each.learner.kind])))
    made = mcgui.sweep([small(kind) for kind in widths], runs=2, out=tmp_path, plots=False)
    opened = read_comparison(tmp_path / "comparison.mcgui")
    for place, run in made.results.items():
        assert opened.results[place].rows.dtype == run.rows.dtype
        assert opened.results[place].rows.tobytes() == run.rows.tobytes()
    with (tmp_path / "errors.csv").open(encoding="utf-8-sig") as file:
        firsts = [row for row in csv.DictReader(file) if (row["run"], row["step"]) == ("0", "0")]
    assert [(row["w3"], row["w7"]) for row in firsts] == [("1.0", ""), ("1.0", "10.0"), ("1.0", "")]
