"""The service: at rest, from trigger to step, under load, and with many gates open.

It is on SQLite, unless BENCH_DATABASE is the URL of an empty PostgreSQL database.
"""

import http.client
import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from measure import Bench, resident_mib, show
from runner import declare, publish

STEP = "id: work, risk: read-only, capabilities: ['cli:true'], run: ['true']"
# Longer than it takes to open them all.
GATE_SECONDS = 160
RUNNERS = {
    "quick": STEP,
    "call": "id: work, risk: read-only, capabilities: [gateway:web.read], tool: {name: web__get}",
    "gated": f"{STEP}, requires_approval: true, approval_timeout: {GATE_SECONDS}s",
}
RUNS = 1000
GATES = 10_000
CLIENTS = 4


def environment(bench: Bench) -> dict[str, str]:
    url = os.environ.get("BENCH_DATABASE")
    return bench.env() | ({"RUNBOOKS_DATABASE": url} if url else {})


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 2\r\n\r\n{}")


class Service:
    def __init__(self, bench: Bench, address: str, pid: int) -> None:
        self.bench, self.address, self.pid = bench, address, pid
        self.token = self.command("token", "create", "bench", "--role", "operate").strip()

    def command(self, *words: str) -> str:
        command = [self.bench.binary, *words]
        return subprocess.check_output(command, env=environment(self.bench), text=True)

    def call(self, method: str, path: str, sent: str = "{}") -> dict[str, Any]:
        connection = http.client.HTTPConnection(self.address)
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        connection.request(method, f"/api/v1{path}", sent if method == "POST" else None, headers)
        with connection.getresponse() as reply:
            body = reply.read()
        connection.close()
        if reply.status == 429:
            time.sleep(0.2)
            return self.call(method, path, sent)
        if reply.status >= 300:
            raise RuntimeError(f"{reply.status} for {path}: {body!r}")
        return dict(json.loads(body))

    def trigger(self, runner: str) -> str:
        return str(self.call("POST", f"/runners/{runner}/runs")["run"])

    def trigger_many(self, runner: str, count: int) -> list[str]:
        with ThreadPoolExecutor(CLIENTS) as clients:
            return list(clients.map(self.trigger, [runner] * count))

    def wait_until_none(self, state: str) -> None:
        while self.call("GET", f"/runs?state={state}&limit=1")["runs"]:
            time.sleep(0.02)

    def runs(self) -> dict[str, Any]:
        return {run["run"]: run for run in json.loads(self.command("runs", "--json"))}


def seconds(time_text: str) -> float:
    return datetime.fromisoformat(time_text).timestamp()


@contextmanager
def serving(bench: Bench) -> Iterator[Service]:
    bench.write("home/policy.yaml", "allow: ['cli:true', gateway:web.read]")
    upstream = HTTPServer(("127.0.0.1", 0), Upstream)
    upstream.socket.listen(128)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    operations = {"get": {"description": "Gets.", "method": "GET", "path": "/"}}
    web = {"url": f"http://127.0.0.1:{upstream.server_port}", "operations": operations}
    scopes = {"read": {"risk": "read-only", "tools": ["get"]}}
    bench.write("tree/tools/web.json", json.dumps({"name": "web", "http": web, "scopes": scopes}))
    for name, step in RUNNERS.items():
        declare(bench, name, [step], ["gateway:web.read"] if name == "call" else [])
    with node(bench, publish(bench)) as service:
        yield service


@contextmanager
def node(bench: Bench, tree: str) -> Iterator[Service]:
    command = [bench.binary, "serve", "--catalog", tree, "--listen", "127.0.0.1:0"]
    env, pipe, null = environment(bench), subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=pipe, stderr=null, text=True) as process:
        try:
            assert process.stdout is not None
            yield Service(bench, process.stdout.readline().split("/")[2], process.pid)
        finally:
            process.terminate()


def first_step(service: Service) -> float:
    began = time.time()
    run = service.trigger("quick")
    time.sleep(0.05)
    service.wait_until_none("running")
    return seconds(service.call("GET", f"/runs/{run}")["steps"][0]["started_at"]) - began


def load(bench: Bench) -> None:
    with serving(bench) as service:
        time.sleep(2)
        show("`serve`, idle", f"{resident_mib(service.pid, 'VmRSS'):.0f} MiB", "bar: 40 MiB")
        wait = statistics.median(first_step(service) for _ in range(50))
        show("trigger to first step, p50", f"{wait * 1e3:.0f} ms", "bar: 100 ms")
        for runner, what in [("call", "a Gateway call"), ("quick", "a command in a Sandbox")]:
            began = time.perf_counter()
            started = service.trigger_many(runner, RUNS)
            service.wait_until_none("running")
            rate = RUNS / (time.perf_counter() - began)
            runs = service.runs()
            assert all(runs[run]["outcome"] == "success" for run in started)
            show(f"runs of one step, {what}", f"{rate:.0f} a second", "bar: 100")


def gates(bench: Bench) -> None:
    with serving(bench) as service:
        service.trigger_many("gated", GATES)
        service.wait_until_none("running")
        began = time.perf_counter()
        waiting = service.runs()
        took = time.perf_counter() - began
        assert sum(run["state"] == "waiting" for run in waiting.values()) == GATES
        show(f"listing {GATES:,} runs at gates", f"{took * 1e3:.0f} ms", "bar: 1 s")
        service.wait_until_none("waiting")
        late = [
            seconds(ended["changed_at"]) - seconds(waiting[run]["expires_at"])
            for run, ended in service.runs().items()
        ]
        figure = f"{statistics.median(late):.2f} s; at most {max(late):.2f} s"
        show("from a gate's deadline to its run's end, p50", figure, "bar: on time")
