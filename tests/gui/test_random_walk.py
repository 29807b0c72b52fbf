import random

import pytest

from mcgui.training.presets import presets
from tests.gui.driver import wait

KEYS = [
    "Space",
    "Right",
    "Right",
    "Left",
    "E",
    "Ctrl+R",
    "Ctrl+Z",
    "F",
    "[",
    "]",
    "Home",
    "End",
    "I",
    "G",
    "T",
    "D",
    "Esc",
]
TEXTS = ["0", "1", "0.5", "0,9", "3", "40", "-1", "nan", "", "1e9"]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_no_sequence_of_actions_breaks_the_window(launch, answer, tmp_path, seed):
    app, dice = launch(), random.Random(seed)

    def choose_any(chooser):
        if chooser.count():
            chooser.setCurrentIndex(dice.randrange(chooser.count()))
            chooser.activated.emit(chooser.currentIndex())

    def edit():
        fields = [key for section in app.watch.form.sections.values() if section.isVisible() for key in section.fields]
        field = app.watch.form.field(dice.choice(fields))
        field.edited.emit(field.parameter.key, dice.choice(field.parameter.choices or TEXTS))

    def export():
        title, action = dice.choice(
            [pair for pair in app.export_menu().items() if " as " in pair[0] and "GIF" not in pair[0]]
        )
        answer(tmp_path / f"file.{title.split()[-1][:-1].lower()}")
        action.trigger()

    def save_or_open():
        answer(tmp_path / "walk.mcgui")
        path = tmp_path / "walk.mcgui"
        app.window.open(path) if path.exists() and dice.random() < 0.5 else app.window.save()

    def pick():
        panel = dice.choice(app.grid.panels)
        (left, right), (low, high) = panel.plot_2d.getViewBox().viewRange()
        app.click_plot(panel, dice.uniform(left, right), dice.uniform(low, high))

    def key():
        [command] = [
            each for each in [*app.watch.actions(), *app.window.actions()] if each.shortcut().toString() == pressed
        ]
        command.trigger()

    moves = [
        *[key] * 8,
        edit,
        edit,
        export,
        save_or_open,
        pick,
        lambda: app.watch.timeline.slider.setValue(dice.randint(0, app.watch.timeline.slider.maximum())),
        lambda: choose_any(dice.choice(app.grid.panels).chooser),
        lambda: choose_any(app.watch.form.sections[dice.choice(["learner", "features"])].chooser),
        lambda: app.watch.controller.choose_preset(dice.choice(list(presets()))),
        app.grid.map.in_3d.click,
    ]
    for _ in range(150):
        pressed = dice.choice(KEYS)
        dice.choice(moves)()
        wait(dice.choice([0, 0, 0.02]))  # Most actions come before the last has been obeyed.
    app.close()
    assert not [problem for problem in app.problems if "Something went wrong" in problem]
