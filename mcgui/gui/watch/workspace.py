"""The Watch workspace, in which one run is trained, stepped through and inspected."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu

from mcgui.core.capabilities import Has
from mcgui.gui.forms.config_form import ConfigForm
from mcgui.gui.panels.inspector import Inspector
from mcgui.gui.shared.jobs import Result
from mcgui.gui.shared.widgets import column, holder, label, row, splitter
from mcgui.gui.shared.workspace import DocumentWorkspace, Shell
from mcgui.gui.watch.agent_controller import AgentController
from mcgui.gui.watch.agent_panel import AgentPanel
from mcgui.gui.watch.banner import DiagnosisBanner
from mcgui.gui.watch.clicks import ClickHandler
from mcgui.gui.watch.commands import make_commands
from mcgui.gui.watch.controller import Controller
from mcgui.gui.watch.documents import RunDocument, is_awaited
from mcgui.gui.watch.exercise_card import ExerciseCard
from mcgui.gui.watch.exercises import baseline
from mcgui.gui.watch.exporting import Exporter, first_weights_file
from mcgui.gui.watch.frames import Frame, OnScreen
from mcgui.gui.watch.panel_grid import PanelGrid
from mcgui.gui.watch.presenter_bar import PresenterBar
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.timeline_bar import TimelineBar
from mcgui.gui.watch.toolbar import Toolbar
from mcgui.gui.watch.triad_bar import TriadBar
from mcgui.gui.watch.worker import Worker
from mcgui.storage import configs
from mcgui.storage.saved_runs import Arrangement
from mcgui.training.config import Config
from mcgui.training.presets import Preset
from mcgui.training.series import TimeSeries

_SCRIPT_HINT = "Your own program drives the car. Changing a number here runs it again, and leaves the file as it is."
_TOGGLES = ("inspector", "ghost", "learned")
_SPLITS = {"rows": [520, 480], "top": [500, 500], "bottom": [500, 500], "inspector": [700, 320]}


class Watch(DocumentWorkspace[RunDocument]):
    """The workspace for one run: its settings, its four panels and the inspector, fed with frames by a worker."""

    document_class = RunDocument
    config_shown = Signal(object, object)  # The values in force, and the preset's.
    lineage_changed = Signal(object)  # An unrelated run has taken the place of the one on screen.
    agent_wanted = Signal()
    comparison_wanted = Signal()

    def __init__(self, shell: Shell, document: RunDocument) -> None:
        super().__init__(shell)
        self.frame: Frame | None = None
        self._shown_config: Config | None = None
        self._has_values = True  # False for a script whose values cannot be found.
        self.config = document.timeline.run.current
        self._pointer: tuple[float, float] | None = None
        self.worker, self.drive_menu = Worker(document, shell.autosaver, shell.jobs, self), QMenu("&Drive", self)
        self.grid, self.inspector, self.form = PanelGrid(shell, self.drive_menu), Inspector(), ConfigForm()
        self.banner, self.timeline = DiagnosisBanner(shell.jobs.queue("trials")), TimelineBar()
        self.triad_bar = TriadBar()
        self.controller = Controller(self.worker, self.grid, shell)
        self.exporter = Exporter(shell, self.worker, self.grid.panels)
        self.agent_controller = AgentController(shell, self.worker, self.controller, self)
        self.exercise_card = ExerciseCard(self.agent_controller, shell.jobs.queue("own-marks"))
        self.agent_panel = AgentPanel(self.agent_controller, self.agent_wanted.emit, self.comparison_wanted.emit)
        self.commands = make_commands(
            self, self.controller, lambda by: self.toolbar.nudge_speed(by), self.agent_controller.check
        )
        self.drive_menu.addActions([self.commands[name] for name in ("test", "race", "ghost", "learned")])
        self._clicks = ClickHandler(self.grid, self.controller, self.worker)
        self.toolbar: Toolbar = Toolbar(self.commands)
        self.presenter_bar = PresenterBar(self.toolbar, self.grid)
        self._lay_out()
        self._connect()
        self._panels, self._lineage = document.panels, object()
        self._show_config(self.config, document.preset)
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _lay_out(self) -> None:
        self.hint, self.seed_warning = label(style="note", wrap=True), label(style="warning", wrap=True)
        self.seed_warning.hide()
        for each in (self.hint, self.seed_warning):
            each.setContentsMargins(11, 9, 11, 0)
        parts = self.exercise_card, self.hint, self.seed_warning, self.form
        self.sidebar = holder(column(*parts, gap=0, stretch=(0, 0, 0, 1)), "card")
        self.sidebar.setFixedWidth(250)
        beside = splitter(self.grid, self.inspector)
        beside.setStretchFactor(0, 1)
        self._splits = {
            "rows": self.grid.rows,
            "top": self.grid.top,
            "bottom": self.grid.bottom,
            "inspector": beside,
        }
        main = column(self.triad_bar, self.banner, beside, self.agent_panel, stretch=(0, 0, 1))
        layout = column(row(self.sidebar, main), self.presenter_bar, self.timeline, gap=4, stretch=(1,))
        self.setLayout(layout)
        self.inspector.hide()
        self.set_splits(self._shell.preferences.splits)

    def set_splits(self, sizes: dict[str, list[int]]) -> None:
        """Size the splitters between the panels, by name. Any that is missing or invalid gets its usual sizes."""
        for name, split in self._splits.items():
            split.setSizes(sizes[name] if len(sizes.get(name, [])) == 2 and all(sizes[name]) else _SPLITS[name])

    def _connect(self) -> None:
        """Connect the signals of the workspace's parts."""
        controller, grid = self.controller, self.grid
        self.worker.failed.connect(self._shell.jobs.failed)
        self.worker.succeeded.connect(self._shell.notice.dismiss_problem)
        self.toolbar.preset.activated.connect(
            lambda: self.agent_controller.choose_preset(self.toolbar.preset.currentData())
        )
        self.toolbar.rate_chosen.connect(controller.set_rate)
        self.timeline.step_chosen.connect(controller.seek)
        self.form.edited.connect(self._edit)
        self.presenter_bar.sliders.edited.connect(self._edit)
        self.form.entered.connect(grid.focus_canvas)
        self.agent_panel.values.entered.connect(grid.focus_canvas)
        self.triad_bar.switched.connect(controller.switch_element)
        self.triad_bar.sweep_button.clicked.connect(lambda: controller.apply_remedy({"learner.expected": True}))
        self.banner.remedy_chosen.connect(controller.apply_remedy)
        self.inspector.weight_picked.connect(lambda index: controller.pin(TimeSeries((index,))))
        controller.stepping.connect(self._inspect_first_step)
        self.commands["ghost"].toggled.connect(self._report_on_screen)
        self.commands["learned"].toggled.connect(self._report_on_screen)
        self.commands["inspector"].triggered.connect(self._remember_inspector)
        self.commands["inspector"].toggled.connect(self._show_inspector)
        self.commands["inspector"].setChecked(bool(self._shell.preferences.inspector))
        self.config_shown.connect(self.presenter_bar.sliders.show_config)
        self.agent_controller.difference_found.connect(lambda: self.commands["inspector"].setChecked(True))
        grid.views_changed.connect(self._choose_panels)
        grid.start_prompt.button.clicked.connect(controller.toggle)
        grid.car.race_wanted.connect(controller.race)
        grid.map.pointed.connect(self._point)
        for panel in grid.panels:
            panel.mechanism.pointed.connect(self._point)

    def _tick(self) -> None:
        """Show the worker's latest frame, if it is new, and move the animations on."""
        frame = self.worker.frame
        if frame is None or not self.isVisible():
            return
        if frame is not self.frame:
            if frame.replay_note != (self.frame.replay_note if self.frame else ""):
                self._shell.notice.set_status("replay", frame.replay_note)
            self.frame, settled = frame, frame.commands_done == self.worker.commands_sent
            # Until the worker has caught up, the form is ahead of it.
            if settled:
                self._show_document(frame)
            self.config = frame.config
            self.setWindowTitle(frame.saved_path.name if frame.saved_path else frame.preset.title)
            self.grid.show_scene(frame)
            self.triad_bar.show_triad(frame.details.triad)
            self.toolbar.show_frame(frame)
            self.banner.show_frame(frame)
            self.timeline.show_frame(frame, settled)
            reason = (
                "Pause, step or slow down to see an update with its real numbers."
                if frame.step
                else "Step to see the first update with its real numbers."
            )
            self.inspector.show_step(
                frame.agent.check_at(frame.step) or frame.inspection or reason, Has.PLANE in self.config.offers
            )
        waiting = frame.commands_done < self.worker.commands_sent and frame.state != "preparing"
        self.agent_panel.show_frame(frame)
        self.exercise_card.show_frame(frame)
        if frame.agent.sets_seeds or self.seed_warning.text():
            self.seed_warning.setText(
                self.agent_controller.seed_warning(frame.config) if frame.agent.sets_seeds else ""
            )
            self.seed_warning.setVisible(bool(self.seed_warning.text()))
        self.timeline.show_waiting(waiting, self.worker.activity)
        self.grid.tick(frame)

    def showEvent(self, event: QShowEvent) -> None:
        self._shell.notice.set_status("replay", self.frame.replay_note if self.frame else "")

    def hideEvent(self, event: QHideEvent) -> None:
        self._shell.notice.set_status("replay", "")

    def _show_document(self, frame: Frame) -> None:
        """Update the settings form and the choice of plots to match the run that is now open."""
        old_panels, self._panels, had_values = self._panels, frame.panels, self._has_values
        if frame.state != "preparing":
            source = frame.details.value_source
            self._has_values = not source or bool(source.expression and not source.error)
        if is_new := frame.lineage is not self._lineage:
            self._lineage = frame.lineage
            self.grid.start_afresh()
        if (frame.config, frame.preset) != (self._shown_config, self._preset):
            self._show_config(frame.config, frame.preset)
        elif frame.panels is not old_panels or had_values != self._has_values:
            self._offer_views(frame.config)
        if is_new:
            self.lineage_changed.emit(frame.lineage)
        if is_new and frame.arrangement:
            self._arrange(frame.arrangement)

    def note_arrangement(self) -> None:
        """Note in the run on screen how the workspace is set up, so that the run comes back the same."""
        grid, bar, toolbar, lineage = self.grid, self.presenter_bar, self.toolbar, self._lineage
        arrangement = Arrangement(
            **{name: self.commands[name].isChecked() for name in _TOGGLES},
            speed=None if toolbar.automatic.isChecked() else toolbar.speed.value(),
            maximised=next((index for index, each in enumerate(grid.maximisers) if each.maximised), None),
            presented=tuple(map(grid.cards.index, bar.panel_picker.chosen)),
            sliders=tuple(bar.sliders.sliders),
            viewpoints=tuple(panel.viewpoint for panel in grid.panels),
        )

        def note(session: Session) -> None:
            if session.document.lineage is lineage:  # The worker may be a scene ahead of the screen.
                session.document.arrangement = arrangement

        self.worker.adjust(note)

    def _arrange(self, arrangement: Arrangement) -> None:
        """Restore the inspector, zoom, speed and panels as they were when a run was saved or left."""
        grid, bar = self.grid, self.presenter_bar
        for name, is_on in arrangement.model_dump(include=set(_TOGGLES)).items():
            self.commands[name].setChecked(is_on)
        self.toolbar.set_speed(arrangement.speed)
        bar.sliders.choose(arrangement.sliders)
        grid.restore()
        presented = [card for index, card in enumerate(grid.cards) if index in arrangement.presented]
        bar.panel_picker.choose(presented or list(grid.cards))
        for index, maximiser in enumerate(grid.maximisers):
            if index == arrangement.maximised and maximiser.panel.isVisible():
                maximiser.toggle()
        for panel, viewpoint in zip(grid.panels, arrangement.viewpoints, strict=False):
            panel.set_viewpoint(*viewpoint)

    def _show_config(self, config: Config, preset: Preset) -> None:
        """Show a configuration in the form, and offer the controls and views that suit it."""
        self._shown_config, self._preset = config, preset
        usual = baseline(config, preset)
        self.form.show_config(config, usual)
        self.form.setEnabled(not is_awaited(config))
        self.toolbar.show_preset(preset)
        self.config_shown.emit(config, usual)
        self.hint.setText(_SCRIPT_HINT if Has.SCRIPT in config.offers else preset.note_for(config))
        self.hint.setVisible(not preset.exercise)
        self.agent_controller.show_config(config, preset)
        self.setWindowTitle(preset.title)
        self.drive_menu.setEnabled(Has.HILL in config.offers)
        self.triad_bar.setVisible(Has.CHAIN in config.offers)
        self._offer_views(config)
        self.presenter_bar.panel_picker.show_config(config)

    def _offer_views(self, config: Config) -> None:
        """Give the plot panels the views that suit a configuration, and tell the worker if any has changed."""
        old = self.grid.views
        self.grid.offer_views(config, self._panels, has_values=self._has_values or Has.SCRIPT not in config.offers)
        if self.grid.views != old:
            self._report_on_screen()

    def _edit(self, keys: dict[str, object]) -> None:
        """Send settings that the user changed, in the form or on a slider, to the run."""
        self._shown_config = None  # Whatever the worker makes of the edit, the form is shown it.
        self.controller.edit(keys)

    def _choose_panels(self) -> None:
        """Note in the document what the plot panels now show."""
        self._panels = choices = tuple(panel.choice for panel in self.grid.panels)
        self.worker.adjust(lambda session: setattr(session.document, "panels", choices))
        self._report_on_screen()

    def _report_on_screen(self) -> None:
        """Tell the worker which views and parts are on screen, and where the pointer is."""
        checked = {name: self.commands[name].isChecked() for name in _TOGGLES}
        self.worker.show(OnScreen(tuple(filter(None, self.grid.views)), pointer=self._pointer, **checked))

    def _point(self, pointer: tuple[float, float] | None) -> None:
        """Note the state that the user is pointing at, so that the maps can describe it."""
        if Has.PLANE in self.config.offers and pointer != self._pointer:
            self._pointer = pointer
            self._report_on_screen()

    def _inspect_first_step(self) -> None:
        """Open the inspector when the user first makes a single step, unless they have ever opened or closed it."""
        if self._shell.preferences.inspector is None:
            self.commands["inspector"].setChecked(True)

    def _remember_inspector(self) -> None:
        self._shell.preferences.inspector = self.commands["inspector"].isChecked()

    def _show_inspector(self, shown: bool) -> None:
        self.inspector.setVisible(shown)
        self._report_on_screen()

    def file_stem(self) -> str:
        return Path(self._preset.name).stem

    def known_path(self) -> Path | None:
        """The file that Save may write to. None while commands are waiting, since one may replace the run."""
        frame = self.worker.frame
        return frame.saved_path if frame and frame.commands_done == self.worker.commands_sent else None

    def load(self, read: Callable[[], RunDocument], then: Callable[[], object]) -> None:
        self.worker.send(lambda session: session.open(read()), lambda _: then())

    @property
    def takes_agents(self) -> bool:
        return True

    def open_agent(self, path: Path) -> None:
        self.agent_controller.open(path)

    def fill_new_agent_menu(self, menu: QMenu) -> None:
        self.agent_controller.fill_new_menu(menu, self._preset)

    def with_document(self, gather: Callable[[RunDocument], Result], then: Callable[[Result], object]) -> None:
        self.note_arrangement()
        self.worker.send(lambda session: gather(session.document), then)

    def document_saved(self) -> None:
        self.worker.adjust(lambda _: None)  # Any command makes a new frame, which has the file's name.

    def fill_export_menu(self, menu: QMenu) -> None:
        self.exporter.fill_menu(menu, self.config)

    def describe(self, as_python: bool, then: Callable[[str], object]) -> None:
        as_text = configs.as_python if as_python else configs.as_command
        self.worker.send(lambda session: as_text(session.timeline.config_so_far(), first_weights_file(session)), then)

    def undo(self, redo: bool = False) -> None:
        self.controller.undo(redo)

    def headline(self) -> str:
        config = self._shown_config or self.config
        return f"{config.problem_title}: {config.title()}"

    def set_presenting(self, presenting: bool) -> None:
        self.presenter_bar.set_presenting(presenting)
        self.agent_panel.presenting = presenting
        self.banner.set_presenting(presenting)
        for control in (self.sidebar, self.banner.remedy):
            control.setVisible(not presenting)
        for panel in self.grid.panels:
            panel.set_presenting(presenting)

    def pause_and_autosave(self) -> None:
        self.worker.pause_and_autosave()

    def shut_down(self) -> None:
        self._timer.stop()
        self.agent_controller.shut_down()
        self.worker.stop()
        self.grid.show_only(None)  # The sizes of a presentation are not kept.
        sizes = {name: split.sizes() for name, split in self._splits.items()}
        self._shell.preferences.splits |= {name: each for name, each in sizes.items() if all(each)}
