"""PyKEEN's half of `convergence.py`. It runs in PyKEEN's environment, without tfkge."""

import time
from functools import partial
from typing import Any

import numpy as np
import torch
from pykeen import losses, models, training
from pykeen.evaluation import RankBasedEvaluator
from pykeen.regularizers import LpRegularizer
from pykeen.triples import CoreTriplesFactory

from measuring import Row, serve
from pykeen_side import OPTIONS

# After a validation that gains less, the rate falls by the factor. The third such ends the run.
LEAST_GAIN, FACTOR, FALLS = 0.002, 0.3, 2


def new_model(job: Row, triples: CoreTriplesFactory, new: CoreTriplesFactory) -> Any:
    options = OPTIONS.get(job["model"], {}) | job["options"]
    if weight := options.pop("n3", None):
        options["regularizer"] = LpRegularizer(weight=weight, p=3, normalize=True)
    if job["is_inductive"]:
        options["inference_factory"] = new
    loss = getattr(losses, job["loss"])(**job["loss_options"])
    return getattr(models, job["model"])(
        triples_factory=triples, loss=loss, random_seed=0, **options
    )


def main(job: Row) -> Row:
    """Each validation's seconds of training so far, and the MRRs on the whole of valid and test."""
    with np.load(job["arrays"]) as archive:
        arrays = {name: torch.tensor(archive[name]).long() for name in archive}
    factory = partial(CoreTriplesFactory, create_inverse_triples=True)
    triples = factory(arrays["train"], *job["sizes"])
    model = new_model(job, triples, factory(arrays["given"], *job["test_sizes"]))
    modes = ("training", "testing") if job["is_inductive"] else (None, None)
    optimizer = torch.optim.Adam(model.parameters(), job["learning_rate"], fused=True)
    options = {"optimizer": optimizer, "automatic_memory_optimization": False, "mode": modes[0]}
    if job["negatives"]:
        sampling = {"num_negs_per_pos": job["negatives"], "corruption_scheme": ["tail"]}
        loop = training.SLCWATrainingLoop(
            model=model, triples_factory=triples, negative_sampler_kwargs=sampling, **options
        )
    else:
        loop = training.LCWATrainingLoop(model=model, triples_factory=triples, **options)

    def mrr(split: str, mode: Any) -> float:
        evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False, mode=mode)
        known = {"additional_filter_triples": arrays[f"{split}_facts"], "use_tqdm": False}
        found = evaluator.evaluate(model, arrays[split], batch_size=job["ranking_batch"], **known)
        return found.get_metric("mrr")

    curve: list[Row] = []
    spent, falls = 0.0, 0
    while falls <= FALLS:
        started, epochs = time.perf_counter(), job["validate_every"] * (len(curve) + 1)
        loop.train(triples, epochs, job["batch"], continue_training=bool(curve), use_tqdm=False)
        spent += time.perf_counter() - started
        best = max((point["val_mrr"] for point in curve), default=0)
        found = {"val_mrr": mrr("valid", modes[0]), "test_mrr": mrr("test", modes[1])}
        curve.append({"seconds": spent, **found})
        if found["val_mrr"] < best + LEAST_GAIN:
            falls += 1
            loop.optimizer.param_groups[0]["lr"] *= FACTOR
    return {"curve": curve}


if __name__ == "__main__":
    serve(main)
