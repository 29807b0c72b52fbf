"""A whole configuration as a form."""

import itertools
from collections.abc import Collection, Iterable, Iterator

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO, Parameter, Settings
from mcgui.envs.base import problem_variants
from mcgui.features.base import feature_kinds
from mcgui.gui.forms.chain_draft import TABLE_KEYS
from mcgui.gui.forms.chain_editor import ChainEditor
from mcgui.gui.forms.fields import Field
from mcgui.gui.shared.widgets import (
    Chooser,
    ScrollingPage,
    button,
    clear,
    column,
    holder,
    label,
    row,
    set_flag,
    tooltip,
)
from mcgui.learners.parts.base import learner_kinds
from mcgui.learners.parts.own import SHIFT_KEY, ScriptSettings
from mcgui.training.budgets import RunSettings
from mcgui.training.config import Config

# For each table: its heading, the key that chooses its kind, and how many fields show before "More".
_SECTIONS = {
    "program": ("Its constants", "", 8),
    "env": ("Problem", "env.variant", 0),
    "learner": ("Algorithm", "learner.kind", 4),
    "features": ("Features", "features.kind", 2),
    "run": ("Run", "", 2),
}
_ALWAYS_SHOWN = {"env.variant": 3}  # A chain has so few that they are the point of it.
_CONSTANTS_AT_ONCE = 10  # A script may have hundreds, and making all their fields at once would stall the window.
MAIN_SETTINGS = (  # A learner's parameters that are listed first.
    "step_size",
    "actor_step_size",
    "n",
    "sigma",
    "trace_decay",
    "epsilon",
    "baseline",
    "discount",
    "expected",
    "initial_value",
)
_GROUPS = {
    "Start and end": ("start", "start_velocity", "goal", "right_bound", "forward_finish", "max_steps"),
    "Physics": ("force", "gravity", "noise", "lagged"),
    "Rewards": ("step_reward", "goal_reward", "shaping", "fuel_cost"),
    "Network": ("hidden", "inputs", "value_scale", "gradient_limit"),
    "Replay": ("memory", "batch_size", "warm_up", "update_every", "updates_per_round", "target_every", "target_steps"),
    "Schedule of ε": ("epsilon_final", "epsilon_episodes", "epsilon_steps", "epsilon_decay"),
    "Schedule of α": ("step_size_final", "step_size_episodes", "step_size_decay"),
    "A classic mistake": ("limit_is_terminal",),
}


