"""Stepping a task's equations as plain Python, with noise that the test chooses."""

import numpy as np

from psych_envs.catalog import configure
from psych_envs.engine.batch import Engine


def admitted(env_id, patient=None, **kwargs):
    """The task, a patient just after reset, and the parameters; records allow `s.mood = 40`."""
    engine = Engine(configure(env_id, **kwargs), 1)
    engine.reset([0], patient=patient)
    return engine.config.task, engine.state.view(np.recarray)[0], engine.config.parameters


def step_by_hand(task, s, p, action, **noise):
    """One step with normal draws of 0 and uniform draws of 0.5, unless given. Returns `ended`."""
    draws = np.zeros(1, task.noise_layout.dtype).view(np.recarray)[0]
    for name, field in task.noise_layout.fields.items():
        draws[name] = noise.pop(name, 0.5 if field.role == "uniform" else 0.0)
    assert not noise, f"no such noise: {noise}"
    task.prescribe(s, p, np.asarray(action, float) if task.continuous else action)
    ended = task.respond(s, p, draws)
    s.step += 1
    task.chart(s, p)
    return ended
