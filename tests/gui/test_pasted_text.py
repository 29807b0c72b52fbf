"""Pasted text becomes the cells that were meant, or is refused as ambiguous."""

import pytest

from mcgui.core.errors import InputError
from mcgui.gui.forms.chain_draft import pasted_rows


@pytest.mark.parametrize(
    "text",
    [
        "1,0\n0,1", "\ufeff1,0\r\n0,1\r\n", "1, 0\n0, 1", "1;0\n0;1", "1\t0\n0\t1", " 1  0\n 0  1", '"1","0"\n"0","1"',
        "[[1,0],[0,1]]", "array([[1, 0],\n       [0, 1]])", "[[1 0]\n [0 1]]", "[1 0; 0 1]",
    ],
)  # fmt: skip
def test_a_matrix_as_people_write_it(text):
    assert pasted_rows(text) == [["1", "0"], ["0", "1"]]


@pytest.mark.parametrize(
    ("text", "known", "rows"),
    [
        ("", {}, []),
        ("0,5", {}, [["0,5"]]),
        ("1 / 2", {}, [["1/2"]]),
        ("1,0,2", {}, [["1", "0", "2"]]),
        ("0.5,0.5\n1,0", {}, [["0.5", "0.5"], ["1", "0"]]),
        ("1/2,1/2\n1,0", {}, [["1/2", "1/2"], ["1", "0"]]),
        ("0,5;0,5\n1;0", {}, [["0,5", "0,5"], ["1", "0"]]),
        ("0,5 0,5\n1,0 0,0", {}, [["0,5", "0,5"], ["1,0", "0,0"]]),
        ("0,5\n\n1", {}, [["0,5"], [""], ["1"]]),
        ("0,05\n1,2", {}, [["0,05"], ["1,2"]]),
        ("0,5\n1,0", {"chances": True}, [["0,5"], ["1,0"]]),
        ("1,0\n0,0", {"one_column": True}, [["1,0"], ["0,0"]]),
    ],
)
def test_decimal_commas_are_told_from_those_between_cells(text, known, rows):
    assert pasted_rows(text, **known) == rows


@pytest.mark.parametrize("text", ["1,2\n2,1", "1,0\n0,5", "0,1\n0,1"])
def test_what_could_be_either_is_refused(text):
    with pytest.raises(InputError, match="one number or two"):
        pasted_rows(text)
