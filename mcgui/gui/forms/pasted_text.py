"""Splitting pasted text into cells, whether it comes from a spreadsheet, a CSV file or Python."""

import csv
import re

from mcgui.core.errors import InputError


def pasted_rows(text: str, one_column: bool = False, chances: bool = False) -> list[list[str]]:
    """The cells of each row. What the table is known to hold helps to tell decimal commas from those between cells."""
    text = text.removeprefix("\ufeff").strip("\r\n")
    if "[" in text:  # A list of lists, or an array as numpy or MATLAB prints it.
        rows = re.split(r"]\s*,?\s*\[|;|\n", text[text.index("[") :].rpartition("]")[0])
        return [cells for row in rows if (cells := re.findall(r"[^][,\s]+", row))]
    lines = re.sub(" */ *", "/", text).splitlines()
    if delimiter := next((each for each in "\t;" if each in text), ""):
        return list(csv.reader(lines, delimiter=delimiter))
    if one_column or not _commas_part_cells(lines, chances):
        return [line.split() or [""] for line in lines]
    return list(csv.reader(lines, skipinitialspace=True))


def _commas_part_cells(lines: list[str], chances: bool) -> bool:
    words = [word for line in lines for word in line.split()]
    with_comma = [word for word in words if "," in word]
    if not all(re.fullmatch(r"[-+−]?\d+,\d+([eE][-+]?\d+)?", word) for word in with_comma):
        return True
    if any("." in word for word in words):
        return bool(with_comma)
    if not len(with_comma) == len(words) == sum(bool(line.strip()) for line in lines) > 1:
        return False
    # Each line is such as 1,2: one number or two.
    after_comma = {word.partition(",")[2] for word in words}
    if any(re.match(r"0\d", digits) for digits in after_comma) or (chances and after_comma - {"0", "1"}):
        return False
    if "0" in after_comma and after_comma <= {"0", "1"}:
        return True
    raise InputError(
        f"{words[0]} could be one number or two. Write a decimal point for one, or a space after the comma for two."
    )
