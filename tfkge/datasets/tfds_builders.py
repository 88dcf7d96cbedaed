"""TensorFlow Datasets builders. Importing this module registers them with `tfds.load`.

A record is a block of triples as ids, since a record for each triple is slow to write and to read;
`unbatch()` gives single triples. `info.metadata["graph"]` has the labels.
"""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from tfkge.datasets.benchmarks import BENCHMARKS, GRAPH_FILE, VERSION, Benchmark
from tfkge.datasets.graph import KnowledgeGraph
from tfkge.datasets.triples import Ids

_COLUMNS = ("head", "relation", "tail")
_TRIPLES_PER_RECORD = 10_000
_TFDS_SPLITS = {"train": "train", "validation": "valid", "test": "test"}


class _GraphMetadata(tfds.core.Metadata):
    def save_metadata(self, data_dir: str) -> None:
        self["graph"].save(Path(data_dir, GRAPH_FILE))

    def load_metadata(self, data_dir: str) -> None:
        self["graph"] = KnowledgeGraph.restore(Path(data_dir, GRAPH_FILE))


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS's bucket does not have these data sets, and asking it offline takes minutes."""


class _BenchmarkBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version(VERSION)
    benchmark: ClassVar[Benchmark]

    def __init__(self, *, graph: KnowledgeGraph | None = None, **kwargs: Any) -> None:
        """`graph` is the benchmark, if it has been read already."""
        super().__init__(**kwargs)
        self._graph = graph

    def download_and_prepare(self, **kwargs: Any) -> None:
        config = kwargs.pop("download_config", None) or tfds.download.DownloadConfig()
        super().download_and_prepare(
            download_config=config.replace(try_download_gcs=False), **kwargs
        )

    def prepare_quietly(self) -> None:
        """TFDS prints to standard output, which belongs to the caller's results."""
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            self.download_and_prepare()

    def _info(self) -> tfds.core.DatasetInfo:
        ids = tfds.features.Tensor(shape=(None,), dtype=np.int32, encoding="bytes")
        return _LocalInfo(
            builder=self,
            description=f"The {self.benchmark.name} link prediction benchmark.",
            features=tfds.features.FeaturesDict(dict.fromkeys(_COLUMNS, ids)),
            metadata=_GraphMetadata(),
            license=self.benchmark.credit,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        graph = self.info.metadata["graph"] = self._graph or self.benchmark.read()
        return {
            name: self._generate_examples(graph.split(split))
            for name, split in _TFDS_SPLITS.items()
        }

    def _generate_examples(self, triples: Ids) -> Iterator[tuple[int, dict[str, Ids]]]:
        for start in range(0, len(triples), _TRIPLES_PER_RECORD):
            block = triples[start : start + _TRIPLES_PER_RECORD]
            yield start, dict(zip(_COLUMNS, block.T, strict=True))


BUILDERS = {
    name: type(
        benchmark.tfds_name.title().replace("_", ""),
        (_BenchmarkBuilder,),
        {"name": benchmark.tfds_name, "benchmark": benchmark, "__module__": __name__},
    )
    for name, benchmark in BENCHMARKS.items()
}