class FormSection(QWidget):
    """One section of the settings form, such as the learner's: a list of its kinds, and a field per parameter."""

    edited = Signal(str, object)
    entered = Signal()
    unfinished = Signal()  # It has more fields to make, the next time that it shows its settings.

    def __init__(self, table: str, marks_restart: bool, hidden: Collection[str]) -> None:
        super().__init__()
        title, self._key, self._leading = _SECTIONS[table]
        self._marks_restart, self._hidden = marks_restart, hidden
        self._built_for: tuple[type[Settings], set[str]] | None = None
        self.fields: dict[str, Field] = {}
        self._headings: list[QWidget] = []
        self.more = button("More", self._show_fields, style="quiet", name=f"Show all {title.lower()} settings")
        self.more.setCheckable(True)
        self.chooser = Chooser(title)
        self.chooser.setHidden(True)
        self.chooser.activated.connect(lambda: self.edited.emit(self._key, self.chooser.currentData()))
        self.problem = label(style="problem", wrap=True)
        self._rows = column(gap=3)
        heading = label(f"{title.upper()} ↻" if marks_restart and self._key else title.upper(), "section")
        self._controls: list[QWidget] = []
        self._column = column(row(heading, None, self.more), self.chooser, self.problem, self._rows, gap=3)
        self.setLayout(self._column)

    def show_settings(self, settings: Settings, config: Config, usual: dict[str, object]) -> None:
        fixed = fixed_by_script(config)
        if (type(settings), fixed) != self._built_for:
            self._unmade = self._make_fields(type(settings), fixed)
        most = _CONSTANTS_AT_ONCE if isinstance(settings, ScriptSettings) else None
        if len([*itertools.islice(self._unmade, most)]) == most:
            self.unfinished.emit()
        flat = config.flat()
        self.problem.hide()
        if self._key:
            self.chooser.show()
            self.chooser.setEnabled(self._key not in fixed)
            self.chooser.offer(_kind_titles(self._key, config), flat[self._key])
            self.chooser.setToolTip(tooltip(settings.idea))
            set_flag(self.chooser, "changed", flat[self._key] != usual.get(self._key))
        for key, field in self.fields.items():
            field.show_value(flat[key], usual.get(key, field.parameter.default), remark_on(key, config))
        self._show_fields()

    def add_control(self, control: QWidget) -> None:
        self._controls.append(control)
        self._column.addWidget(control)

    def tab_order(self) -> list[QWidget]:
        in_fields = [each for field in self.fields.values() for each in (*field.editors, field.revert)]
        return [self.more, self.chooser, *in_fields, *self._controls]

    def _make_fields(self, kind: type[Settings], fixed: set[str]) -> Iterator[Field]:
        """Replace the fields with those of these settings, making each only when it is asked for."""
        clear(self._rows)
        self._built_for, self.fields, self._headings = (kind, fixed), {}, []
        declared = [each for each in kind.parameters().values() if each.key not in {*self._hidden, *fixed}]
        budget = kind.budget_name if issubclass(kind, RunSettings) else ""
        leading = (*(MAIN_SETTINGS if "step_size" in kind.parameters() else ()), budget, "seed")
        groups = _grouped(sorted(declared, key=lambda each: (*leading, each.name).index(each.name)))
        if issubclass(kind, ScriptSettings):  # In the file's own order, whatever their names.
            groups = {"": declared}
        self._ungrouped = len(groups[""])
        for heading, parameters in groups.items():
            if heading:
                self._headings.append(label(heading, "group"))
                self._rows.addWidget(self._headings[-1])
            for parameter in parameters:
                field = self.fields[parameter.key] = Field(parameter, self._marks_restart)
                field.edited.connect(self.edited)
                field.entered.connect(self.entered)
                self._rows.addWidget(field)
                yield field

    def _show_fields(self) -> None:
        """Show the first few fields, or all under "More". A changed field, or a single last one, always shows."""
        has_few = len(self.fields) <= max(self._leading + (1 if self._key else 0), _ALWAYS_SHOWN.get(self._key, 0))
        leading = len(self.fields) if has_few else min(self._leading, self._ungrouped)
        if leading and list(self.fields.values())[leading - 1].parameter.longest:  # A list takes two rows.
            leading -= 1
        for index, field in enumerate(self.fields.values()):
            is_named = field.parameter.key == f"program.{SHIFT_KEY}"  # By the warning about a fixed seed.
            field.setVisible(field.differs or is_named or index < leading or self.more.isChecked())
        for heading in self._headings:
            heading.setVisible(self.more.isChecked())
        self.more.setVisible(leading < len(self.fields))
        self.more.setText("Fewer" if self.more.isChecked() else "More")


class ConfigForm(ScrollingPage):
    """The form with all of a configuration's settings. `edited` gives only valid keys that change something."""

    edited = Signal(dict)
    entered = Signal()

    def __init__(self, *, marks_restart: bool = True, hidden: Collection[str] = ("run.runs",)) -> None:
        super().__init__("Settings")
        self.sections = {table: FormSection(table, marks_restart, (*hidden, *TABLE_KEYS)) for table in _SECTIONS}
        self.chain_editor: ChainEditor | None = None
        self.edit_chain = button("Edit the chain…", self._edit_chain, name="Edit the chain as tables")
        self.sections["env"].add_control(self.edit_chain)
        later = QTimer(self, singleShot=True, interval=20)
        later.timeout.connect(lambda: self.show_config(self.config, self._preset))
        for section in self.sections.values():
            section.unfinished.connect(later.start)
            section.edited.connect(self._try_edit)
            section.entered.connect(self.entered)
        key = label("↻ restarts the run; other edits act at once. Blue fields have been changed.", "note", wrap=True)
        self.setWidget(holder(column(*self.sections.values(), None, key, gap=9, margins=(11, 8, 11, 8))))
        key.setVisible(marks_restart)

    def field(self, key: str) -> Field:
        return self.sections[key.partition(".")[0]].fields[key]

    def show_config(self, config: Config, preset: Config) -> None:
        self.config, self._preset = config, preset
        # Against a switched part, the values that the switch brought are the usual ones.
        flat, base = config.flat(), preset.flat()
        switched = {key: flat[key] for key in flat if key in config.choices() and flat[key] != base.get(key)}
        try:
            usual = preset.changed(switched).flat() | {key: base.get(key) for key in switched}
        except InputError:
            usual = base
        parts = {part.table: part for part in config.parts}
        for table, section in self.sections.items():
            section.setVisible(table in parts)
            if table in parts:
                section.show_settings(parts[table], config, usual)
        self.edit_chain.setVisible(Has.CHAIN in config.offers)
        order = [widget for section in self.sections.values() for widget in section.tab_order()]
        for earlier, later in itertools.pairwise(order):
            QWidget.setTabOrder(earlier, later)

    def _edit_chain(self) -> None:
        if self.chain_editor is None:
            self.chain_editor = ChainEditor(self, self.config)
            self.chain_editor.applied.connect(lambda keys: self._show_change(keys, self.config.changed(keys)))
        self.chain_editor.begin(self.config)

    def _try_edit(self, key: str, value: object) -> None:
        """Pass on an edited value if the configuration accepts it, and otherwise show why not beside its field."""
        section = self.sections[key.partition(".")[0]]
        if (key, value) == ("env.variant", self.config.variant):  # Choosing it anew would undo its settings.
            return
        try:
            keys = self.config.keys_for_variant(str(value)) if key == "env.variant" else {key: value}
            changed = self.config.changed(keys)
        except InputError as error:
            if key in section.fields and not section.fields[key].parameter.choices:
                section.fields[key].show_remark(str(error), problem=True)
                return
            self.show_config(self.config, self._preset)
            section.problem.setText(str(error))
            section.problem.show()
            return
        self._show_change(keys, changed)

    def _show_change(self, keys: dict[str, object], changed: Config) -> None:
        unchanged = changed == self.config
        self.show_config(changed, self._preset)
        if not unchanged:
            self.edited.emit({each: changed.flat()[each] for each in keys})


