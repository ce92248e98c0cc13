"""Runs docker-compose.yml as a throwaway project, and calls it. Linux only: containers are called by their addresses."""

from __future__ import annotations

import http.client
import json
import os
import secrets
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Self

from server import ROOT, Client

REPLICAS = ["replica-1", "replica-2", "replica-3"]
KEY = secrets.token_hex(24)
# Merged into the project's file. The name of a stopped container is then asked of no outside name server.
OVERRIDE = json.dumps({"services": {name: {"dns": "127.0.0.1"} for name in REPLICAS}})


class Failed(Exception):
    """Any answer but a success, or none."""


class Caller(Client):
    """A client with the admin key, which notes the replica that the balancer chose."""

    replica: str | None = None

    def send(self, method: str, path: str, body: bytes | IO[bytes] | None, content_type: str) -> Any:
        headers = {"Content-Type": content_type, "Authorization": f"Bearer {KEY}"}
        try:
            self.connection.request(method, path if path[0] == "/" else f"/v1/collections/{path}", body, headers)
            response = self.connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise Failed(type(error).__name__) from error
        self.replica = response.getheader("X-Replica")
        answer = json.loads(text) if text else None
        if response.status >= 300:
            raise Failed(f"{response.status} {answer and answer['code']}")
        return answer

    def is_ready(self) -> bool:
        try:
            return bool(self.call("GET", "/readyz"))
        except Failed:
            return False


def until(holds: Callable[[], bool], patience: float = 900) -> float:
    """Returns the seconds it took."""
    started = time.monotonic()
    while not holds():
        if time.monotonic() - started > patience:
            raise TimeoutError
        time.sleep(0.05)
    return time.monotonic() - started


def docker(*arguments: str) -> str:
    environment = os.environ | {"LOOKALIKE_ADMIN_KEY": KEY}
    return subprocess.check_output(["docker", *arguments], text=True, env=environment).strip()


def address(container: str, network: str) -> str:
    return f"{json.loads(docker('inspect', container))[0]['NetworkSettings']['Networks'][network]['IPAddress']}:7373"


class Cluster:
    def __init__(self) -> None:
        self.project = f"lookalike-bench-{secrets.token_hex(3)}"
        self.variables = {
            "LOOKALIKE_ADMIN_KEY": KEY,
            "POSTGRES_PASSWORD": secrets.token_hex(24),
            "LOOKALIKE_PUBLISH": "127.0.0.1:",
            "LOOKALIKE_CONSISTENCY": "strong",
        }

    def compose(self, *arguments: str) -> str:
        program = shlex.split(os.environ.get("COMPOSE", "docker compose"))
        command = [*program, "-p", self.project, "-f", str(ROOT / "docker-compose.yml"), "-f", "-", *arguments]
        environment = os.environ | self.variables
        done = subprocess.run(command, input=OVERRIDE, text=True, env=environment, capture_output=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.strip()

    def container(self, service: str) -> str:
        return self.compose("ps", "--all", "--quiet", service)

    def address(self, service: str) -> str:
        return address(self.container(service), f"{self.project}_default")

    def caller(self, service: str = "balancer") -> Caller:
        return Caller(self.address(service))

    def wait_for(self, replica: str) -> None:
        """Until the balancer sends it requests."""
        balancer = self.caller()
        until(lambda: balancer.is_ready() and balancer.replica == replica)

    def replace(self, replica: str) -> None:
        """One step of a rolling restart, as docs/deployment.md gives it."""
        self.compose("up", "--detach", "--no-deps", "--force-recreate", "--wait", replica)

    def set_consistency(self, consistency: str) -> None:
        self.variables["LOOKALIKE_CONSISTENCY"] = consistency
        self.compose("up", "--detach")
        for replica in REPLICAS:
            self.wait_for(replica)

    @contextmanager
    def embedded(self) -> Iterator[Caller]:
        """The same image on SQLite."""
        network = f"{self.project}_default"
        container = docker("run", "--detach", "--network", network, "--env", "LOOKALIKE_ADMIN_KEY", "lookalike")
        try:
            caller = Caller(address(container, network))
            until(caller.is_ready)
            yield caller
        finally:
            docker("rm", "--force", "--volumes", container)

    def __enter__(self) -> Self:
        try:
            self.set_consistency("strong")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.compose("down", "--volumes", "--timeout", "0")
