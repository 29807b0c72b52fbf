"""Writing tables as CSV, LaTeX and Markdown. Text in a cell stays text: never a formula, a command or markup."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mcgui.core.records import Array
from mcgui.storage.files import write_bytes, writing

Columns = Mapping[str, Array]
_EPISODE_COLUMNS = ("steps", "return", "final_position", "reached_goal", "entropy", "test")
_ROWS_AT_ONCE = 20_000
_FORMULA = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?$)[=+\-@\t\r]")
Table = Mapping[str, Sequence[str]]  # Columns by heading. The first names the rows.
TABLE_TYPES = {"tex": "LaTeX table", "md": "Markdown table"}

# pdfLaTeX cannot set mathematical letters from plain text.
_MATHS = {
    "−": "-", "≥": r"\geq", "≤": r"\leq", "≈": r"\approx", "×": r"\times", "±": r"\pm", "·": r"\cdot", "∞": r"\infty",
    "→": r"\rightarrow", "′": "'", "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "<": "<", ">": ">", "|": "|",
} | {letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδζηθικμνξπρστυφχψω"} | {
    letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΦΨΩ"
} | {
    letter: f"{{}}{sign}{{{unicodedata.normalize('NFKC', letter).replace('−', '-')}}}"
    for sign, letters in (("^", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ"), ("_", "₀₁₂₃₄₅₆₇₈₉"))
    for letter in letters
}  # fmt: skip
_LATEX = str.maketrans(
    {letter: f"${command}$" for letter, command in _MATHS.items()}
    | {letter: "\\" + letter for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}  # After a row's end, they would be read as its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def write_csv(path: Path, table: Columns | Iterable[Columns]) -> None:
    """Write a table as CSV. It may come in parts with the same columns, taken one at a time to spare memory."""
    with writing(path) as file:
        has_bom = False
        for text in _csv_pieces([table] if isinstance(table, Mapping) else table):
            if not (has_bom or text.isascii()):  # Excel reads UTF-8 only after a BOM.
                file.flush()
                so_far, has_bom = Path(file.name).read_bytes(), True
                file.seek(0)
                file.writelines([codecs.BOM_UTF8, so_far])
            file.write(text.encode())


def _csv_pieces(parts: Iterable[Columns]) -> Iterator[str]:
    """A table's CSV text, some thousands of rows at a time."""
    for index, columns in enumerate(parts):
        if index == 0:
            yield _csv_lines([map(_without_formula, columns)])
        for first in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
            cells = (_csv_cells(np.asarray(column[first : first + _ROWS_AT_ONCE])) for column in columns.values())
            yield _csv_lines(zip(*cells, strict=True))


def _csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _csv_cells(column: Array) -> list[object]:
    """A column's values as CSV cells: NaN is empty, and a flag is 0 or 1."""
    if column.dtype.kind in "UO":
        return [_without_formula(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
    if column.dtype.kind == "f" and np.isnan(column).any():
        return np.where(np.isnan(column), "", column.astype(object)).tolist()
    return (column.astype(int) if column.dtype.kind == "b" else column).tolist()


def _without_formula(text: str) -> str:
    """Text with an apostrophe in front if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def run_columns(run: int, rows: Array) -> dict[str, Array]:
    """The CSV columns of one run's log, by heading."""
    columns = {"run": np.full(len(rows), run)}
    names = rows.dtype.names or ()
    if "return" in names:
        episodes = {name: rows[name] for name in _EPISODE_COLUMNS if name in names}
        return columns | {"episode": np.arange(1, len(rows) + 1)} | episodes
    for name in names:
        values = rows[name]
        columns |= {name: values} if values.ndim == 1 else {f"{name}{i}": each for i, each in enumerate(values.T, 1)}
    return columns


def joined(parts: Iterable[Columns]) -> dict[str, Array]:
    """One table from several with the same columns, one below the other."""
    listed = list(parts)
    return {name: np.concatenate([part[name] for part in listed]) for name in listed[0]}


def latex_text(text: str) -> str:
    """Text escaped so that LaTeX prints it as it is."""
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(_LATEX))


def _markdown_text(text: str) -> str:
    """Text escaped so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def _rows_with_header(table: Table) -> list[Sequence[str]]:
    return [list(table), *zip(*table.values(), strict=True)]


def _padded(rows: list[list[str]]) -> list[list[str]]:
    """Rows whose cells are padded with spaces, so that the columns line up in the source too."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    return [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows]


def as_latex(table: Table, caption: str = "") -> str:
    head, *body = (
        "    " + " & ".join(row) + r" \\"
        for row in _padded([list(map(latex_text, r)) for r in _rows_with_header(table)])
    )
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", r"\begin{table}", r"  \centering"]
    if caption:
        lines += [rf"  \caption{{{latex_text(caption)}}}", r"  \medskip"]
    lines += [r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% Shrinks it only if it is too wide."]
    lines += [rf"  \begin{{tabular}}{{l{'r' * (len(table) - 1)}}}", r"    \toprule", head, r"    \midrule", *body]
    return "\n".join([*lines, r"    \bottomrule", r"  \end{tabular}}", r"\end{table}", ""])


def as_markdown(table: Table, caption: str = "") -> str:
    head, *body = _padded([list(map(_markdown_text, row)) for row in _rows_with_header(table)])
    rule = ["-" * len(head[0]), *(":".rjust(len(heading), "-") for heading in head[1:])]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    if caption:
        lines += ["", f"Table: {_markdown_text(caption)}"]
    return "\n".join([*lines, ""])


def table_text(table: Table, form: str, caption: str = "") -> str:
    """A table of text as LaTeX or Markdown, for the `form` "tex" or "md"."""
    return {"tex": as_latex, "md": as_markdown}[form](table, caption)


def write_table(path: Path, table: Table, caption: str = "") -> None:
    """Write a table of text as LaTeX or Markdown, by the ending of the file's name."""
    write_bytes(path, table_text(table, path.suffix.lower()[1:], caption).encode())
