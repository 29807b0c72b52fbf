"""Other programs' tables of action values, and mcgui's own CSV files."""

import io
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

import mcgui
from mcgui.core.errors import InputError
from mcgui.runs.starting import new_run
from mcgui.storage.weights import weights_for, write_weights_csv
from mcgui.training.presets import preset, presets

TUTORIAL = preset("tutorial-table").config
GRID = np.random.default_rng(0).integers(-9000, 0, (6, 6, 3)) / 64
FLAT = GRID.reshape(-1, 3)


def read(path, fastest="velocity", changes=None, config=TUTORIAL):
    config, weights = weights_for(path, config.changed(changes or {}), changes, fastest)
    return config.features.bins, weights["weights"].tolist()


def saved(tmp_path, array):
    np.save(tmp_path / "q.npy", array)
    return tmp_path / "q.npy"


def written(tmp_path, content, name="q.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def text(separator=",", *, header=None, first=None, rows=FLAT, end="\n"):
    lines = [[*([] if first is None else [first + i]), *row] for i, row in enumerate(rows.tolist())]
    return "".join(separator.join(map(str, line)) + end for line in [*([header] if header else []), *lines])


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "longdouble", "i1", ">i4", "u8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_of_any_numbers_sets_the_bins(tmp_path, dtype, order):
    grid = np.arange(105).reshape(7, 5, 3)
    array, expected = np.array(grid, dtype, order=order), ((7, 5), grid.reshape(-1, 3).tolist())
    np.savez_compressed(tmp_path / "q.npz", anything=array)
    assert read(saved(tmp_path, array), None) == read(tmp_path / "q.npz", None) == expected


def test_a_flat_table_is_read_in_either_order(tmp_path):
    grid, bins = GRID[:, :4], {"features.bins": [6, 4]}
    expected = (6, 4), grid.reshape(-1, 3).tolist()
    assert read(saved(tmp_path, grid.reshape(-1, 3)), "velocity", bins) == expected
    assert read(saved(tmp_path, grid.transpose(1, 0, 2).reshape(-1, 3)), " Position", bins) == expected
    assert read(saved(tmp_path, FLAT[None])) == (6, FLAT.tolist())


def savetxt(**options):
    np.savetxt(file := io.StringIO(), FLAT, **options)
    return file.getvalue()


SHEETS = {
    "numpy": savetxt(),
    "numpy with a header": savetxt(delimiter=",", header="q0, q1, q2"),
    "pandas": text(header=["", 0, 1, 2], first=0),
    "pandas without an index": text(header=[0, 1, 2]),
    "named index": text(header=["state", 0, 1, 2], first=0),
    "index alone": text(first=1),
    "excel": "\ufeff" + text(";", header=["Zelle", "links", "nichts", "rechts"], first=1, end="\r\n").replace(".", ","),
    "title and empty cells": "My table;;;\n;;;\n" + text(";", end=";\n") + ";;;\n",
    "tabs": text("\t").replace("-", "−"),
    "quoted commas": '"' + text('","', end='"\n"').replace(".", ",")[:-1],
    "sorted rows": "".join(sorted(text(first=0).splitlines(keepends=True))),
    "our names in another order": text(header=["Forward", "Coast", "Reverse"], rows=FLAT[:, ::-1]),
    "left, right, none": text(header=["left", "right", "none"], rows=FLAT[:, [0, 2, 1]]),
    "initials": text(header=["state", "R", "L", "N"], first=0, rows=FLAT[:, [2, 0, 1]]),
    "phrases": text(";", header=["No push", "Q(push_right)", "PushLeft"], rows=FLAT[:, [1, 2, 0]]),
    "gymnasium's": text(
        header=["Don't accelerate", "Accelerate to the left", "Accelerate to the right"], rows=FLAT[:, [1, 0, 2]]
    ),
    "one unknown word": text(header=["return right", "glide", "return left"], rows=FLAT[:, ::-1]),
    "numbered actions": text(header=["action-2", "action-0", "action-1"], rows=FLAT[:, [2, 0, 1]]),
    "throttles": text(header=["a=0", "a=-1", "a=+1"], rows=FLAT[:, [1, 0, 2]]),
    "pandas, reordered": text(header=["", 2, 0, 1], first=0, rows=FLAT[:, [2, 0, 1]]),
    "a row of units": "state,left,right,none\n"
    + text(header=["", "pts", "pts", "pts"], first=0, rows=FLAT[:, [0, 2, 1]]),
    "pandas, two lines": "action,left,right,none\nstate,,,\n" + text(first=0, rows=FLAT[:, [0, 2, 1]]),
    "letters": text(header="ABC"),
    "numpy's commented header": "# left,right,none\n" + text(" ", rows=FLAT[:, [0, 2, 1]]),
    "a remark": "# after 500 episodes\n" + text(" "),
}


@pytest.mark.parametrize("content", SHEETS.values(), ids=SHEETS)
def test_a_csv_file_as_programs_write_it(tmp_path, content):
    assert read(written(tmp_path, content)) == (6, FLAT.tolist())


@pytest.mark.parametrize("header", [None, [0, 1, 2]])
def test_whole_numbers_that_begin_like_a_header_are_told_apart_by_their_count(tmp_path, header):
    rows = np.arange(27).reshape(9, 3)
    assert read(written(tmp_path, text(header=header, rows=rows))) == (3, rows.tolist())


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros(12), "the shape 12"),
        (np.float64(1), "one number"),
        (np.zeros((0, 3)), "the shape 0 × 3"),
        (np.zeros((20, 20)), "with 3 actions"),
        (np.zeros((3, 20, 20)), "action seems to come first"),
        (np.zeros((2, 2, 2, 3)), "2 × 2 × 2 × 3"),
        (np.zeros((4001, 2, 3)), "4001 × 2 bins.*at most 4000"),
        (np.zeros((10, 3)), "not a square"),
        (np.where(GRID[1, 2, 0] == GRID, np.nan, GRID), r"nan at \[1, 2, 0\]"),
        (GRID > 0, "type bool"),
        (GRID * 1j, "type complex"),
        (np.array({(0, 0): [1, 2, 3]}), "Python objects"),
    ],
)
def test_a_valid_npy_file_is_never_called_damaged(tmp_path, array, words):
    with pytest.raises(InputError, match=words) as refusal:
        read(saved(tmp_path, array))
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no rows of numbers"),
        ("a,b,c\n", "no rows of numbers"),
        ("1,2,3\n4,5\n", "line 2: it has 2 cells"),
        ("1,x,3\n4,5,6\n", "line 1: 'x' is not"),
        ("1,2,3\n4,,6\n", "line 2: an empty cell"),
        ("1,2,3\n4,inf,6\n", "line 2: 'inf'"),
        ("0,1.5,2,3\n0,4,5,6\n", "must number the rows"),
        ("0,5,6,\n1,5,6,\n2,5,6,\n3,5,6,\n", "too few for 3 actions"),
        ("position,velocity,cost\n0.1,0,3\n", "columns for the state"),
        ('"1,234",2,3\n', "1,234 is ambiguous"),
        ("1,5;2.5;3\n", "one decimal mark"),
        ("1," * 6000, "a line of over"),
        ("1,2,3\n".encode("utf-16"), "UTF-8"),
        (pickle.dumps(GRID), "is a pickle"),
        ("best,mean,worst\n1,2,3\n", "do not say which action"),
        ("left,left,right\n1,2,3\n", "do not say which action"),
        ('#{"t_start": 0}\nr,l,t\n-200.0,200,0.1\n', "is a log of episodes"),
        ("Episode;Total Reward;Solved\n1;-200;no\n", "is a log of episodes"),
        ("# episode,return\n1,-200\n", "is a log of episodes"),
        ("Wall time,Step,Value\n1.5,2,3\n", "is a log of training"),
        ("feature,reverse,coast,forward\n0,1,2,3\n", "do not fit"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_csv_file_names_its_fault(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(written(tmp_path, content))


def test_what_is_ambiguous_or_does_not_fit_is_refused(tmp_path):
    with pytest.raises(InputError, match="--fastest position or --fastest velocity"):
        read(saved(tmp_path, FLAT), None)
    with pytest.raises(InputError, match="Did you mean velocity"):
        read(saved(tmp_path, FLAT), "velocty")
    with pytest.raises(InputError, match=r"36 rows, but features\.bins makes 25"):
        read(saved(tmp_path, FLAT), changes={"features.bins": 5})
    with pytest.raises(InputError, match=r"Leave out features\.bins"):
        read(saved(tmp_path, GRID), changes={"features.bins": 5})
    with pytest.raises(InputError, match="DQN cannot start from"):
        read(saved(tmp_path, GRID), config=preset("dqn").config)
    np.savez(tmp_path / "two.npz", q=GRID, rewards=FLAT)
    with pytest.raises(InputError, match=r"2 arrays \(q, rewards\)"):
        read(tmp_path / "two.npz")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path / "missing.npy")


@pytest.mark.parametrize(("shape", "words"), [((4000, 4000, 3), "cut short"), ((10**6, 10**6, 3), "The limit is")])
def test_a_header_that_asks_for_too_much_allocates_nothing(tmp_path, shape, words):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(tmp_path / "q.npz", "w") as packed:
        packed.writestr("q.npy", file.getvalue())
    tracemalloc.start()
    for path in (written(tmp_path, file.getvalue(), "q.npy"), tmp_path / "q.npz"):
        with pytest.raises(InputError, match=words):
            read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


def test_a_table_brings_its_features_and_a_step_size_that_was_set_stays(tmp_path):
    changes = {"learner.step_size": 0.123}
    config, _ = weights_for(saved(tmp_path, GRID), preset("sarsa").config.changed(changes), changes)
    assert (config.features.kind, config.features.bins, config.learner.step_size) == ("table", 6, 0.123)


@pytest.mark.parametrize("name", presets())
def test_our_own_csv_comes_back_exactly(tmp_path, name):
    config, random = preset(name).config, np.random.default_rng(1)
    weights = {key: random.normal(size=array.shape) for key, array in new_run(config).weights().items()}
    write_weights_csv(tmp_path / "w.csv", config, weights)
    same, found = weights_for(tmp_path / "w.csv", config)
    assert same == config and found.keys() == weights.keys()
    assert all(np.array_equal(found[key], weights[key]) for key in weights)


def test_load_policy_takes_the_best_action_of_gymnasiums_cell(tmp_path):
    policy = mcgui.load_policy(saved(tmp_path, GRID[:, :4]))
    for x, v in np.random.default_rng(2).uniform([-1.2, -0.07], [0.6, 0.07], (200, 2)):
        assert policy([x, v]) == GRID[int((x + 1.2) / 1.8 * 6), int((v + 0.07) / 0.14 * 4)].argmax()
