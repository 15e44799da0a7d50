"""Draw the picture on each environment's page: `python docs/pictures.py`.

A picture is the environment's own rendering of one episode under the guideline rule.
"""

from pathlib import Path

import gymnasium as gym
from PIL import Image

from psych_envs.catalog import ENVIRONMENTS

SEED = 0


def picture(env_id: str) -> Image.Image:
    """The last frame of an episode."""
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=SEED)
    ended = False
    while not ended:
        _, _, terminated, truncated, _ = env.step(env.unwrapped.guideline_action())
        ended = terminated or truncated
    return Image.fromarray(env.render())


if __name__ == "__main__":
    for env_id, (folder, keywords) in ENVIRONMENTS.items():
        if not keywords:  # An id that fixes keywords shares the page of the one that does not.
            name = folder.replace("_", "-")
            picture(env_id).save(Path(__file__).parent / "images" / f"{name}.png", optimize=True)
