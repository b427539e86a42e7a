import numpy as np
import pytest
from cluster_work import FatalScore, compilations, sum_or_die
from samples import objects
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from trained import command, save_dataset, small_hmax

from spinnhmax import cluster
from spinnhmax.backends.fast import Fast
from spinnhmax.errors import BackendError
from spinnhmax.parallel.workers import in_batches

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
LOOPBACK["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=folder, silence_logs=50, **LOOPBACK
        ) as workers,
        distributed.Client(workers) as client,
    ):
        client.amm.stop()  # or every few seconds, Dask may take away an idle worker's copies
        yield client


def test_each_worker_compiles_the_network_once(client):
    model, (recordings, _) = small_hmax().recogniser_, objects(10, seed=1)
    before = client.run(compilations)
    with cluster(client):
        scores = list(model.scores(recordings, Fast()))
    gained = [count - before[worker] for worker, count in client.run(compilations).items()]
    assert max(gained) == 1
    np.testing.assert_array_equal(scores, list(model.scores(recordings, Fast(1))))


def test_training_gives_the_same_model(client):
    with cluster(client):
        trained = clone(small_hmax()).set_params(n_jobs=-1).fit(*objects(16))
    for name in "readout", "baseline":
        ours, theirs = (getattr(model.recogniser_, name) for model in (trained, small_hmax()))
        np.testing.assert_array_equal(ours.weights, theirs.weights)


def test_evaluate_takes_a_scheduler(client, tmp_path, capsys):
    small_hmax().save(tmp_path / "model.npz")
    line = "evaluate", tmp_path / "model.npz", save_dataset(tmp_path / "d", *objects(3)), "--json"
    with distributed.get_task_stream(client) as tasks:
        remote, _ = command(capsys, *line, "--scheduler", client.scheduler.address)
    assert remote == command(capsys, *line, "--jobs", 1)[0]
    assert tasks.data


def test_a_search_survives_a_killed_worker(client, tmp_path):
    X, y = objects(8)
    model, grid = clone(small_hmax()).set_params(n_jobs=-1), {"penalty": [0.1, 100]}
    with cluster(client):
        search = GridSearchCV(model, grid, scoring=FatalScore(tmp_path / "died"), cv=2, refit=False)
        remote = search.fit(X, y).cv_results_
    assert (tmp_path / "died").exists()
    local = search.set_params(scoring=None).fit(X, y).cv_results_
    for key in "split0_test_score", "split1_test_score":
        np.testing.assert_array_equal(remote[key], local[key])


def test_batches_survive_a_killed_worker(client, tmp_path):
    with cluster(client):
        sums = list(in_batches(sum_or_die, range(1600), -1, tmp_path / "died"))
    assert (tmp_path / "died").exists()
    assert sums == [sum(range(at, at + 32)) for at in range(0, 1600, 32)]


def test_an_error_on_a_worker_reaches_the_caller(client):
    with cluster(client), pytest.raises(TypeError, match="unsupported operand"):
        list(in_batches(sum, ["a", "b"], -1))


def test_a_cluster_without_workers_or_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("spinnhmax.parallel.cluster.PATIENCE_S", 1)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        distributed.Client(empty) as idle,  # a busy computer may take over a second to connect
    ):
        address = empty.scheduler_address
        with pytest.raises(BackendError, match="has no workers"), cluster(idle):
            list(in_batches(sum, range(10), -1))
    with pytest.raises(BackendError, match="No Dask scheduler answers"), cluster(address):
        pass