def fixed_by_script(config: Config) -> set[str]:
    """The `env` keys that a script's own call of `gymnasium.make` fixes, so that the form cannot set them."""
    if not isinstance(config.learner, ScriptSettings):
        return set()
    return {f"env.{name}" for name in {"variant", *config.env.values()} - config.learner.about.car.keys()}


def _kind_titles(key: str, config: Config) -> dict[str, str]:
    """The titles of the problems, learners or features that a section's list offers, by kind."""
    if key == "env.variant":
        return {variant: variant for variant in problem_variants()}
    offered = config.env.offers
    kinds = (
        [*learner_kinds(offered).values(), type(config.learner)]
        if key == "learner.kind"
        else feature_kinds(offered).values()
    )
    return {kind.kind: kind.title for kind in sorted(kinds, key=lambda kind: kind.title)}


def remark_on(key: str, config: Config) -> str:
    """The hint shown under a setting's field in the form, such as the step size per tiling."""
    if key.startswith("program."):  # Whatever a script's constants are called, their meaning is unknown.
        return ""
    keys, remarks = config.flat(), []
    divisor = config.features.step_size_divisor if config.features else 1
    if key in ("learner.step_size", "learner.actor_step_size") and divisor > 1 and Has.OWN_CODE not in config.offers:
        remarks.append(f"÷ {divisor} tilings = {keys[key] / divisor:.4g}")
    if key == "env.behaviour_solid" and keys[key] == AUTO:
        remarks.append(f"1 / {keys['env.states']} = {1 / keys['env.states']:.3g}")
    if key == "run.episodes" and config.run.is_open:
        remarks.append("0: to the program's own end")
    if key == "features.order" and keys.get("features.terms"):
        remarks.append("unused, since terms are chosen")
    # A preset's schedule is under More, and the first value alone would mislead.
    for unit in ("episodes", "steps"):
        if length := keys.get(f"{key}_{unit}"):
            remarks.append(f"to {keys[f'{key}_final']:g} in {length:,} {unit}")
    if keys.get(f"{key}_decay", 1) != 1:
        remarks.append(f"decays by {keys[f'{key}_decay']:g}")
    return ", ".join(remarks)


def _grouped(parameters: Iterable[Parameter]) -> dict[str, list[Parameter]]:
    """Parameters by the heading that they go under in a form, those without one first, under "".

    A heading is used only if most of its names are present, since a parameter may merely share a name with one.
    """
    by_name = {each.name: each for each in parameters}
    groups = {}
    for heading, names in _GROUPS.items():
        present = [name for name in names if name in by_name]
        if len(present) > len(names) / 2:
            groups[heading] = [by_name.pop(name) for name in present]
    return {"": list(by_name.values())} | groups
