"""Pictures of the real window, for the manual."""

import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtWidgets import QApplication

from mcgui.plots.model import Level
from mcgui.storage.exports import write_gif
from mcgui.storage.starters import write_starter
from mcgui.training.presets import preset
from tests.gui.driver import Driver, wait, wait_until

ANIMATION_MILLISECONDS = 100
SCRIPT = Path(__file__).parents[1] / "tests" / "gui" / "programs" / "my_q_learning.py"
WRONG_UPDATE = """\
        target = reward + (0 if terminated else self.discount * self.values(next_state).max())
        error = target - self.values(state)[action]
        self.weights[self.task.active(state), action] += self.step_size * error
        print(f"error {error:.3f}")
"""


def picture(app: Driver) -> Image.Image:
    return ImageQt.fromqpixmap(app.window.grab()).convert("RGB")


def take_all(folder: Path) -> None:
    QApplication(["mcgui"])
    app = Driver()
    wait_until(lambda: app.ask(lambda session: app.watch.worker.frame_builder.hill.optimal_drive((-0.5, 0.0))))
    app.press("T", "G", "G")  # Compiles what the animation will need.
    app.grid.car.play(None)
    app.press("Space")
    wait_until(lambda: app.frame.step > 1300)
    pictures = []
    for rate in [100] * 25 + [4000] * 50 + [16_000] * 45:
        app.watch.controller.set_rate(rate)
        wait(ANIMATION_MILLISECONDS / 1000)
        pictures.append(picture(app))
    write_gif(folder / "app.gif", pictures, ANIMATION_MILLISECONDS)
    assert app.stopped() and app.grid.curve.plot.of_type(Level)

    app.watch.controller.set_rate(None)
    app.watch.controller.seek(9550)
    app.choose(app.grid.map.chooser, "last-update")
    app.press("Right")
    picture(app).save(folder / "inspector.png", optimize=True)

    app.window.go_to("Compare")
    app.window.compare.read_study("step-sizes")
    wait(5)
    picture(app).save(folder / "compare.png", optimize=True)
    app.window.go_to("Watch")

    app.window.choose_theme("dark")
    app.preset("baird-tdc")
    app.press("E", "E", "E")
    while app.press("Right").scene.move.next_state != 6:
        pass
    app.window.notice.hide()
    wait(1)
    picture(app).save(folder / "baird.png", optimize=True)
    app.window.choose_theme("light")
    take_chains(app, folder)
    take_agent(app, folder)
    take_program(app, folder)
    app.close()


def take_chains(app: Driver, folder: Path) -> None:
    app.preset("chain")  # A run on another problem leaves no lines behind.
    app.preset("baird-td")
    app.watch.controller.edit({"learner.expected": True})
    app.press("E", "E")
    app.click(app.watch.triad_bar.switches[1])
    app.press("E", "E", "E", "E")
    app.watch.commands["inspector"].setChecked(False)
    app.window.notice.hide()
    wait(1.5)
    picture(app).save(folder / "triad.png", optimize=True)

    app.preset("chain")
    app.click(app.watch.form.edit_chain)
    app.watch.form.chain_editor.grab().save(str(folder / "chain-editor.png"))
    app.watch.form.chain_editor.reject()
    app.window.activateWindow()  # Without a window manager, nothing gives the keys back.


def take_agent(app: Driver, folder: Path) -> None:
    app.preset("q-learning")
    with tempfile.TemporaryDirectory() as scratch:
        file = write_starter(Path(scratch, "agent.py"), preset("q-learning").config, "q-learning")
        file.write_text(file.read_text("utf-8").partition("        # TODO")[0] + WRONG_UPDATE, "utf-8")
        app.window.open(file)
        app.with_agent()
        app.press("Ctrl+K")
        wait_until(lambda: app.frame.agent.finding)
        app.window.notice.hide()
        wait(1.5)
        picture(app).save(folder / "agent.png", optimize=True)


def take_program(app: Driver, folder: Path) -> None:
    app.preset("sarsa")
    app.watch.commands["inspector"].setChecked(False)
    app.window.open(SCRIPT)
    wait_until(lambda: app.frame.config.learner.title == SCRIPT.name and app.frame.step)
    app.press("F")
    wait_until(lambda: app.frame.episode > 2500)
    app.press("Space")
    while app.ask(lambda session: session.run.time < 50 or not 0.1 < session.run.episode_so_far().path[-1, 0] < 0.3):
        app.ask(lambda session: session.timeline.advance(2))
    app.window.notice.hide()
    wait(1.5)
    picture(app).save(folder / "program.png", optimize=True)
