"""Migrating a saved run from format version 1 to version 2."""

import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcgui.core.records import Array

State = dict[str, Array]
Tables = Mapping[str, Any]  # Of a configuration, with every value.

_TRAIL_LENGTH = 1024
_STREAM_INCREMENT = 0x9E3779B97F4A7C15
_BAIRD_STATES, _LOWER_STATE = 7, 6
_TRANSITION = ("position", "velocity", "next_position", "next_velocity")
_RENAMED = {"learner.": "agent.", "slopes.turned_": "slopes.transposed_"}


def _record_dtype(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def _floats(*names: str) -> dict[str, str]:
    """Record fields of 64-bit floats, by name."""
    return dict.fromkeys(names, "<f8")


def _integers(*names: str) -> dict[str, str]:
    """Record fields of 64-bit integers, by name."""
    return dict.fromkeys(names, "<i8")


def _flags(*names: str) -> dict[str, str]:
    """Record fields of booleans, by name."""
    return dict.fromkeys(names, "?")


# Records were stored as raw bytes, in these layouts.
_STREAMS = dict.fromkeys(("world", "choices", "learner.stream"), _record_dtype(counter="<u8"))
_BAIRD_RECORDS = _STREAMS | {
    "clock": _record_dtype(**_integers("steps", "rows", "next_row_at", "state", "last_state"), diverged="?"),
    "records": _record_dtype(**_floats("estimate", "next_value", "error", "ratio", "share", "extra")),
    "learner.follow_on": _record_dtype(**_floats("previous", "gathered")),
}
_BATCH_RECORDS = _STREAMS | {
    "clock": _record_dtype(**_integers("steps", "rows"), **_flags("settled", "singular", "diverged")),
    "samples": _record_dtype(**_floats(*_TRANSITION, "reward"), action="u1", terminated="?"),
}
_ONLINE_RECORDS = _STREAMS | {
    "clock": _record_dtype(
        **_integers("steps", "rows", "time", "successes"),
        **_floats("episode_return", "epsilon_factor", "step_size_factor"),
        **_flags("under_way", "terminated", "diverged"),
    ),
    "trail": _record_dtype(
        **_floats("position", "velocity", "reward", "reverse", "coast", "forward"), **_integers("action", "reason")
    ),
    "updates": _record_dtype(**_floats("estimate", "next_value", "target", "error")),
    "learner.q.traces.totals": _record_dtype(**_floats("scale", "owed"), live_count="<i8"),
    "learner.counts": _record_dtype(**_integers("steps", "stored", "updates"), updated="?"),
}
_EXPERIENCE = _record_dtype(**_floats(*_TRANSITION, "rewards", "next_weight"), action="<i8")
_TRUE_ONLINE_MEMORY = _record_dtype(**_floats("old_value", "drift"))


def run_1(arrays: dict[str, Any]) -> dict[str, Any]:
    """Migrate the arrays of a saved run from version 1 to version 2."""
    config = tomllib.loads(arrays["config"].item())
    old = {name.removeprefix("state/"): array for name, array in arrays.items() if name.startswith("state/")}
    if config["learner"]["kind"] in ("td", "tdc", "emphatic-td"):
        state = _baird_state(_as_records(old, _BAIRD_RECORDS), config)
    elif config["learner"]["kind"] in ("fitted-q", "lspi"):
        state = _as_records(old, _BATCH_RECORDS)
        state["samples"] = _with_whole_states(state["samples"])
    else:
        state = _online_state(_as_records(old, _ONLINE_RECORDS), config)
    for name, array in state.items():
        # Sparse weights and traces have gained a spare element. Those stored by their places need nothing.
        is_flat = array.ndim == 1 and name.endswith(("q.weights", "q.traces.stored", "q.traces.live"))
        if is_flat and f"places/{name}" not in arrays:
            state[name] = np.pad(array, (0, 1))
    rest = {_renamed(name): array for name, array in arrays.items() if not name.startswith("state/")}
    return rest | {f"state/{_renamed(name)}": array for name, array in state.items()}


def _renamed(name: str) -> str:
    """Version 2's name for an array of a version 1 run."""
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name


def _as_records(state: State, layouts: Mapping[str, np.dtype]) -> State:
    """A state whose raw bytes are viewed as records with these layouts."""
    return {name: array.view(layouts[name]) if name in layouts else array for name, array in state.items()}


def _columns_by_field(records: Array) -> State:
    return {name: records[name] for name in records.dtype.names or ()}


def _records(fields: Mapping[str, Array]) -> Array:
    """A structured array made from a column for each field."""
    columns = list(fields.items())
    records = np.zeros(len(columns[0][1]), [(name, column.dtype, column.shape[1:]) for name, column in columns])
    for name, column in columns:
        records[name] = column
    return records


def _with_whole_states(transitions: Array) -> Array:
    """Transitions whose positions and velocities are joined into `state` and `next_state`."""
    fields = _columns_by_field(transitions)
    numbers = np.column_stack([fields.pop(name) for name in _TRANSITION])
    return _records(fields | {"state": numbers[:, :2], "next_state": numbers[:, 2:]})


def _value_at_step(config: Tables, key: str, step: int) -> Any:
    """A setting's value at a step, after any mid-run edits."""
    table, _, name = key.partition(".")
    edited = [edit["value"] for edit in config.get("edits", []) if edit["key"] == key and edit["step"] <= step]
    return edited[-1] if edited else config[table][name]


def _online_state(state: State, config: Tables) -> State:
    """Migrate the state of a version 1 run that learned online on the car."""
    clock, trail, kind = state.pop("clock").copy(), state.pop("trail"), config["learner"]["kind"]
    time, stream = int(clock["time"][0]), state.pop("choices")
    if clock["rows"][0] == 0:
        clock["epsilon_factor"] = clock["step_size_factor"] = 1.0
    if time == 0 and clock["under_way"][0]:
        epsilon = _value_at_step(config, "learner.epsilon", clock["steps"][0]) * clock["epsilon_factor"][0]
        stream = _rewound_stream(stream, trail[0]["reason"], epsilon)
    latest = trail[[each % _TRAIL_LENGTH for each in sorted((time - 1, time), key=lambda each: each % 2)]]
    values = np.column_stack([latest["reverse"], latest["coast"], latest["forward"]])
    state |= {
        "clock": _records(_columns_by_field(clock) | {"episodes": clock["rows"]}),
        "trail.states": np.column_stack([trail["position"], trail["velocity"]]),
        "trail.actions": trail["action"].copy(),
        "trail.rewards": trail["reward"].copy(),
        "visits.counts": state.pop("visits"),
        "agent.policy.choices": _records({"values": values, "action": latest["action"], "reason": latest["reason"]}),
        "agent.policy.stream": stream,
    }
    if kind in ("neural-q", "dqn"):
        state["agent.q.seen"] = np.column_stack([latest["position"], latest["velocity"]])
    if kind == "dqn":
        state["learner.memory"] = _with_whole_states(state["learner.memory"].view(_EXPERIENCE))
    elif kind == "neural-q":
        output, hidden = np.split(state.pop("learner.q.weights"), [3])
        state |= {"agent.q.hidden_weights": hidden, "agent.q.output_weights": output}
        state["agent.q.product"] = np.einsum("iu,au->ia", hidden, output)
    elif kind == "true-online-sarsa":
        # Its memory held the Q_old that the latest step used. It now holds the one for the next.
        used, updates = state["learner.memory"].view(_TRUE_ONLINE_MEMORY)["old_value"], state["updates"]
        state["learner.memory"] = _records({"old_value": updates["next_value"]})
        state["updates"] = _records(_columns_by_field(updates) | {"old_value": used})
    return state


def _rewound_stream(stream: Array, reason: int, epsilon: float) -> Array:
    """The state of an old run's random generator as it was before the episode's first action was chosen.

    Version 1 chose that as the episode began; now its first step does.
    """
    is_tie, explored = reason == 1, reason >= 2
    draws = int(epsilon > 0) + int(is_tie or explored)
    return np.array([((int(stream["counter"][0]) - draws * _STREAM_INCREMENT) % 2**64,)], stream.dtype)


def _baird_state(state: State, config: Tables) -> State:
    """Migrate the state of a version 1 run on Baird's counterexample. Visits were not counted, so they start at 0."""
    old, is_expected = state["clock"], config["learner"]["expected"]
    steps, now, last = (int(old[name][0]) for name in ("steps", "state", "last_state"))
    time, rows = (0, _BAIRD_STATES) if is_expected else (steps, 1)
    clock = _records(_columns_by_field(np.zeros(1, _ONLINE_RECORDS["clock"])) | {"episodes": np.zeros(1, np.int64)})
    clock["steps"], clock["rows"], clock["diverged"], clock["time"] = steps, old["rows"], old["diverged"], time
    clock["epsilon_factor"] = clock["step_size_factor"] = 1.0
    clock["under_way"] = old["rows"][0] > 0 and not is_expected
    states, actions = np.zeros((_TRAIL_LENGTH, 1)), np.zeros(_TRAIL_LENGTH, np.int64)
    states[(time - 1) % _TRAIL_LENGTH], states[time % _TRAIL_LENGTH] = last, now
    actions[(time - 1) % _TRAIL_LENGTH] = now == _LOWER_STATE  # Only the solid action leads there.
    records, carried = state["records"][:rows], np.zeros((rows, 0))
    if config["learner"]["kind"] == "td" and not is_expected:  # Room for a trace.
        carried = np.zeros((1, len(state["learner.weights"])))
    if "learner.follow_on" in state:
        carried = _arrival_ratios(config, steps)[:, None] * state["learner.follow_on"]["previous"]
        carried = carried if is_expected else carried[[now]]
    w, v = state["learner.weights"], state.get("learner.secondary", np.zeros(0))
    new = {
        "agent.predictor.weights.w": w,
        "agent.predictor.weights.v": v,
        "agent.predictor.carried": carried,
        "agent.world": state["world"],
        "world": state["world"],
        "recorder.values": np.zeros(_BAIRD_STATES),
        "recorder.next_row": _records({"step": old["next_row_at"]}),
        "visits.counts": np.zeros(_BAIRD_STATES, np.int64),
        "updates": _records({name: records[name] for name in ("estimate", "next_value", "error", "extra")}),
        "trail.states": states,
        "trail.actions": actions,
        "trail.rewards": np.zeros(_TRAIL_LENGTH),
        "clock": clock,
    }
    if is_expected:  # Each sweep fills these before it reads them.
        scratch = {"changes.w": w, "changes.v": v, "departing": carried, "trace": w}
        new |= {f"agent.sweeper.{name}": np.zeros_like(like) for name, like in scratch.items()}
    return new


def _arrival_ratios(config: Tables, step: int) -> Array:
    """For each of Baird's states, the importance ratio ρ of the action that leads to it."""
    target, behaviour = (_value_at_step(config, f"env.{policy}_solid", step) for policy in ("target", "behaviour"))
    return np.where(np.arange(_BAIRD_STATES) == _LOWER_STATE, target / behaviour, (1 - target) / (1 - behaviour))
