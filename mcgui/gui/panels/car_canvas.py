"""The animated hill."""

import time

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.envs.car import COAST, FORWARD, REVERSE
from mcgui.gui.panels.landscape import Landscape, Pose, scenery_of
from mcgui.gui.panels.learned import Learned, paint_learned
from mcgui.gui.panels.scenes import CarScene
from mcgui.gui.panels.shows import Race, Replay, Rival, pose_at, result_of
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, with_menu
from mcgui.training.evaluation import Drive

_DRIVING_KEYS = {Qt.Key.Key_Left: REVERSE, Qt.Key.Key_Right: FORWARD}
_STRENGTH_KEYS = {Qt.Key.Key_Down: -1, Qt.Key.Key_Up: 1}
_RACE_KEYS = (*_DRIVING_KEYS, *_STRENGTH_KEYS, Qt.Key.Key_Escape, Qt.Key.Key_Return)


class CarCanvas(QWidget):
    """It shows the run, unless an interlude (a test drive or a race) is on. Interludes never touch the run."""

    dropped = Signal(float)
    race_wanted = Signal()

    def __init__(self, menu: QMenu) -> None:
        super().__init__()
        self.setAccessibleName("The car on the hill")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(300, 190)
        self.scene: CarScene | None = None
        self.interlude: Replay | Race | None = None
        self._replay: Replay | None = None
        self._dragged_to: float | None = None
        self._held: list[int] = []
        self._scenery: tuple[Landscape, QPixmap] | None = None
        self._ticked = time.perf_counter()
        self.drive_button = button("Drive", style="quiet", name="Test drives and races")
        self.drive_button.setParent(self)
        with_menu(self.drive_button, menu)
        theme().changed.connect(self._restyle)

    @property
    def showing(self) -> Replay | Race | None:
        return self.interlude or self._replay

    @property
    def pose(self) -> Pose | None:
        """Where the car is drawn."""
        return self._moment(self.scene)[0] if self.scene else None

    @property
    def learned(self) -> Learned | None:
        return self.scene.learned if self.scene else None

    @property
    def played(self) -> Drive | None:
        """The drive that is being played, unless the run itself is shown."""
        return self.showing.drive if self.showing else None

    def show_scene(self, scene: CarScene) -> None:
        if scene is self.scene:
            return
        if self.scene is None or scene.car != self.scene.car:
            self.interlude = self._replay = None
        self.scene = scene
        if not scene.replay:
            self._replay = None
        elif scene.began or not self._replay or self._replay.drive is not scene.drive:
            self._start_replay(scene)
        else:
            self._replay.rivals = self._ghosts(scene)
        self.setAccessibleDescription(scene.caption)
        self.update()

    def play(self, interlude: Replay | Race | None) -> None:
        self.interlude, self._held = interlude, []
        self.setFocus()
        self.update()

    def tick(self) -> None:
        now = time.perf_counter()
        seconds, self._ticked = min(now - self._ticked, 0.1), now
        if self.interlude and self.interlude.over:
            self.interlude = None
            self.update()
        elif self.showing and not self.showing.over:
            self.showing.advance(seconds)
            self.update()

    def _start_replay(self, scene: CarScene) -> None:
        self._replay = Replay(scene.drive, scene.caption, self._ghosts(scene), scene.name, scene.rival)
        self._replay.judged, self._replay.began = scene.judged, scene.began
        self._replay.advance(0)

    @staticmethod
    def _ghosts(scene: CarScene) -> list[Rival]:
        return [Rival("optimum", "optimum", scene.ghost)] if scene.ghost else []

    def _moment(self, scene: CarScene) -> tuple[Pose, str, bool, list[Rival], float]:
        if self._dragged_to is not None:
            return (
                Pose(self._dragged_to, gradual=scene.drive.ranged),
                "Let go, and the policy drives from here",
                False,
                [],
                0,
            )
        if show := self.showing:
            return show.pose, show.caption, show.arrived, show.rivals, show.time
        return (
            pose_at(scene.drive, scene.drive.steps),
            scene.caption,
            scene.drive.reached_goal,
            self._ghosts(scene),
            scene.time,
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.scene is None:
            return
        landscape, scenery = self._landscape(self.scene)
        pose, caption, arrived, rivals, steps = self._moment(self.scene)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, scenery)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.learned:
                paint_learned(painter, landscape, self.learned, pose)
            landscape.paint_flag(painter, arrived)
            for name, colour, drive in rivals:
                tag = f"{name}: {result_of(drive)}" if steps >= drive.steps else name
                landscape.paint_car(painter, pose_at(drive, steps), colour, tag, ghost=True)
            if second := self._second_car(self.scene):
                landscape.paint_car(painter, *second, name_below=True)
            landscape.paint_car(painter, pose, name=self.showing.tag if self.showing else self.scene.name)
            landscape.paint_dashboard(painter, pose, caption)

    def _second_car(self, scene: CarScene) -> tuple[Pose, str, str] | None:
        """A learner that runs side by side with this one: its pose, its colour and its name."""
        if self.interlude or not (rival := self._replay.second if self._replay else scene.rival):
            return None
        name, colour, drive = rival
        if self._replay and self._replay.time >= drive.steps:
            name += f": {result_of(drive)}"
        return pose_at(drive, self._replay.time if self._replay else drive.steps), colour, name

    def _landscape(self, scene: CarScene) -> tuple[Landscape, QPixmap]:
        landscape, density = Landscape(scene.car, self.width(), self.height()), self.devicePixelRatioF()
        if self._scenery is None or self._scenery[0] != landscape or self._scenery[1].devicePixelRatio() != density:
            self._scenery = landscape, scenery_of(landscape, density)
        return self._scenery

    def _restyle(self) -> None:
        self._scenery = None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.drive_button.adjustSize()
        self.drive_button.move(self.width() - self.drive_button.width() - 7, 7)

    def _over_car(self, event: QMouseEvent) -> bool:
        if self.scene is None:
            return False
        landscape = self._landscape(self.scene)[0]
        gap = event.position() - landscape.ground(self._moment(self.scene)[0].position)
        return gap.manhattanLength() < 42 * landscape.unit

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A moving car is hard to catch, so pressing anywhere on the hill picks it up."""
        if self.scene and event.button() == Qt.MouseButton.LeftButton:
            landscape = self._landscape(self.scene)[0]
            position = landscape.position_at(event.position().x())
            if self._over_car(event) or event.position().y() > landscape.ground(position).y() - 30 * landscape.unit:
                self._dragged_to = position
                self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.scene and self._dragged_to is not None:
            self._dragged_to = self._landscape(self.scene)[0].position_at(event.position().x())
            self.update()
        self.setCursor(Qt.CursorShape.OpenHandCursor if self._over_car(event) else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        position, self._dragged_to = self._dragged_to, None
        if position is not None:
            self.dropped.emit(position)

    def event(self, event: QEvent) -> bool:
        """In a race the arrows drive, and do not step the run."""
        wanted = (
            event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and event.key() in _RACE_KEYS
        )
        if wanted and isinstance(self.interlude, Race):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if not (isinstance(self.interlude, Race) and key in _RACE_KEYS):
            event.ignore()
        elif key in _DRIVING_KEYS:
            self._hold([*self._held, _DRIVING_KEYS[key]])
        elif key in _STRENGTH_KEYS:
            self.interlude.shift(_STRENGTH_KEYS[key])
        elif key == Qt.Key.Key_Return:
            self.race_wanted.emit()
        else:
            self.play(None)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._hold([action for action in self._held if action != _DRIVING_KEYS.get(Qt.Key(event.key()))])

    def _hold(self, actions: list[int]) -> None:
        self._held = actions
        if isinstance(self.interlude, Race):
            self.interlude.action = actions[-1] if actions else COAST
