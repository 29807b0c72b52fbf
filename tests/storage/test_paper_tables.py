import re
import shutil
import subprocess

import pytest
from PySide6.QtGui import QTextDocument

from mcgui.storage.tables import Bold, PaperTable, as_latex, as_markdown, latex_text, write_table

AWKWARD = [r"50% & $5_a #1 {b} ~^ \input{c}", "[x] *y* `z` <b>|</b> &amp;", "α = 10⁻³, λ ≥ −1 -- w₈"]
TABLE = PaperTable({"Name": AWKWARD, "95% interval": ["1 to 2", "–", Bold("≤ 3")]}, "A *caption*.")


def grid(rows, across):
    names = {"A": [f"a{row // 4}" for row in range(rows)], "B": [f"b{row % 4}" for row in range(rows)]}
    values = {f"c{column}": [f"{row}.{column:02}" for row in range(rows)] for column in range(across)}
    return PaperTable(names | values, "Scores.", "tab:scores", 2, "Step size α")


def test_latex_is_escaped():
    assert latex_text("50% & a_b\n\\x") == r"50\% \& a\_b \textbackslash{}x"
    assert latex_text("λ ≥ −1") == r"$\lambda$ $\geq$ $-$1"
    assert r"\begin{tabular}{lr}" in as_latex(TABLE)


@pytest.mark.parametrize(("rows", "across", "floats"), [(24, 3, 1), (28, 3, 2), (8, 30, 2), (100, 30, 15)])
def test_a_large_table_is_cut_into_floats_that_have_each_number_once(rows, across, floats):
    text = as_latex(grid(rows, across))
    assert text.count(r"\toprule") == text.count(r"\ref{tab:scores}") + 1 == floats
    assert text.count(r"\caption") == text.count(r"\label{tab:scores}") == 1
    assert len(set(numbers := re.findall(r"\d+\.\d\d", text))) == len(numbers) == rows * across
    assert len(re.findall(r"\\midrule\s+a\d+ +& b0", text)) == floats  # No group of rows is split.


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("layout", ["12pt", "twocolumn"])
def test_pdflatex_fits_tables_to_the_page(tmp_path, layout):
    write_table(tmp_path / "table.TEX", PaperTable(TABLE.columns | {"Wide": ["word " * 30] * 3}, " ".join(AWKWARD)))
    write_table(tmp_path / "long.tex", grid(1500, 1))
    body = r"\usepackage{booktabs,graphicx}\begin{document}\input{table.TEX}\input{long}\end{document}"
    (tmp_path / "paper.tex").write_text(rf"\documentclass[{layout}]{{article}}{body}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0 and not re.search(b"Overfull|too large", done.stdout), done.stdout[-600:]


def test_markdown_reads_back_as_the_same_text(qapp):
    document = QTextDocument()
    document.setMarkdown(as_markdown(TABLE))
    (table,) = document.rootFrame().childFrames()
    cells = [table.cellAt(row, 0).firstCursorPosition().block().text() for row in range(table.rows())]
    assert cells == ["Name", *AWKWARD] and table.columns() == 2
    assert "A *caption*." in document.toPlainText()
