"""The oracle of DepressionSwitch-v0: a search over drug plans, with every response known."""

import math

from psych_envs.core.planning import Search
from psych_envs.envs.depression_switch.parameters import Parameters, steps


def oracle(p: Parameters) -> Search:
    """Search whole episodes, since the return depends on the symptom score of the last day."""
    return Search(depth=steps(p), first_trials=80, revise_every=math.ceil(steps(p) / 4))
