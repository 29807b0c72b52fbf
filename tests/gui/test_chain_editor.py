import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from mcgui.envs.chain import model_of
from mcgui.gui.forms.chain_draft import ChainDraft
from mcgui.training.presets import preset
from tests.gui.driver import wait


def opened(app):
    app.click(app.watch.form.edit_chain)
    return app.watch.form.chain_editor


def type_in(editor, name, row, column, text):
    table = editor.tables[name]
    table.setCurrentIndex(index := table.cells.index(row, column))
    table.edit(index)
    cell = table.indexWidget(index)
    assert isinstance(cell, QLineEdit)
    QTest.keyClicks(cell, text)
    QTest.keyClick(cell, Qt.Key.Key_Return)
    wait(0.01)


def paste(editor, name, text):
    QGuiApplication.clipboard().setText(text)
    table = editor.tables[name]
    table.setCurrentIndex(table.cells.index(0, 0))
    QTest.keySequence(table, QKeySequence.StandardKey.Paste)


@pytest.mark.parametrize("name", ["baird-td", "w-to-2w", "tsitsiklis-van-roy", "chain", "baird-q-learning"])
def test_a_draft_is_the_chain_that_it_began_from(name):
    config = preset(name).config
    _, copy = ChainDraft(config).read()
    old, new = model_of(config.env), model_of(copy.env)
    for part in ("transitions", "rewards", "behaviour", "target", "features", "shares"):
        np.testing.assert_allclose(getattr(new, part), getattr(old, part), atol=1e-14)
    assert (copy.learner.first_weights(copy.setup()) == config.learner.first_weights(config.setup())).all()


def test_bairds_chain_can_be_changed_and_run(launch):
    app = launch("baird-td")
    editor = opened(app)
    type_in(editor, "rewards", 6, 1, "0,5")
    assert editor.preview.scene.values[6] == pytest.approx(50)
    for part in (editor.tables["rewards"], editor.counts["state"], editor.use):
        part.setFocus()
        QTest.keyClick(part, Qt.Key.Key_Return)
        assert editor.isVisible() and editor.preview.scene.values[6] == pytest.approx(50)
    config = app.click(editor.use).config
    assert not editor.isVisible() and config.variant == "chain" and config.env.rewards[1][6] == 0.5
    assert "+0.239" in app.watch.triad_bar.sentence.text()


@pytest.mark.parametrize(
    ("name", "cell", "text", "words", "marked"),
    [
        ("transitions", (4, 0), "1/4", "(action 2, state 2) add up to 1.25", [(4, 0), (4, 1), (4, 2)]),
        ("rewards", (2, 0), "lots", "Rewards (action 1, state 3) cannot be lots", [(2, 0)]),
        ("behaviour", (1, 0), "1", "Target (state 2) takes action 2", [(1, 0), (1, 1)]),
    ],
)
def test_a_bad_row_is_named_and_marked_and_nothing_is_lost(launch, name, cell, text, words, marked):
    app = launch("chain")
    editor, config = opened(app), app.frame.config
    type_in(editor, name, *cell, text)
    assert words in editor.message.text()
    assert [place for table in editor.tables.values() for place in table.marked()] == marked
    assert app.click(editor.use).config == config and editor.isVisible()
    editor.reject()
    assert opened(app).tables[name].cells.index(*cell).data() == text
    app.click(editor.again)
    assert not any(table.marked() for table in editor.tables.values())


def test_no_way_to_end_marks_the_states_rows(launch):
    app = launch("w-to-2w")
    app.type("learner.discount", "1")
    editor = opened(app)
    assert "no way to end from state 1" in editor.message.text()
    assert {row for row, _ in editor.tables["transitions"].marked()} == {0, 2}


def test_pasting_grows_the_chain_up_to_the_limit(launch):
    app = launch("chain")
    editor = opened(app)
    paste(editor, "transitions", "\ufeff0\t0,5\t\t1/2\r\n0\t0\t1\t0\r\n0\t0\t0\t1\r\n0\t0\t0\t0\r\n")
    assert editor.counts["state"].value() == len(editor.preview.scene.values) == 4
    paste(editor, "features", "1\n" * 51)
    assert "51 states" in editor.message.text() and editor.counts["state"].value() == 4
    assert app.click(editor.use).config.env.transitions[0][0] == (0, 0.5, 0, 0.5)


def test_pasted_commas_part_columns_unless_that_is_unclear(launch):
    editor = opened(launch("chain"))
    paste(editor, "features", "1,2\n2,1")
    assert "Nothing was pasted. 1,2 could be" in editor.message.text()
    paste(editor, "features", "0,1\n1,0")
    assert editor.preview.scene.model.features.tolist()[:2] == [[0, 1], [1, 0]]


def test_a_state_is_removed_from_every_table_and_can_come_back(launch):
    app = launch("chain")
    editor = opened(app)
    table = editor.tables["features"]
    next(each for each in table.menu_at(table.cells.index(1, 0)).actions() if each.text() == "Remove state 2").trigger()
    assert editor.preview.scene.model.features.tolist() == [[1, 0], [0, 1]]
    editor.counts["state"].stepUp()
    assert editor.preview.scene.model.features.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert editor.preview.scene.model.transitions[1].tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_a_chain_too_large_for_tables_gives_a_small_one(launch):
    app = launch("random-walk")
    editor = opened(app)
    assert "too large" in editor.message.text()
    assert len(app.click(editor.use).scene.values) == 3
