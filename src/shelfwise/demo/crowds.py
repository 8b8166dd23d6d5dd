"""Virtual users in the demo's shop. They look, click, buy and answer surveys, through the public API."""

import threading
import time
from itertools import count

import numpy as np
import polars as pl

from shelfwise.api.responses import Prompt
from shelfwise.client import Client
from shelfwise.selection.contenders import Side
from shelfwise.simulation.crowd import Crowd
from shelfwise.simulation.draws import Draws
from shelfwise.simulation.remote import LIVE, RemoteStorefront
from shelfwise.simulation.settings import Run
from shelfwise.simulation.world import World
from shelfwise.snapshot.ledger import dense

USERS, TOGETHER = 1500, 20
RUSH_PAGES, RUSH_SECONDS, LULL_SECONDS = 4000, 0.25, 15  # the last two are for each group of visitors
EMAIL_EVERY = 4
ANSWER_NOISE = 0.12


class Crowds(threading.Thread):
    """A rush, which fills the screens, and then a trickle until it is stopped."""

    def __init__(self, world: World, client: Client) -> None:
        super().__init__(daemon=True)
        self._world, self._client, self._random = world, client, np.random.default_rng(0)
        self.rushed, self._stopping = threading.Event(), threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        users = np.arange(len(self._world.people.ids))[:USERS]
        crowd = Crowd(self._world, Draws(0), users, 0)
        home, email = (
            RemoteStorefront(self._client, Side(LIVE, placement=own), Run(), {}) for own in ("home", "email")
        )
        try:
            for turn in count():
                began, front = time.monotonic(), home if turn % EMAIL_EVERY else email
                front.record(
                    crowd.visit(front, turn, self._random.choice(users, min(TOGETHER, len(users)), False))
                )
                for user, prompt in front.prompts:
                    self._answer(user, prompt)
                if turn * TOGETHER >= RUSH_PAGES:
                    self.rushed.set()
                pause = LULL_SECONDS if self.rushed.is_set() else RUSH_SECONDS
                if self._stopping.wait(began + pause - time.monotonic()):
                    return
        except Exception as error:
            self.error = error
        finally:
            self.rushed.set()

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def _answer(self, user: str, prompt: Prompt) -> None:
        """The annoyed answer most, which is what the correction is for."""
        world, asked = self._world, pl.DataFrame({"user": [user], "item": [prompt.item_id]})
        numbers = asked.select(
            dense(pl.col("user"), world.people.ids), dense(pl.col("item"), world.goods.ids)
        )
        [felt] = world.opinions(*numbers.to_numpy().T).satisfaction
        if self._random.random() < 0.9 - 0.6 * felt:
            place = np.clip(felt + self._random.normal(0, ANSWER_NOISE), 0, 0.999)
            answer = prompt.answers[int(place * len(prompt.answers))]
            reasons = prompt.reasons.get(answer)
            self._client.answer(
                prompt.prompt_id, answer, str(self._random.choice(reasons)) if reasons else None
            )
