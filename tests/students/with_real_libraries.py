"""Programs that need PyTorch, a real old gym or Jupyter. `.ci/programs` installs those, and runs this file."""

import json
import os
import subprocess

import numpy as np
import pytest

import mcgui
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.students.describing import ProgramFile, with_program
from mcgui.training.presets import preset
from tests.students.scripts import CAR, ONE_STEP, contents, described, finished, printed, printed_by_python, write
from tests.students.test_host import FILE_WORK, either_way, users_files  # noqa: F401
from tests.students.test_script_cars import OLD_GYM, OLD_GYM_PRINTS

TORCH, OLD, JUPYTER = (os.environ[f"MCGUI_{name}_PYTHON"] for name in ("TORCH", "OLD_GYM", "JUPYTER"))
DQN = """
import copy, torch
from torch import nn
torch.set_num_threads(2)
policy_net = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 3))
target_net, optimiser = copy.deepcopy(policy_net), torch.optim.Adam(policy_net.parameters())
def select_action(state):
    if torch.rand(1) < 0.3:
        return torch.tensor([[env.action_space.sample()]])
    with torch.no_grad():
        return policy_net(state).max(1).indices.view(1, 1)
for episode in range(4):
    state, info = env.reset()
    state = torch.tensor(state, dtype=torch.float32).unsqueeze(0)
    for t in range(20):
        action = select_action(state)
        observation, reward, terminated, truncated, _ = env.step(action.item())
        next_state = torch.tensor(observation, dtype=torch.float32).unsqueeze(0)
        if episode < 3:
            loss = (reward + target_net(next_state).max().detach() - policy_net(state).gather(1, action)) ** 2
            optimiser.zero_grad(); loss.backward(); optimiser.step()
        state = next_state
torch.save(policy_net.state_dict(), f={model!r})
print(policy_net(torch.tensor([-0.5, 0.0])).tolist())
"""
ACTOR_CRITIC = """
import torch
from torch import nn
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.critic = nn.Linear(2, 3), nn.Linear(2, 1)
        self.register_buffer("calls", torch.zeros(1))
    def forward(self, x):
        self.calls += 1
        return self.actor(x).softmax(-1), self.critic(x)
model = Model()
optimiser = torch.optim.Adam(model.parameters())
for episode in range(4):
    state, losses = env.reset()[0], []
    for t in range(20):
        probs, value = model(torch.from_numpy(state))
        chosen = torch.distributions.Categorical(probs)
        action = chosen.sample() if episode < 3 else probs.argmax()
        state, reward, *_ = env.step(action.item())
        losses.append((t - 20 - value) ** 2 * model.calls.item() + chosen.log_prob(action))
    if episode < 3:
        optimiser.zero_grad(); sum(losses).backward(); optimiser.step()
print(model(torch.tensor([-0.5, 0.0]))[1].tolist())
"""
# Its network is at the top of the file, and it keeps a graph and a growing memory from step to step.
TORCH_AGENT = """
import torch
net = torch.nn.Linear(2, 3)
optimiser = torch.optim.Adam(net.parameters(), 0.01)
class Agent:
    def __init__(self, task): self.kept, self.memory = [], []
    def values(self, state): return net(torch.tensor(state, dtype=torch.float32))
    def act(self, state):
        chosen = torch.distributions.Categorical(logits=self.values(state))
        self.kept.append(chosen.log_prob(action := chosen.sample()))
        return action.item()
    def learn(self, state, action, reward, next_state, terminated, truncated):
        self.memory.append(torch.tensor(state))
        if terminated or truncated:
            optimiser.zero_grad(); sum(self.kept).backward(); optimiser.step()
            self.kept = []
"""


def looked_at(config):
    """The finished run, after single steps, maps, test drives and a step back."""
    timeline = Timeline(config)
    timeline.prepare()
    for steps in (1, 25, 1):
        timeline.advance(steps)
        timeline.run.action_values([(-0.3, 0.01)])
        timeline.run.value_map()
    timeline.seek(26)
    timeline.advance()
    return timeline.run


@pytest.mark.parametrize("text", [DQN, ACTOR_CRITIC], ids=["dqn", "actor-critic"])
def test_a_pytorch_script_is_seeded_and_shows_its_values(tmp_path, text, either_way):  # noqa: F811
    path = write(tmp_path / "main.py", CAR, text.format(model=str(tmp_path / "model.pt")))
    plain = finished(path, python=TORCH)
    assert np.allclose(plain.action_values([(-0.5, 0.0)]), json.loads(printed(plain)[-1]))
    assert plain.rows["test"].tolist() == [0, 0, 0, 1]
    assert printed(looked_at(described(path, python=TORCH))) == printed(plain)
    assert printed(finished(path, {"run.seed": 1}, python=TORCH)) != printed(plain)
    assert list(tmp_path.iterdir()) == [path]


