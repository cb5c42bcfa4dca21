"""A private server, for one Python process."""

import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from pathlib import Path

import grpc

from .client import Client, FilePath
from .errors import FitdError

# Runs "$@" until standard input has a line or ends, which it does however Python dies. Then it
# removes the folder $0.
_KEEPER = """
exec 3<&0
"$@" & server=$!
{ read -r _ <&3; kill $server; } & reader=$!
wait $server
kill $reader 2>/dev/null
rm -rf -- "$0"
"""


def find_server() -> str:
    if program := shutil.which("fitd"):
        return program
    message = "the program fitd is not on PATH; install it, or add its folder to PATH"
    raise FitdError(message, "LOCAL_FILE", grpc.StatusCode.NOT_FOUND)


def _stop(keeper: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        keeper.communicate(b"\n")


class _LocalClient(Client):
    def __init__(
        self, data_dir: FilePath | None, flags: Sequence[str], progress: bool | None
    ) -> None:
        program, folder = find_server(), Path(tempfile.mkdtemp(prefix="fitd-"))
        # Other users of this machine can reach the port.
        token = secrets.token_hex(24)
        (folder / "tokens").write_text(f"local admin {token}\n")
        command: list[FilePath] = [
            *(program, "--data-dir", Path(data_dir or folder / "data").expanduser()),
            *("--tokens-file", folder / "tokens", "--listen", "127.0.0.1:0"),
            *("--log-format", "text", "--drain-seconds", "1", *flags),
        ]
        # Each flag is also a variable, and those are meant for another server.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FITD_")}
        with open(folder / "log", "w+") as log, open(log.name) as written:
            # In a session of its own, it does not get the terminal's Ctrl-C.
            keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, folder, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
            self._stop = weakref.finalize(self, _stop, keeper, os.getpid())
            text = ""
            while not (serving := re.search(r"serving gRPC on (\S+)\s", text)):
                has_ended = keeper.poll() is not None
                text += written.read()
                if has_ended:
                    message = f"fitd did not start: {text.strip()}"
                    raise FitdError(message, "UNREACHABLE", grpc.StatusCode.UNAVAILABLE)
                time.sleep(0.002)
        super().__init__(
            serving[1], token=token, ca_cert="", client_cert="", client_key="", progress=progress
        )
        # Nothing would start it again.
        self._resume_for = self._connection.retry_for = 0

    def close(self) -> None:
        super().close()
        self._stop()


def local(
    data_dir: FilePath | None = None, *, flags: Sequence[str] = (), progress: bool | None = None
) -> Client:
    """Starts `fitd` from PATH, with any further `flags`, and returns its client.

    The server stops when the client is closed or Python ends. Its models and datasets go with it,
    unless `data_dir` names a folder to keep them in.
    """
    return _LocalClient(data_dir, flags, progress)
