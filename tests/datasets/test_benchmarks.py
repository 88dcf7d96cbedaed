import dataclasses
import functools
import hashlib
import http.server
import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow_datasets as tfds

from helpers import shared_file
from tfkge import InputError
from tfkge.datasets import BENCHMARKS, benchmarks, load, tfds_builders

SPLITS = {"train": "01\tr\t1\r\n1\tr\t2\r\n", "valid": "2\tr\t01\r\n", "test": "2\tr\t3\r\n"}


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A tiny stand-in for YAGO3-10, in the folder of archives."""
    path = tmp_path / "archives" / "YAGO3-10.tar.gz"
    path.parent.mkdir()
    with tarfile.open(path, "w:gz") as tar:
        for split, text in SPLITS.items():
            member = tarfile.TarInfo(f"{split}.txt")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    stand_in = dataclasses.replace(BENCHMARKS["yago3-10"], sha256=checksum)
    monkeypatch.setitem(BENCHMARKS, "yago3-10", stand_in)
    monkeypatch.setattr(tfds_builders.BUILDERS["yago3-10"], "benchmark", stand_in)
    return path


@pytest.fixture
def server(archive, monkeypatch):
    """Serves the folder of archives on loopback, in place of the web."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        monkeypatch.setattr(benchmarks, "BASE_URL", f"http://127.0.0.1:{httpd.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TFKGE_ARCHIVES")
        yield
        httpd.shutdown()


def test_a_download_is_prepared_once_and_quietly(server, archive, capsys):
    graph = load("YAGO3-10")
    assert graph.vocabulary.entities == ("01", "1", "2", "3")
    assert graph.test.tolist() == [[2, 0, 3]]
    assert capsys.readouterr().out == ""
    archive.unlink()
    assert load("yago3-10").fingerprint == graph.fingerprint


def test_several_first_loads_can_run_at_once(archive):
    with ThreadPoolExecutor(3) as pool:
        graphs = list(pool.map(load, ["yago3-10"] * 3))
    assert [graph.test.tolist() for graph in graphs] == [[[2, 0, 3]]] * 3


def test_tfds_loads_it_from_the_folder_of_archives(archive, tmp_path):
    data, info = tfds.load("tfkge_yago3_10", split="train", data_dir=tmp_path, with_info=True)
    rows = [(t["head"], t["relation"], t["tail"]) for t in data.unbatch().as_numpy_iterator()]
    assert rows == [(0, 0, 1), (1, 0, 2)]
    assert info.metadata["graph"].vocabulary.relations == ("r",)


def test_a_failed_download_says_which_file_to_put_where(server):
    with pytest.raises(InputError, match=r"Put http.*/WN18RR.tar.gz in a folder.*TFKGE_ARCHIVES"):
        load("wn18rr")


def test_a_missing_or_altered_archive_is_refused(archive):
    with pytest.raises(InputError, match=r"umls.tar.gz in .*archives"):
        load("umls")
    archive.write_bytes(archive.read_bytes() + b"!")
    with pytest.raises(InputError, match="checksum"):
        load("yago3-10")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("wn18rr", (40_943, 11, 86_835, 3_034, 3_134, 3_134 - 210)),
        ("fb15k-237", (14_541, 237, 272_115, 17_535, 20_466, 20_438)),
        ("umls", (135, 46, 5_216, 652, 661, 661)),
    ],
)
def test_the_real_archives(name, sizes, monkeypatch):
    monkeypatch.setenv("TFKGE_ARCHIVES", str(shared_file("data/archives")))
    graph = load(name)
    splits = (graph.train, graph.valid, graph.test, graph.split("test", "seen"))
    assert (graph.num_entities, graph.num_relations, *map(len, splits)) == sizes
