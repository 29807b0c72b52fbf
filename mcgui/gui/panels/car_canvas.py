"""The animated hill."""

import time

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.envs.car import COAST, FORWARD, REVERSE
from mcgui.gui.panels.landscape import Landscape, Pose
from mcgui.gui.panels.playback import CarScene, Playback, Race, pose_at
from mcgui.gui.panels.policy_overlay import paint_overlay
from mcgui.gui.shared.theme import theme
from mcgui.training.evaluation import Drive

_DRIVING_KEYS = {Qt.Key.Key_Left: REVERSE, Qt.Key.Key_Right: FORWARD}
_STRENGTH_KEYS = {Qt.Key.Key_Down: -1, Qt.Key.Key_Up: 1}
_RESTART_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_RACE_KEYS = (*_DRIVING_KEYS, *_STRENGTH_KEYS, *_RESTART_KEYS, Qt.Key.Key_Escape)


class CarCanvas(QWidget):
    """The widget that animates the car: in the run, or in a user's test drive or race, which never alters the run."""

    dropped = Signal(float)
    race_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The car on the hill")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(300, 160)
        self.scene: CarScene | None = None
        self.user_drive: Playback | Race | None = None
        self._playback: Playback | None = None
        self._dragged_to: float | None = None
        self._held: list[int] = []
        self._ticked = time.perf_counter()
        theme().changed.connect(self.update)

    @property
    def showing(self) -> Playback | Race | None:
        """The replayed episode or keyboard race that the hill is animating, or None while it shows training."""
        return self.user_drive or self._playback

    @property
    def pose(self) -> Pose | None:
        """Where the main car is drawn."""
        if self.scene and self._dragged_to is not None:
            return Pose(self._dragged_to, gradual=self.scene.drive.ranged)
        return shown.pose if (shown := self.showing or self.scene) else None

    @property
    def _landscape(self) -> Landscape:
        assert self.scene
        return Landscape(self.scene.car, self.width(), self.height())

    @property
    def played(self) -> Drive | None:
        """The episode that the hill is replaying, or None while it shows the training episode."""
        return self.showing.drive if self.showing else None

    def show_scene(self, scene: CarScene) -> None:
        if scene is self.scene:
            return
        if self.scene is None or scene.car != self.scene.car:
            self.user_drive = self._playback = None
        self.scene = scene
        if not scene.is_playback:
            self._playback = None
        elif scene.began or not self._playback or self._playback.drive is not scene.drive:
            self._playback = Playback(scene)
        else:
            self._playback.scene = scene
        self.setAccessibleDescription(scene.caption)
        self.update()

    def play(self, user_drive: Playback | Race | None) -> None:
        """Show a test drive or a race in place of the run, or with None go back to the run."""
        self.user_drive, self._held = user_drive, []
        self.setFocus()
        self.update()

    def tick(self) -> None:
        """Move the playback or race on by the time since the last call."""
        now = time.perf_counter()
        seconds, self._ticked = min(now - self._ticked, 0.1), now
        if self.user_drive and self.user_drive.over:
            self.user_drive = None
            self.update()
        elif self.showing and not self.showing.over:
            self.showing.advance(seconds)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (scene := self.scene) is None or (pose := self.pose) is None:
            return
        landscape, shown, dragged = self._landscape, self.showing or scene, self._dragged_to is not None
        with QPainter(self) as painter:
            landscape.paint_background(painter)
            if scene.learned:
                paint_overlay(painter, landscape, scene.learned, pose, has_rival=scene.rival is not None)
            landscape.paint_flag(painter, shown.arrived and not dragged)
            for car in [] if dragged else shown.ghosts:
                name = car.name_at(shown.time)
                landscape.paint_car(painter, pose_at(car.drive, shown.time), car.colour, name, car.name_row, ghost=True)
            if (rival := scene.rival) and not self.user_drive:
                steps = shown.time if self._playback else rival.drive.steps
                name = rival.name_at(steps) if self._playback else rival.name
                landscape.paint_car(painter, pose_at(rival.drive, steps), rival.colour, name, row=-1)
            landscape.paint_car(painter, pose, name=shown.name)
            caption = "Let go, and the policy drives from here" if dragged else shown.caption
            landscape.paint_dashboard(painter, pose, caption)

    def _is_over_car(self, event: QMouseEvent) -> bool:
        if (pose := self.pose) is None:
            return False
        gap = event.position() - self._landscape.ground(pose.position)
        return gap.manhattanLength() < 42 * self._landscape.unit

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Pick the car up. A moving car is hard to catch, so a press anywhere on the ground will do."""
        if self.scene and event.button() == Qt.MouseButton.LeftButton:
            landscape = self._landscape
            position = landscape.position_at(event.position().x())
            if self._is_over_car(event) or event.position().y() > landscape.ground(position).y() - 30 * landscape.unit:
                self._dragged_to = position
                self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.scene and self._dragged_to is not None:
            self._dragged_to = self._landscape.position_at(event.position().x())
            self.update()
        self.setCursor(Qt.CursorShape.OpenHandCursor if self._is_over_car(event) else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        position, self._dragged_to = self._dragged_to, None
        if position is not None:
            self.dropped.emit(position)

    def event(self, event: QEvent) -> bool:
        """In a race, take the driving keys from the window's shortcuts, which would step the run."""
        is_race_key = isinstance(event, QKeyEvent) and event.key() in _RACE_KEYS
        if is_race_key and event.type() == QEvent.Type.ShortcutOverride and isinstance(self.user_drive, Race):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if not (isinstance(self.user_drive, Race) and key in _RACE_KEYS):
            event.ignore()
        elif key in _DRIVING_KEYS:
            self._hold([*self._held, _DRIVING_KEYS[key]])
        elif key in _STRENGTH_KEYS:
            self.user_drive.change_strength(_STRENGTH_KEYS[key])
        elif key in _RESTART_KEYS:
            self.race_wanted.emit()
        else:
            self.play(None)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._hold([action for action in self._held if action != _DRIVING_KEYS.get(Qt.Key(event.key()))])

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._hold([])  # Their release will go to another widget.
        super().focusOutEvent(event)

    def _hold(self, actions: list[int]) -> None:
        """Note which arrow keys are held down in a keyboard race. The latest one chooses the car's action."""
        self._held = actions
        if isinstance(self.user_drive, Race):
            self.user_drive.action = actions[-1] if actions else COAST