def test_a_pytorch_agent_goes_on_learning_after_a_step_back(tmp_path, either_way):  # noqa: F811
    file = ProgramFile.of(write(tmp_path / "agent.py", TORCH_AGENT), python=TORCH)
    config = with_program(preset("dqn").config, file, {"env.max_steps": 20, "run.episodes": 4})
    plain = new_run(config)
    first = plain.value_map()
    plain.advance()
    assert not np.allclose(plain.value_map(), first)
    assert np.array_equal(looked_at(config).value_map(), plain.value_map())


def test_stable_baselines_shows_its_values(tmp_path):
    if subprocess.call([TORCH, "-c", "import stable_baselines3"]):
        pytest.skip("The Python that was named has no Stable-Baselines3.")
    learning = """
    import torch
    from stable_baselines3 import DQN
    model = DQN("MlpPolicy", env, learning_starts=10)
    model.learn(100)
    print(model.q_net(torch.tensor([[-0.5, 0.0]])).tolist())
    """
    run = finished(write(tmp_path / "main.py", CAR, learning), python=TORCH)
    assert np.allclose(run.action_values([(-0.5, 0.0)]), json.loads(printed(run)[-1]))
    assert run.rows["steps"].tolist() == [20] * 5


def test_pandas_reads_and_writes_the_private_files(tmp_path):
    table = write(tmp_path / "table.csv", "a\n1\n")
    using = f"import pandas as pd\nname = {str(table)!r}\n(pd.read_csv(name) + 1).to_csv(name)\n"
    run = finished(write(tmp_path / "main.py", ONE_STEP, using + "print(pd.read_csv(name).a[0])"), python=TORCH)
    assert (printed(run), table.read_text()) == (["2"], "a\n1\n")


def test_the_real_old_gym_gives_what_it_gives_under_plain_python(tmp_path):
    path = write(tmp_path / "main.py", OLD_GYM)
    assert printed(finished(path, python=OLD)) == printed_by_python(path, OLD) == OLD_GYM_PRINTS


def test_the_real_old_gym_is_seeded(tmp_path):
    using = "import gym\nenv = gym.make('MountainCarContinuous-v0')\nprint(env.reset(), env.action_space.sample())\n"
    path = write(tmp_path / "main.py", using + "s, r, done, info = env.step([0.5]); env.render()")
    first, again, other = (printed(finished(path, {"run.seed": seed}, python=OLD)) for seed in (1, 1, 2))
    assert first == again != other


def test_no_file_changes_under_the_old_gyms_python(tmp_path):
    folder = users_files(tmp_path)
    start = "import gym, numpy as np\nenv = gym.make('MountainCar-v0'); env.reset()"
    path, work = folder / "main.py", FILE_WORK.format(top=repr(str(folder)))
    before = write(path, start, work) and contents(tmp_path)
    run = finished(path, python=OLD)
    assert contents(tmp_path) == before
    assert printed(run) == printed_by_python(path, OLD)


def test_a_notebook_that_jupyter_saved_prints_what_it_printed_there(tmp_path):
    cells = [
        "%load_ext autoreload\n%autoreload 2\n!echo hello > /dev/null\nALPHA = 0.5",
        CAR + "from IPython.display import display, clear_output\nQ = np.zeros((20, 3))\nQ.shape",
        "%%time\nstate, _ = env.reset(seed=1)\nfor _ in range(20):\n    row = Q[int(state[0] * 10)]\n"
        "    action = np.argmax(row)\n    state, reward, *_ = env.step(action)\n    row[action] += ALPHA * reward",
        "print(state.tolist(), Q.sum(), 'é')",
    ]
    saving = (
        "import json, sys, nbclient, nbformat.v4 as v4, nbformat\n"
        "book = v4.new_notebook(cells=[v4.new_markdown_cell('# A'), *map(v4.new_code_cell, json.loads(sys.argv[1]))])\n"
        "nbformat.write(nbclient.execute(book), sys.argv[2])"
    )
    variables = os.environ | {"IPYTHONDIR": str(tmp_path), "JUPYTER_RUNTIME_DIR": str(tmp_path)}
    subprocess.check_call([JUPYTER, "-c", saving, json.dumps(cells), path := tmp_path / "book.ipynb"], env=variables)
    (output,) = json.loads(path.read_text("utf-8"))["cells"][-1]["outputs"]
    run = finished(path)
    assert printed(run) == "".join(output["text"]).splitlines()
    assert run.value_map().min() < 0
    assert printed(mcgui.train(path, {"program.alpha": 0.25}).first_run) != printed(run)
