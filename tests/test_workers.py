"""Work sent to a real Dask cluster, whose workers are processes on the loopback address."""

import json
import os
import signal
import socket

import joblib
import pytest
from distributed import Client, LocalCluster

from errbound import CertifiedClassifier, InputError, workers
from errbound.cli import run


@pytest.fixture(scope="module")
def client(fitted):  # `fitted` has compiled the loops, so the workers need not
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_command_gives_the_certificate_of_a_local_run(client, patients, tmp_path, capsys):
    X, y = patients(150)
    X.assign(outcome=y).to_csv(tmp_path / "rows.csv", index=False)
    words = ["fit", str(tmp_path / "rows.csv"), "--target", "outcome", "--json"]

    def certificate(*more):
        assert run([*words, *more]) == 0
        return json.loads(capsys.readouterr().out)["certificate"]

    before = tasks_run(client)
    assert certificate("--scheduler", client.scheduler.address) == certificate()
    assert tasks_run(client) >= before + 18


def test_a_fit_survives_the_loss_of_a_worker(client, fitted, patients):
    victim, lost = min(client.run(os.getpid).values()), []

    def kill_one(done, steps):
        if done == 1:
            os.kill(victim, signal.SIGKILL)
            lost.append(victim)

    with client.as_current(), joblib.parallel_config(backend="dask"):
        model = CertifiedClassifier(n_jobs=2).fit(*patients(240), progress=kill_one)
    assert lost
    assert victim not in client.run(os.getpid).values()
    assert model.certificate_ == fitted.certificate_


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"), workers.on_cluster(address, 1):
            pass
