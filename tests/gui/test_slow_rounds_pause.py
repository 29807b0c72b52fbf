import threading
from concurrent.futures import ThreadPoolExecutor

from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.pace import FLAT_OUT, Mode
from mcgui.gui.watch.session import Session
from mcgui.learners.lspi import LspiSettings
from mcgui.runs.timeline import Timeline
from mcgui.training.presets import preset
from tests.watching import state_of, watched


def test_a_pause_does_not_wait_for_the_iteration_under_way(monkeypatch):
    keys = {"features.kind": "tiles", "features.tilings": 4, "learner.samples": 4000, "run.iterations": 3}
    config, improve, gate = preset("lspi").config.changed(keys), LspiSettings.improve, threading.Semaphore(1)
    expected = state_of(watched(config).run)
    monkeypatch.setattr(LspiSettings, "improve", lambda *given: gate.acquire(timeout=20) and improve(*given))
    session = Session(RunDocument(Timeline(config), preset("lspi")), lambda: False, id, ThreadPoolExecutor(1).submit)
    session.prepare()
    session.chosen_rate, session.explaining = FLAT_OUT, True
    session.resume()
    while session.run.step < 1:
        session.work()
    for _ in range(3):
        session.work()
    session.pause()
    session.explain()
    assert session.run.step == 1 and session.timeline.watched.inspect().title == "Iteration 1"
    gate.release(2)
    session.finish_episode()
    while session.mode is not Mode.PAUSED:
        session.work()
    assert state_of(session.run) == expected
