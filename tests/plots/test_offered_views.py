from dataclasses import replace

from mcgui.core.capabilities import Has
from mcgui.learners.parts.traces import trace_decay
from mcgui.learners.td import TdSettings
from mcgui.plots.views import views_for
from mcgui.training.presets import preset


class TracedTd(TdSettings):
    trace_decay: float = trace_decay()

    @property
    def offers(self):
        return super().offers | Has.TRACES | Has.LINEAR


def test_a_chain_learner_with_traces_is_not_offered_a_planes_maps():
    on_a_plane = {view.key for view in views_for(preset("sarsa-lambda").config) if view.group == "map"}
    on_a_chain = {view.key for view in views_for(replace(preset("baird-td").config, learner=TracedTd()))}
    assert "traces" in on_a_plane and on_a_chain and not on_a_chain & on_a_plane
