"""Tables of text as LaTeX and Markdown. Whatever a cell holds comes out as those very letters."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcgui.storage.files import write_bytes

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


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(_LATEX))


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def _rows(table: Table) -> list[Sequence[str]]:
    return [list(table), *zip(*table.values(), strict=True)]


def _padded(rows: list[list[str]]) -> list[list[str]]:
    """So that the source reads as a table too."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    return [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows]


def as_latex(table: Table, caption: str = "") -> str:
    head, *body = (
        "    " + " & ".join(row) + r" \\" for row in _padded([list(map(latex_text, r)) for r in _rows(table)])
    )
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", r"\begin{table}", r"  \centering"]
    if caption:
        lines += [rf"  \caption{{{latex_text(caption)}}}", r"  \medskip"]
    lines += [r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% Shrinks it only if it is too wide."]
    lines += [rf"  \begin{{tabular}}{{l{'r' * (len(table) - 1)}}}", r"    \toprule", head, r"    \midrule", *body]
    return "\n".join([*lines, r"    \bottomrule", r"  \end{tabular}}", r"\end{table}", ""])


def as_markdown(table: Table, caption: str = "") -> str:
    head, *body = _padded([list(map(_markdown_text, row)) for row in _rows(table)])
    rule = ["-" * len(head[0]), *(":".rjust(len(heading), "-") for heading in head[1:])]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    if caption:
        lines += ["", f"Table: {_markdown_text(caption)}"]
    return "\n".join([*lines, ""])


def table_text(table: Table, form: str, caption: str = "") -> str:
    return {"tex": as_latex, "md": as_markdown}[form](table, caption)


def write_table(path: Path, table: Table, caption: str = "") -> None:
    """In the form that the name's ending asks for."""
    write_bytes(path, table_text(table, path.suffix.lower()[1:], caption).encode())
