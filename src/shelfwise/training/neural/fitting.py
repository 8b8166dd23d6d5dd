"""The training loop: on a GPU where there is one, and resumable."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from shelfwise.core.bundles import parts_of
from shelfwise.core.files import atomically
from shelfwise.core.progress import notices
from shelfwise.core.threads import thread_count
from shelfwise.training.neural.modules import on_device
from shelfwise.training.tutor import Run

WARM_UP = 0.05  # of a stage's steps
DECAY = 0.1
CHECKPOINT_SECONDS = 20


class Stage(NamedTuple):
    loss: Callable[[Any], Tensor]
    batches: Sequence[Any]
    epochs: int
    rate: float


def fit(module: nn.Module, stages: Sequence[Stage], run: Run, decay: float = DECAY) -> None:
    """A run that was cut short goes on from its checkpoint, and ends as if it never had been."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(thread_count())
    module.to(device).train()
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=decay, fused=True)
    steps, done = _steps(stages, run.seed), 0
    checkpoint = run.checkpoints / f"{_digest(module, stages, run)}.pt" if run.checkpoints else None
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        module.load_state_dict(state["module"])
        optimiser.load_state_dict(state["optimiser"])
        notices.info(f"Going on with {run.name} from step {(done := state['done']):,} of {len(steps):,}.")
    with run.progress.task(
        f"Training {run.name} on the {'GPU' if device.type == 'cuda' else 'CPU'}", len(steps)
    ) as advance:
        advance(done)
        saved = time.monotonic()
        for number, (loss, batch, rate) in enumerate(steps[done:], done + 1):
            torch.manual_seed(run.seed + number)
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            loss(on_device(batch, device)).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            if checkpoint and (time.monotonic() - saved >= CHECKPOINT_SECONDS or number == len(steps)):
                checkpoint.parent.mkdir(exist_ok=True)
                with atomically(checkpoint) as staged:
                    torch.save(
                        {"module": module.state_dict(), "optimiser": optimiser.state_dict(), "done": number},
                        staged,
                    )
                saved = time.monotonic()
            advance(1)
    module.eval()


def _steps(stages: Sequence[Stage], seed: int) -> list[tuple[Callable[[Any], Tensor], Any, float]]:
    """Each stage warms up, and then cools along a cosine."""
    random, steps = np.random.default_rng(seed), []
    for loss, batches, epochs, rate in stages:
        order = [place for _ in range(epochs) for place in random.permutation(len(batches))]
        for number, place in enumerate(order, 1):
            share = number / (len(order) + 1)
            steps.append(
                (loss, batches[place], rate * min(share / WARM_UP, (1 + math.cos(math.pi * share)) / 2))
            )
    return steps


def _digest(module: nn.Module, stages: Sequence[Stage], run: Run) -> str:
    """Of all that the result depends on, so that no other run's checkpoint is taken up."""
    digest = hashlib.sha256(
        msgspec.json.encode([run.name, run.seed, run.settings, [own[2:] for own in stages]])
    )
    for tensor in (*module.parameters(), *module.buffers()):
        digest.update(tensor.detach().cpu().numpy().tobytes())
    for batch in (batch for stage in stages for batch in stage.batches):
        for _, array in parts_of(batch):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]
