"""Reading a CSV file of numbers, as numpy, pandas and spreadsheets write it, and understanding its headings."""

import array
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.storage.files import file_errors

LONGEST_LINE = 10_000
LAYER = "layer"  # The only heading whose column holds names.
_PIECE = 2**18
_LEADING_LINES = 30  # Titles and the header are within these.
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
Row = tuple[int, list[str]]  # A line's number, and its cells.
# Other words for the car's actions, in English, German, French, Spanish, Portuguese and Italian.
_SYNONYMS = {
    "reverse": "left|l|back|backwards?|rev|bwd|links|gauche|izquierda|esquerda|sinistra|←",
    "coast": "none|n|no|not|don|dont|noo?p|nothing|neutral|idle|stay|still|stop|wait|zero|null|nichts|rien|nada|niente",
    "forward": "right|r|forwards|fwd|rechts|droite|derecha|direita|destra|→",
}
_EPISODE_WORDS = "episodes?|ep|rewards?|returns?|scores?|length"
_TRAINING_WORDS = "steps?|timesteps?|iterations?|epochs?|loss|epsilon"


class Sheet(NamedTuple):
    """The headings and numbers of a CSV file."""

    header: tuple[str, ...]  # In lower case; empty if there is none.
    numbers: Array
    layers: tuple[str, ...] = ()  # The column LAYER holds indices into these.
    is_header_a_comment: bool = False  # As numpy.savetxt writes it. Such a line may be a mere remark.


def read_sheet(path: Path, most_numbers: int) -> Sheet:
    """Read a CSV file of numbers, whatever its delimiter, decimal mark and title lines."""
    try:
        with file_errors(path, "read"), path.open(encoding="utf-8-sig", newline="") as file:
            return _SheetReader(path, file).sheet(most_numbers)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not an NPY file, an NPZ file or UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from None


def _parse_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


class _SheetReader:
    """Reads one CSV file of numbers, and works out its delimiter, header and decimal mark."""

    def __init__(self, path: Path, file: IO[str]) -> None:
        self.path, lines = path, self._lines(path, file)
        leading = list(itertools.islice(lines, _LEADING_LINES))
        last = next((line for line in reversed(leading) if re.search(r"\d", line) and line[0] != "#"), "").strip()
        self.delimiter = next((each for each in ";\t," if each in last), " ")
        cells = csv.reader(itertools.chain(leading, lines), delimiter=self.delimiter, skipinitialspace=True)
        self.rows = self._data_rows((cells.line_num, row) for row in cells)
        self.comment = next((line for line in reversed(leading) if line[0] == "#"), "").strip("# \r\n").lower()
        self.marks: dict[str, tuple[int, str]] = {}  # Where a decimal mark of each sort was first seen.

    @staticmethod
    def _lines(path: Path, file: IO[str]) -> Iterator[str]:
        """The lines, read in large pieces. Many small reads would starve the window's thread of the GIL."""
        while piece := file.read(_PIECE) + file.readline(LONGEST_LINE + 1):
            lines = io.StringIO(piece, newline="").readlines()
            if max(map(len, lines)) > LONGEST_LINE:
                raise InputError(f"{path} has a line of over {LONGEST_LINE:,} characters. A table has a row per cell.")
            yield from lines

    @staticmethod
    def _data_rows(rows: Iterator[Row]) -> Iterator[Row]:
        """The rows that are neither blank nor comments, without their trailing empty cells."""
        for line, row in rows:
            while row and not row[-1].strip():
                row.pop()
            if row and not row[0].startswith("#"):
                yield line, row

    def sheet(self, most_numbers: int) -> Sheet:
        header, first = self._header_and_first_row()
        numbers, layers, width = array.array("d"), dict[str, int](), len(first[1])
        commented = re.split("[,;\t]" if re.search("[,;\t]", self.comment) else " +", self.comment)
        if is_comment := not header and len(commented) == width:
            header = tuple(cell.strip() for cell in commented)
        if len(header) == width and not (is_comment and self.comment.split() == commented):  # That may be a sentence.
            refuse_log(self.path, header)
        is_layered = header[:1] == (LAYER,)
        for line, row in itertools.chain([first], self.rows):
            if len(row) != width:
                raise InputError(f"{self.path}, line {line}: it has {len(row)} cells, but line {first[0]} has {width}.")
            if is_layered:
                numbers.append(layers.setdefault(row.pop(0).strip(), len(layers)))
            numbers.extend(self._read_row(row, line))
            if len(numbers) > most_numbers:
                raise InputError(f"{self.path} has more than {most_numbers:,} numbers, which is the limit.")
        self._check_decimal_marks()
        return Sheet(header, np.frombuffer(numbers).reshape(-1, width), tuple(layers), is_comment)

    def _header_and_first_row(self) -> tuple[tuple[str, ...], Row]:
        """The header, which comes after any title, and the first row of numbers."""
        header: tuple[str, ...] = ()
        for line, row in itertools.islice(self.rows, _LEADING_LINES):
            cells = tuple(cell.strip().lower() for cell in row)
            counts = [str(each) for each in range(len(cells) - 1)]
            # As in ",0,1,2", where the numbers are actions or throttles.
            is_indexed_header = sorted(cells[1:]) in (counts, ["-1", "0", "1"]) and _parse_number(cells[0]) is None
            if not is_indexed_header and any(_parse_number(cell) is not None for cell in cells):
                if list(cells) != [*counts, str(len(counts))] or header:
                    return header, (line, row)
                return self._after_counting_row(cells, (line, row))
            if len(cells) == len(header) or (len(cells) < len(header) and self.delimiter != " "):
                # A further line of headings, such as units or the name of pandas' index.
                cells = tuple(" ".join(pair).strip() for pair in itertools.zip_longest(header, cells, fillvalue=""))
            header = cells
        raise InputError(f"{self.path} has no rows of numbers. A table has a row per cell, and a column per action.")

    def _after_counting_row(self, cells: tuple[str, ...], first: Row) -> tuple[tuple[str, ...], Row]:
        """The header and first data row of a CSV file whose first row is 0,1,2,…, which could be either.

        Among whole numbers, that row is data if the rows make a square.
        """
        following = list(itertools.islice(self.rows, 1))
        if following and all(re.fullmatch(r"\s*[+-]?\d+\s*", cell) for cell in following[0][1]):
            with self.path.open(encoding="utf-8-sig") as file:
                count = sum(1 for line in self._lines(self.path, file) if re.match(r'["\s]*[-+−\d]', line))
            if math.isqrt(count) ** 2 == count:
                self.rows = itertools.chain(following, self.rows)
                return (), first
        return (cells, following[0]) if following else ((), first)

    def _read_row(self, row: list[str], line: int) -> list[float]:
        if "point" in self.marks:  # The decimal mark is known, so take the quick way.
            try:
                if math.isfinite(sum(numbers := list(map(float, row)))):
                    return numbers
            except ValueError:
                pass
        return [self._read_cell(cell, line) for cell in row]

    def _read_cell(self, cell: str, line: int) -> float:
        if "," in cell:
            self.marks.setdefault("grouping" if _THOUSANDS.fullmatch(cell.strip()) else "comma", (line, cell))
        elif "." in cell:
            self.marks.setdefault("point", (line, cell))
        number = _parse_number(cell)
        if number is None or not math.isfinite(number):
            what = repr(cell[:30]) if cell.strip() else "an empty cell"
            raise InputError(f"{self.path}, line {line}: {what} is not a finite number.")
        return number

    def _check_decimal_marks(self) -> None:
        """Refuse mixed or ambiguous decimal marks. 1,234 has a decimal comma only if the rest of the file does."""
        marks = self.marks
        if "grouping" in marks and "comma" not in marks and ("point" in marks or self.delimiter != ";"):
            line, cell = marks["grouping"]
            raise InputError(
                f"{self.path}, line {line}: {cell} is ambiguous. Write numbers without grouping thousands."
            )
        if "comma" in marks and "point" in marks:
            (line, cell), (other, dotted) = marks["comma"], marks["point"]
            raise InputError(
                f"{self.path} has {cell[:30]} in line {line} and {dotted[:30]} in line {other}. Use one decimal mark."
            )


