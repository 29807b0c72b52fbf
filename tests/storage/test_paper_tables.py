import shutil
import subprocess

import pytest
from PySide6.QtGui import QTextDocument

from mcgui.storage.tables import as_latex, as_markdown, latex_text, write_table

AWKWARD = [r"50% & $5_a #1 {b} ~^ \input{c}", "[x] *y* `z` <b>|</b> &amp;", "α = 10⁻³, λ ≥ −1 -- w₈"]
TABLE = {"Name": AWKWARD, "95% interval": ["1 to 2", "–", "≤ 3"]}


def test_latex_is_escaped():
    assert latex_text("50% & a_b\n\\x") == r"50\% \& a\_b \textbackslash{}x"
    assert latex_text("λ ≥ −1") == r"$\lambda$ $\geq$ $-$1"
    assert r"\begin{tabular}{lr}" in as_latex(TABLE)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_pdflatex_fits_the_table_to_the_page(tmp_path):
    write_table(tmp_path / "table.TEX", TABLE | {"Wide": ["word " * 30] * 3}, " ".join(AWKWARD))
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table.TEX}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout[-600:]


def test_markdown_reads_back_as_the_same_text(qapp):
    document = QTextDocument()
    document.setMarkdown(as_markdown(TABLE, "A *caption*."))
    (table,) = document.rootFrame().childFrames()
    cells = [table.cellAt(row, 0).firstCursorPosition().block().text() for row in range(table.rows())]
    assert cells == ["Name", *AWKWARD] and table.columns() == 2
    assert "A *caption*." in document.toPlainText()
