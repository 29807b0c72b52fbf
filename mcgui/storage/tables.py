"""Writing tables as CSV, LaTeX and Markdown. Text in a cell stays text: never a formula, a command or markup."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from mcgui.core.errors import unknown
from mcgui.core.records import Array
from mcgui.storage.files import write_bytes, writing

Columns = Mapping[str, Array]
_EPISODE_COLUMNS = ("steps", "return", "final_position", "reached_goal", "entropy", "test")
_ROWS_AT_ONCE = 20_000
_FORMULA = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?$)[=+\-@\t\r]")
_ROWS_ON_A_PAGE = 26
_LETTERS_IN_A_COLUMN, _LETTERS_ON_A_PAGE = 65, 110  # Of a table's row, when it is shrunk to about three quarters.
_MOST_FLOATS = 12  # In a row. LaTeX can hold back only so many.
T = TypeVar("T")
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


class Bold(str):
    """The text of a table's cell that is set in bold."""


class PaperTable(NamedTuple):
    """A table of text, with what LaTeX and Markdown need to set it."""

    columns: Mapping[str, Sequence[str]]  # By heading.
    caption: str
    label: str = "tab:settings"
    name_columns: int = 1  # How many of the first columns name the rows.
    across: str = ""  # A heading over all the others.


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


def _padded(rows: list[list[str]], names: int) -> list[list[str]]:
    """Rows whose cells are padded with spaces, so that the columns line up in the source too."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    return [[*map(str.ljust, row[:names], widths), *map(str.rjust, row[names:], widths[names:])] for row in rows]


def _latex_cell(text: str) -> str:
    escaped = latex_text(text)
    return rf"\textbf{{\boldmath {escaped}}}" if isinstance(text, Bold) else escaped


def _even_parts(items: Sequence[T], most: int, unit: int = 1) -> list[Sequence[T]]:
    """Split items into the fewest parts of similar length, none above `most`. Cuts fall at multiples of `unit`."""
    size = unit * ceil(len(items) / unit / ceil(len(items) / (most // unit * unit)))
    return [items[first : first + size] for first in range(0, len(items), size)]


def as_latex(table: PaperTable) -> str:
    """A table as LaTeX. One that is too long or wide for a page is cut into several floats, each with the headings.

    longtable would break it too, but fails in a paper with two columns.
    """
    names, values = list(table.columns)[: table.name_columns], list(table.columns)[table.name_columns :]
    widths = {heading: max(map(len, [heading, *texts])) + 2 for heading, texts in table.columns.items()}
    room = max(_LETTERS_ON_A_PAGE - sum(map(widths.__getitem__, names)), _LETTERS_IN_A_COLUMN)
    column_groups = _even_parts(values, max(room * len(values) // sum(map(widths.__getitem__, values)), 1))
    is_wide = sum(widths[heading] for heading in (*names, *column_groups[0])) > _LETTERS_IN_A_COLUMN
    # Rows that differ only in their last name stay together.
    outer = list(zip(*(table.columns[heading] for heading in names[:-1]), strict=True))
    group = outer.count(outer[0]) if outer else 1
    rows = range(len(table.columns[names[0]]))
    pages = _even_parts(rows, _ROWS_ON_A_PAGE, group if group <= _ROWS_ON_A_PAGE else 1)
    lines, kind = [r"% Needs \usepackage{booktabs,graphicx}."], "table*" if is_wide else "table"
    for number, (headings, page) in enumerate(product(column_groups, pages)):
        if number and not number % _MOST_FLOATS:
            lines.append(r"\clearpage")
        lines += [rf"\begin{{{kind}}}", r"  \centering"]
        if number:
            lines.append(rf"  \tablename~\ref{{{table.label}}}, continued.\par")
        else:
            lines.append(rf"  \caption{{{latex_text(table.caption)}}}\label{{{table.label}}}")
        part = {heading: table.columns[heading][page[0] : page[-1] + 1] for heading in (*names, *headings)}
        lines += [r"  \medskip", *_tabular(table._replace(columns=part)), rf"\end{{{kind}}}"]
    return "\n".join([*lines, ""])


def _tabular(table: PaperTable) -> Iterator[str]:
    """The lines of one LaTeX tabular. A name that repeats down the rows is printed only in the first of them."""
    names, count, rows = table.name_columns, len(table.columns), list(zip(*table.columns.values(), strict=True))
    cells = [list(map(_latex_cell, row)) for row in (table.columns, *rows)]
    for row, above, shown in zip(rows[1:], rows, cells[2:], strict=False):
        shown[: names - 1] = ["" if row[: i + 1] == above[: i + 1] else shown[i] for i in range(names - 1)]
    head, *body = ("    " + " & ".join(row) + r" \\" for row in _padded(cells, names))
    yield r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% Shrinks it only if it is too wide."
    yield from [rf"  \begin{{tabular}}{{{'l' * names}{'r' * (count - names)}}}", r"    \toprule"]
    if table.across:
        yield rf"    {'& ' * names}\multicolumn{{{count - names}}}{{c}}{{{latex_text(table.across)}}} \\"
        yield rf"    \cmidrule(l){{{names + 1}-{count}}}"
    yield from [head, r"    \midrule", body[0]]
    for line, shown in zip(body[1:], cells[2:], strict=True):
        yield from [r"    \addlinespace", line] if any(shown[: names - 1]) else [line]
    yield from [r"    \bottomrule", r"  \end{tabular}}"]


def as_markdown(table: PaperTable) -> str:
    """A table as Markdown, with its caption below."""
    headings, names = list(table.columns), table.name_columns
    headings[names - 1] += f" / {table.across} →" if table.across else ""
    cells = [
        [f"**{_markdown_text(text)}**" if isinstance(text, Bold) else _markdown_text(text) for text in row]
        for row in (headings, *zip(*table.columns.values(), strict=True))
    ]
    head, *body = _padded(cells, names)
    rule = [("" if index < names else ":").rjust(len(heading), "-") for index, heading in enumerate(head)]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    if table.caption:
        lines += ["", f"Table: {_markdown_text(table.caption)}"]
    return "\n".join([*lines, ""])


def table_text(table: PaperTable, form: str) -> str:
    """A table of text as LaTeX or Markdown, for the `form` "tex" or "md"."""
    if form not in TABLE_TYPES:
        raise unknown("table format", form, TABLE_TYPES)
    return as_latex(table) if form == "tex" else as_markdown(table)


def write_table(path: Path, table: PaperTable) -> None:
    """Write a table of text as LaTeX or Markdown, by the ending of the file's name."""
    write_bytes(path, table_text(table, path.suffix.lower()[1:]).encode())