def _mentions(heading: str, words: str) -> bool:
    """Whether a heading has one of the `words`, which are separated by |, as a whole word."""
    return bool(re.search(rf"(?<![^\W\d_])({words})(?![^\W\d_])", heading))


def _actions_in(heading: str, action_names: Sequence[str]) -> list[str]:
    """The actions that a CSV column's heading names, by their own names or by synonyms such as "left"."""
    # The heading is in lower case, so PushLeft and QLeft have become one word.
    words = {
        name: f"(q|push|go|move|do)?({_SYNONYMS.get(name, re.escape(name))}|{re.escape(name)})" for name in action_names
    }
    return [name for name in action_names if _mentions(heading, words[name])]


def action_columns(headings: Sequence[str], action_names: Sequence[str]) -> list[int] | None:
    """The column of each action, by the headings' words or else by their numbers. None if they do not tell."""
    columns = range(len(headings))
    named = [_actions_in(heading, action_names) for heading in headings]
    if named.count([]) == 1:  # One unknown word is the action that is left.
        named[named.index([])] = [name for name in action_names if [name] not in named]
    if sorted(named) == sorted([name] for name in action_names):
        return [named.index([name]) for name in action_names]
    numbers = [re.findall(r"(?:(?<![^\W_])-)?\d{1,9}", heading) for heading in headings]
    if all(numbers) and len({int(found[-1]) for found in numbers}) == len(headings):
        return sorted(columns, key=lambda column: int(numbers[column][-1]))
    return list(columns) if len(set(headings)) == 1 or "".join(headings) in "abcdefgh" else None


def refuse_log(path: Path, header: Sequence[str]) -> None:
    """Raise an error if a CSV file's headings are those of a training log. Stable-Baselines3's has r, l and t."""
    others = " ".join(heading for heading in header if not _actions_in(heading, list(_SYNONYMS)))
    of_episodes = {"r", "l", "t"} <= set(header) or _mentions(others, _EPISODE_WORDS)
    if of_episodes or _mentions(others, _TRAINING_WORDS):
        raise InputError(
            f"{path} is a log of {'episodes' if of_episodes else 'training'}, with the columns "
            f"{', '.join(header)[:100]}. It holds no weights or action values: give the file that does."
        )
