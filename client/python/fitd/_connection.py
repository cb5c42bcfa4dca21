"""The shapes that calls take, with their deadlines and retries, as in the C++ client."""

import contextlib
import os
import random
import re
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import grpc

from . import _api
from .errors import FitdError, using_file
from .keywords import with_keywords

_HEALTH = "/grpc.health.v1.Health/Check"
_SERVING = b"\x08\x01"  # Its response with the status SERVING.
_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": 128 << 20,
    # gRPC's own pauses grow to two minutes, long after a restarted server is back.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.min_reconnect_backoff_ms": 5000,  # How long one attempt to connect may take.
    "grpc.dns_min_time_between_resolutions_ms": 500,
    # Else a new client would inherit the failures and pauses of others in this process.
    "grpc.use_local_subchannel_pool": 1,
    # A name with several addresses is a set of replicas.
    "grpc.lb_policy_name": "round_robin",
}


def _invalid_credentials(message: str) -> FitdError:
    return FitdError(message, "INVALID_CREDENTIALS", grpc.StatusCode.INVALID_ARGUMENT)


def _read_pem(path: str) -> bytes | None:
    if not path:
        return None
    with using_file("read", path):
        pem = Path(path).read_bytes()
    if b"-----BEGIN " not in pem:
        raise _invalid_credentials(f'"{path}" is not a PEM file')
    return pem


class Backoff:
    """Paces the attempts of one call, for `patience` seconds after its server is first missed."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._give_up: float | None = None
        self._pause = 0.05

    def pause_or_raise(self, error: FitdError) -> None:
        self._give_up = self._give_up or time.monotonic() + self._patience
        # Jitter keeps the clients of a restarted server from all returning at once.
        pause = self._pause * random.SystemRandom().uniform(0.5, 1)
        if error.code != grpc.StatusCode.UNAVAILABLE or time.monotonic() + pause >= self._give_up:
            raise error
        time.sleep(pause)
        self._pause = min(2 * self._pause, 2)


class _Silence:
    """Cancels a stream once the server, and not the caller, has held it up for too long."""

    def __init__(self, seconds: float) -> None:
        self.was_too_long = False
        self._seconds = seconds
        self._since = time.monotonic()
        self._excuses: list[None] = []
        self._ended = threading.Event()

    @contextlib.contextmanager
    def excused(self) -> Iterator[None]:
        self._excuses.append(None)
        try:
            yield
        finally:
            self._since = time.monotonic()
            self._excuses.pop()

    def watch(self, call: Any) -> None:
        while not self._ended.wait(min(self._seconds / 4, 1)):
            if not self._excuses and time.monotonic() - self._since > self._seconds:
                self.was_too_long = True
                call.cancel()

    def end(self) -> None:
        self._ended.set()


class Connection:
    def __init__(self, environment: dict[str, str], timeout: float, retry_for: float) -> None:
        """`environment` has the address and the credentials, under their variables' names."""
        self.environment, self.timeout, self.retry_for = environment, timeout, retry_for
        self.address = environment["FITD_SERVER"]
        # A token that was read from a file often ends in a line break.
        token = environment["FITD_TOKEN"].strip()
        if not re.fullmatch("[!-~]*", token):
            raise _invalid_credentials(
                "a token may contain only visible ASCII characters, and no spaces"
            )
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        authority, key, certificate = (
            _read_pem(environment[f"FITD_{name}"])
            for name in ("CA_CERT", "CLIENT_KEY", "CLIENT_CERT")
        )
        if bool(key) != bool(certificate):
            raise _invalid_credentials("client_cert= and client_key= go together; name both files")
        target = self.address.removeprefix("tls://")
        # gRPC obeys http_proxy even for this machine, which no proxy can reach.
        is_local = target.startswith(("127.", "localhost:", "ipv4:127.", "[::1]"))
        options = [*_CHANNEL_OPTIONS.items(), ("grpc.enable_http_proxy", int(not is_local))]
        if authority or certificate or target != self.address:
            tls = grpc.ssl_channel_credentials(authority, key, certificate)
            self._channel = grpc.secure_channel(target, tls, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._process = os.getpid()

    def close(self) -> None:
        if os.getpid() == self._process:
            self._channel.close()

    def unreachable(self, detail: str) -> FitdError:
        message = f"no fitd answers at {self.address} ({detail})"
        return FitdError(message, "UNREACHABLE", grpc.StatusCode.UNAVAILABLE)

    def _timed_out(self) -> FitdError:
        message = f"fitd at {self.address} did not answer in time; timeout= sets how long to wait"
        return FitdError(message, "TIMED_OUT", grpc.StatusCode.DEADLINE_EXCEEDED)

    def _error(self, failed: Any) -> FitdError:
        for key, value in failed.trailing_metadata() or ():
            if key == "grpc-status-details-bin":
                for detail in _api.message_class("RpcStatus").FromString(value).details:
                    reason = _api.message_class("RpcErrorInfo").FromString(detail.value).reason
                    return FitdError(with_keywords(failed.details()), reason, failed.code())
        if failed.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return self._timed_out()
        if failed.code() == grpc.StatusCode.UNAVAILABLE:
            return self.unreachable(failed.details())
        return FitdError(failed.details() or failed.code().name, "", failed.code())

    def _stub(self, make: Any, name: str) -> Any:
        method = _api.METHODS[name]
        return make(
            f"/{method.containing_service.full_name}/{name}",
            request_serializer=lambda request: request.SerializeToString(),
            response_deserializer=_api.message_class(method.output_type.name).FromString,
        )

    def _repeat(self, stub: Any, request: Any, patience: float) -> Any:
        deadline = time.monotonic() + self.timeout
        backoff = Backoff(min(patience, self.timeout))
        while True:
            try:
                return stub(request, timeout=deadline - time.monotonic(), metadata=self._metadata)
            except grpc.RpcError as failed:
                error = self._error(failed)
            backoff.pause_or_raise(error)

    def is_serving(self) -> bool:
        """Also gives a server that is unavailable its time, before what cannot be repeated."""
        stub = self._channel.unary_unary(_HEALTH)
        return bool(self._repeat(stub, b"", self.retry_for) == _SERVING)

    def call(self, request: Any, *, repeatable: bool) -> Any:
        """`repeatable` says whether a request that may already have arrived can be sent again."""
        stub = self._stub(
            self._channel.unary_unary, request.DESCRIPTOR.name.removesuffix("Request")
        )
        if not repeatable:
            self.is_serving()
        return self._repeat(stub, request, self.retry_for if repeatable else 0)

    def stream(self, name: str, requests: Iterable[Any], least_timeout: float = 0) -> Iterator[Any]:
        """Any streaming call, once. An exception from `requests` cancels it."""
        silence = _Silence(max(self.timeout, least_timeout))
        started = threading.Event()
        failures: list[BaseException] = []

        # gRPC runs this on a thread of its own.
        def send() -> Iterator[Any]:
            try:
                remaining = iter(requests)
                while True:
                    with silence.excused():
                        request = next(remaining, None)
                    if request is None:
                        return
                    yield request
            except Exception as failure:
                failures.append(failure)
                started.wait()
                call.cancel()

        call = self._stub(self._channel.stream_stream, name)(send(), metadata=self._metadata)
        try:
            started.set()
            threading.Thread(target=silence.watch, args=[call], daemon=True).start()
            for response in call:
                with silence.excused():
                    yield response
        except grpc.RpcError as failed:
            if failures:
                raise failures[0] from None
            raise (self._timed_out() if silence.was_too_long else self._error(failed)) from None
        finally:
            silence.end()
            call.cancel()
