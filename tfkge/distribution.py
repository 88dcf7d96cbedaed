"""Chooses a `tf.distribute` strategy by name, lets workers agree, and divides work among them."""

import contextlib
import functools
import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfkge._support.errors import InputError, require
from tfkge._support.files import replacing
from tfkge._support.settings import STRATEGIES

#: The result of a task, by name.
Arrays = dict[str, np.ndarray]


def strategy(name: str = "auto") -> tf.distribute.Strategy:
    """`auto` uses the workers in `TF_CONFIG`, or else all GPUs. `mirrored` without any uses CPUs.

    With several workers, call this before any other use of TensorFlow.
    """
    require(name in STRATEGIES, "strategy", f"one of {STRATEGIES}", name)
    if name == "multi_worker" or (name == "auto" and _workers() > 1):
        return _multi_worker()
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return _mirrored(tuple(gpus or tf.config.list_logical_devices("CPU")))
    return tf.distribute.get_strategy()


def is_chief(chosen: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes files."""
    return not has_workers(chosen) or chosen.extended.should_checkpoint


def copy_from_chief(chosen: tf.distribute.Strategy, path: Path) -> None:
    """Each worker names a file. The chief's, if it exists, is copied to the others'."""
    if has_workers(chosen):
        content = _from_chief(chosen, path.read_bytes() if path.exists() else b"")
        if content and not is_chief(chosen):
            path.write_bytes(content)


def all_agree(chosen: tf.distribute.Strategy, text: str) -> bool:
    """Whether every worker has the same `text`. Every worker must call this."""
    if not has_workers(chosen):
        return True
    return len(set(_from_all(chosen, text.encode()))) == 1


def divided(
    chosen: tf.distribute.Strategy, tasks: Sequence[Callable[[], Arrays]], kept: Path | None = None
) -> Iterator[Arrays]:
    """Every task's result, in order. Workers take turns at the tasks, and all must call this.

    Args:
        kept: A folder in which the chief of several workers keeps the results, and finds them
            again after a kill.
    """
    if not has_workers(chosen):
        yield from (task() for task in tasks)
        return
    count = _workers()
    rank = _from_all(chosen, token := os.urandom(16)).index(token)
    for first in range(0, len(tasks), count):
        numbers = range(first, min(first + count, len(tasks)))
        paths = [kept / f"{i}.npz" for i in numbers] if kept and is_chief(chosen) else []
        if _from_chief(chosen, b"kept" * bool(paths and all(x.exists() for x in paths))):
            contents = [
                _from_chief(chosen, paths[i].read_bytes() if paths else b"")
                for i in range(len(numbers))
            ]
        else:
            own = io.BytesIO()
            if rank < len(numbers):
                arrays: dict[str, Any] = tasks[numbers[rank]]()
                np.savez(own, **arrays)
            contents = _from_all(chosen, own.getvalue())[: len(numbers)]
            for path, content in zip(paths, contents, strict=False):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(content)
        yield from (dict(np.load(io.BytesIO(content))) for content in contents)


@contextlib.contextmanager
def naming_lost_workers() -> Iterator[None]:
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
        raise ConnectionError("A worker was lost. Start all again to continue.") from error


def _from_chief(chosen: tf.distribute.Strategy, content: bytes) -> bytes:
    return b"".join(_from_all(chosen, content if is_chief(chosen) else b""))


@naming_lost_workers()
def _from_all(chosen: tf.distribute.Strategy, content: bytes) -> list[bytes]:
    """Each worker's content. Only the first of a worker's replicas sends it."""
    each = chosen.num_replicas_in_sync // _workers()

    def gathered(words: np.ndarray) -> np.ndarray:
        parts = chosen.experimental_distribute_values_from_function(
            lambda own: tf.constant(words[: 0 if own.replica_id_in_sync_group % each else None])
        )
        return chosen.gather(parts, axis=0).numpy()

    sizes = gathered(np.array([len(content)], np.int64))
    words = gathered(np.frombuffer(content + bytes(8 - len(content) % 8), np.int64))
    parts = np.split(words, np.cumsum(sizes // 8 + 1)[:-1])
    return [part.view(np.uint8)[:size].tobytes() for part, size in zip(parts, sizes, strict=True)]


def has_workers(chosen: tf.distribute.Strategy) -> bool:
    return isinstance(chosen, tf.distribute.MultiWorkerMirroredStrategy)


def _workers() -> int:
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG", "{}")).get("cluster", {})
        return sum(len(cluster.get(job, ())) for job in ("chief", "worker"))
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"TF_CONFIG is not a cluster's JSON: {error}") from error


@functools.cache  # Two mirrored strategies in one process can confuse their collective operations.
def _mirrored(devices: tuple[tf.config.LogicalDevice, ...]) -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy(list(devices))


@functools.cache
def _multi_worker() -> tf.distribute.Strategy:
    if not _workers():
        raise InputError("The strategy multi_worker needs TF_CONFIG to name the workers.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, RuntimeError) as error:
        raise InputError(f"Cannot join the workers in TF_CONFIG: {error}") from error
