"""The oracle of EscitalopramPKPD-v0: a search over dose plans, with every trait known."""

from psych_envs.core.planning import Event, Search
from psych_envs.envs.escitalopram_pkpd.clinic import ACTIONS, ORDER_LEVEL
from psych_envs.envs.escitalopram_pkpd.parameters import Parameters


def oracle(p: Parameters) -> Search:
    """The settings of the search."""
    return Search(
        depth=26,
        first_trials=60,
        trials=30,
        scenarios=4,
        ending=Event("dropout", 1e-12, "dropout_chance"),
        # It knows the true level, so it orders none.
        actions=tuple(action for action in range(len(ACTIONS)) if action != ORDER_LEVEL),
    )
