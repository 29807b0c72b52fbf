"""A key that only old saved work needs is not offered, but shows while it is in force."""

from mcgui.gui.compare.vary import variable_keys
from mcgui.gui.forms.config_form import ConfigForm
from mcgui.training.presets import preset

KEY = "learner.drive_past_limit"


def test_it_shows_only_while_it_is_on(launch):
    launch("sarsa")
    form, lspi = ConfigForm(), preset("lspi").config
    form.sections["learner"].more.setChecked(True)
    form.show_config(lspi, lspi)
    assert form.field(KEY).isHidden()
    assert not form.field("learner.ridge").isHidden()
    form.show_config(lspi.changed({KEY: True}), lspi)
    assert not form.field(KEY).isHidden()
    assert KEY not in variable_keys([lspi])
