"""Checking one student's agent, and marking a class of them."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import mcgui
from tests.benchmarks.commands import timed
from tests.checking.scripts import generated, mutated
from tests.checking.students import Q_LAMBDA, SARSA, SARSA_IN_ACT, SARSA_LAMBDA, TD, edited

SPARSE = edited(
    SARSA,
    ("self.task.features(state) @ self.weights", "self.weights[self.task.active(state)].sum(axis=0)"),
    ("self.weights[:, action] +=", "self.weights[self.task.active(state), action] +="),
    ("[action]) * self.task.features(state)", "[action])"),
)
UNKNOWN_MISTAKE = edited(SARSA, ("self.gamma * ahead", "self.gamma**2 * ahead"))
CLASS = [
    *(SARSA, SPARSE, SARSA_IN_ACT, SPARSE),
    edited(SARSA, ("step_size / task.tilings", "step_size")),
    edited(SPARSE, ("0.0 if terminated else", "")),
    edited(SPARSE, ("self.task.rng.choice(np.flatnonzero(q == q.max()))", "q.argmax()")),
    UNKNOWN_MISTAKE,
]


def marking(source, texts, *words, cold=False):
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(texts):
            Path(folder, f"{number}.py").write_text(text)
        home = {"MCGUI_HOME": f"{folder}/home"} if cold else {}
        command = [sys.executable, "-m", "mcgui", "check", source, folder, "--out", f"{folder}/marks", *words]

        def work():
            subprocess.run(command, env=os.environ | home, capture_output=True, check=False)

        seconds = timed(work)
        assert Path(folder, "marks", "marks.csv").exists()
        return f"{seconds:.1f} s"


def verdicts(scripts):
    with tempfile.TemporaryDirectory() as folder:
        counts, file = Counter(), Path(folder, "program.py")
        for script in scripts:
            file.write_text(script.text)
            counts[mcgui.check(file, values=script.values).verdict] += 1
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def measure():
    yield "200 random correct scripts", verdicts(map(generated, range(200))), "none differs"
    yield "100 changes of one token, some harmless", verdicts(mutated(seed)[0] for seed in range(100)), "9 in 10 caught"
    yield "one check, `sarsa`, with nothing compiled", marking("sarsa", [SARSA], cold=True), "3 s"
    yield "the same, with a mistake that has no name", marking("sarsa", [UNKNOWN_MISTAKE], cold=True), "3 s"
    yield "`q-lambda`", marking("q-lambda", [Q_LAMBDA], cold=True), "3 s"
    yield "`baird-td`", marking("baird-td", [TD], cold=True), "3 s"
    accumulating = edited(SARSA_LAMBDA, ("np.maximum(", "np.add("))
    yield "`fourier`, whose features are compiled", marking("fourier", [accumulating], cold=True), "3 s"
    yield "80 files, half of them wrong", marking("sarsa", CLASS * 10), "60 s"
    yield "the same, with `--pass -130`", marking("sarsa", CLASS * 10, "--pass", "-130"), "60 s"
