"""PyKEEN's half of `against_pykeen.py`. It runs in PyKEEN's environment, without tfkge."""

import contextlib
import math
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from pykeen import losses, models
from pykeen.evaluation import RankBasedEvaluator
from pykeen.training import SLCWATrainingLoop
from pykeen.training.callbacks import TrainingCallback
from pykeen.triples import CoreTriplesFactory

from measuring import Row, forget_peak, peak_gb, seconds, serve

TRAINING_BATCHES = (256, 512, 1024, 2048, 4096)
RANKING_BATCHES = (1, 4, 16, 64, 256)
TRIAL_SECONDS = 0.4

SMALL = partial(torch.nn.init.normal_, std=0.05)
BOTH_SMALL = {"entity_initializer": SMALL, "relation_initializer": SMALL}
# The constraints and penalties that pass over whole tables at each step are off.
OPTIONS: dict[str, Row] = {
    "TransE": BOTH_SMALL | {"entity_constrainer": None},
    "DistMult": BOTH_SMALL | {"entity_constrainer": None, "regularizer": None},
    "ComplEx": BOTH_SMALL | {"regularizer": None},
    "RotatE": {"entity_initializer": SMALL},
    "MuRE": {},
}


class TimeIsUp(Exception):
    pass


class Clock(TrainingCallback):
    """Counts the steps after the first, and lowers the rate over the second half of the time."""

    def __init__(self, budget: float, rate: float) -> None:
        super().__init__()
        self.budget, self.rate = budget, rate
        self.steps, self.started, self.seconds = -1, 0.0, 0.0

    def post_batch(self, *args: Any, **kwargs: Any) -> None:
        self.steps += 1
        self.started = self.started or time.perf_counter()
        self.seconds = time.perf_counter() - self.started
        if self.seconds > self.budget:
            raise TimeIsUp
        share = min(1, 2 - 2 * self.seconds / self.budget)
        self.optimizer.param_groups[0]["lr"] = share * self.rate


def train(job: Row, triples: CoreTriplesFactory, batch: int, budget: float) -> tuple[Any, float]:
    """The model after `budget` seconds, and the seconds that an epoch takes at that pace."""
    counts_complex_numbers = job["model"] in ("ComplEx", "RotatE")
    model = getattr(models, job["model"])(
        triples_factory=triples,
        embedding_dim=job["dim"] // (2 if counts_complex_numbers else 1),
        loss=getattr(losses, job["loss"])(**job["loss_options"]),
        random_seed=0,
        **OPTIONS[job["model"]],
    )
    sampling = {"num_negs_per_pos": job["negatives"], "corruption_scheme": ["tail"]}
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.parameters(), job["learning_rate"], fused=True),
        negative_sampler_kwargs=sampling,
        automatic_memory_optimization=False,
    )
    clock = Clock(budget, job["learning_rate"])
    with contextlib.suppress(TimeIsUp):
        loop.train(triples, 10**6, batch, callbacks=clock, use_tqdm=False)
    return model, clock.seconds / (clock.steps * batch) * 2 * triples.num_triples


def fastest(sizes: tuple[int, ...], cost: Callable[[int], float]) -> int:
    """Tries rising sizes until one is twice as slow. Takes the smallest near the best."""
    costs = {sizes[0]: cost(sizes[0])}
    for size in sizes[1:]:
        costs[size] = cost(size)
        if costs[size] > 2 * min(costs.values()):
            break
    return min(size for size in costs if costs[size] <= 1.05 * min(costs.values()))


def main(job: Row) -> Row:
    with np.load(job["arrays"]) as arrays:
        training, facts, sample = (
            torch.tensor(arrays[name]).long() for name in ("train", "facts", "sample")
        )
    triples = CoreTriplesFactory(training, *job["sizes"], create_inverse_triples=True)
    evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False)
    spread = facts[torch.randperm(len(facts))]

    def rank(asked: torch.Tensor, batch: int) -> Any:
        options = {"batch_size": batch, "additional_filter_triples": facts, "use_tqdm": False}
        return evaluator.evaluate(model, asked, **options)

    def seconds_per_triple(batch: int, duration: float) -> float:
        """From a call that lasts long enough, less what every call costs."""
        count = 4 * batch if batch < 16 else batch
        while (spent := seconds(partial(rank, spread[:count], batch)) - setup) < duration:
            count *= math.ceil(min(1.3 * duration / max(spent, 1e-3), 8))
        return spent / count

    def epoch_seconds(batch: int) -> float:
        return min(train(job, triples, batch, TRIAL_SECONDS)[1] for _ in range(2))

    model, _ = train(job, triples, TRAINING_BATCHES[0], TRIAL_SECONDS)
    batch = fastest(TRAINING_BATCHES, epoch_seconds)
    setup = seconds(lambda: rank(spread[:1], 1), 3)
    trial = cache(partial(seconds_per_triple, duration=TRIAL_SECONDS))
    ranking_batch = fastest(RANKING_BATCHES, trial)
    per_triple = min(trial(ranking_batch), seconds_per_triple(ranking_batch, 3 * TRIAL_SECONDS))
    forget_peak()
    model, epoch = train(job, triples, batch, job["budget"])
    return {
        "batch": batch,
        "ranking_batch": ranking_batch,
        "epoch_s": epoch,
        "test_s": setup + per_triple * job["test_triples"],
        "mrr": rank(sample, ranking_batch).get_metric("mrr"),
        "peak_gb": peak_gb(),
    }


if __name__ == "__main__":
    serve(main)
