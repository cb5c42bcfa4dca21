"""Absent, silent and restarted servers, wrong credentials, and Ctrl-C."""

import contextlib
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent import futures
from pathlib import Path

import fitd
import grpc
import pytest
from fitd import _api

from conftest import BIN, ROOT
from programs import serving

SLOW = {"target": "species", "learner": "auto", "time_limit": 60}


@contextlib.contextmanager
def raises(reason, match=None):
    with pytest.raises(fitd.FitdError, match=match) as refusal:
        yield
    assert pickle.loads(pickle.dumps(refusal.value)).reason == reason


@contextlib.contextmanager
def fake_server(answer):
    """It is healthy, and `answer(name, request, context)` gives the bytes of every other call."""

    class Handler(grpc.GenericRpcHandler):
        def service(self, details):
            name = details.method.rpartition("/")[2]

            def handle(requests, context):
                yield b"\x08\x01" if name == "Check" else answer(name, next(requests), context)

            return grpc.stream_stream_rpc_method_handler(handle)

    server = grpc.server(futures.ThreadPoolExecutor(4), [Handler()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(0)


def test_no_server(birds):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
    client = fitd.Client(address, retry_for=0.1)
    for call in (client.health, client.list_jobs, lambda: client.train(birds, "m", target="sex")):
        with raises("UNREACHABLE", address):
            call()


def test_a_silent_server_times_out(birds):
    released = threading.Event()
    with fake_server(lambda *call: released.wait() and b"") as address:
        client = fitd.Client(address, timeout=0.2)
        for call in (client.list_jobs, lambda: client.upload_dataset("d", birds)):
            with raises("TIMED_OUT", "timeout="):
                call()
        released.set()


def test_a_slow_source_is_not_the_servers_silence(server):
    class Slow(io.BytesIO):
        def read(self, size):
            time.sleep(1.3 if self.tell() == 0 else 0)
            return super().read(size)

    client = fitd.Client(server.address, timeout=1)
    assert client.upload_dataset("slow", Slow(b"x\n1\n2\n")).rows == 2


def test_a_source_that_fails_stores_nothing(client):
    class Failing(io.BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    with pytest.raises(ZeroDivisionError):
        client.upload_dataset("partial", Failing(b"x\n1\n2\n"))
    with raises("DATASET_NOT_FOUND"):
        client.get_dataset("partial")
    with raises("LOCAL_FILE", "absent.csv"):
        client.upload_dataset("partial", "absent.csv")


def test_only_safe_calls_are_repeated():
    seen = []

    def fail_every_other(name, request, context):
        seen.append((name, request))
        if len(seen) % 2 == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "restarting")
        return b""

    with fake_server(fail_every_other) as address:
        client = fitd.Client(address)
        client.start_training("dataset:d", "m", target="y")
        assert len(seen) == 2 and seen[0] == seen[1]
        assert _api.message_class("TrainRequest").FromString(seen[0][1]).request_id
        for change in (client.rollback, client.unalias, client.delete_versions, client.delete_job):
            seen.clear()
            with raises("UNREACHABLE"):
                change("m@prod")
            assert len(seen) == 1


def test_a_backup_cannot_write_elsewhere(tmp_path):
    piece = _api.build("BackupResponse", {"path": "../escaped", "content": b"x"})
    with fake_server(lambda *call: piece.SerializeToString()) as address, raises(""):
        fitd.Client(address).backup(tmp_path / "backup")
    assert list(tmp_path.iterdir()) == []


def test_tokens_and_tls(tmp_path, birds):
    key, certificate, tokens = tmp_path / "key", tmp_path / "certificate", tmp_path / "tokens"
    subject = ["-subj", "/CN=fitd", "-addext", "subjectAltName=IP:127.0.0.1"]
    create = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*create, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tokens.write_text(f"web predict {'a' * 32}\n")
    flags = ["--tokens-file", tokens, "--tls-cert", certificate, "--tls-key", key]
    with serving(BIN, tmp_path / "data", *flags) as server:
        client = fitd.Client(server.address, token="a" * 32 + "\n", ca_cert=certificate)
        assert client.list_learners()
        with raises("NOT_ALLOWED", "role"):
            client.train(birds, "m", target="sex")
        with pytest.raises(fitd.FitdError, match="token") as refusal:
            fitd.Client(server.address, token="wrong", ca_cert=certificate).list_learners()
        assert refusal.value.code == grpc.StatusCode.UNAUTHENTICATED and refusal.value.reason
        with raises("UNREACHABLE"):
            fitd.Client(server.address, retry_for=0).health()
    with raises("INVALID_CREDENTIALS"):
        fitd.Client(ca_cert=tokens)


def test_a_job_is_followed_across_a_restart(tmp_path, birds):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
    command = [BIN / "fitd", "--data-dir", tmp_path, "--listen", address]
    client = fitd.Client(address)
    with futures.ThreadPoolExecutor() as pool, subprocess.Popen(command) as first:
        training = pool.submit(client.train, birds, "m", **SLOW | {"time_limit": 1})
        while not any(job.state == "running" for job in client.list_jobs()):
            time.sleep(0.01)
        first.kill()
        first.wait()
        with subprocess.Popen(command) as second:
            try:
                assert str(training.result()) == "m:1"
            finally:
                second.terminate()


@pytest.mark.parametrize(("choice", "state"), [("cancel", "cancelled"), ("detach", "running")])
def test_ctrl_c_cancels_or_detaches(birds, capsys, choice, state):
    printed = []

    def interrupt_once_the_bar_shows():
        while "%" not in "".join(printed):
            printed.append(capsys.readouterr().err)
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    with fitd.local(progress=True) as client:
        threading.Thread(target=interrupt_once_the_bar_shows).start()
        with pytest.raises(KeyboardInterrupt) as interrupt:
            client.train(birds, "m", on_interrupt=choice, **SLOW)
        (job,) = client.list_jobs()
        assert job.state == state and job.id in interrupt.value.__notes__[0]
        client.cancel_job(job)
        with raises("JOB_CANCELLED"):
            client.watch_job(job)


def test_a_local_server_is_private_and_goes_however_python_ends(tmp_path):
    script = "import fitd; c = fitd.local(); print(c.server, flush=True); input()"
    environment = {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT / "client/python")}
    environment |= {"FITD_DATA_DIR": str(tmp_path / "other"), "FITD_ROLE": "work"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | environment, **pipes
    ) as python:
        stranger = fitd.Client(python.stdout.readline().strip(), retry_for=0)
        with pytest.raises(fitd.FitdError, match="token"):
            stranger.list_jobs()
        python.kill()
    for _ in range(500):
        time.sleep(0.02 if any(tmp_path.iterdir()) else 0)
    assert list(tmp_path.iterdir()) == []
    with raises("UNREACHABLE"):
        stranger.health()


def test_a_local_server_that_cannot_start_says_why(monkeypatch):
    with raises("UNREACHABLE", "--threads"):
        fitd.local(flags=["--threads", "many"])
    monkeypatch.setenv("PATH", str(Path(__file__).parent))
    with raises("LOCAL_FILE", "PATH"):
        fitd.local()
