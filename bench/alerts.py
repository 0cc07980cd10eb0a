"""Offered runbooks: from an alert to its first step, under load, and in a storm.

With BENCH_DATABASE, as in service.py, the storm has three nodes.
"""

import json
import os
import statistics
import time
import urllib.request
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from measure import Bench, show
from runner import declare, publish
from service import CLIENTS, RUNS, STEP, Service, node, seconds

POLICY = """allow: ['cli:true']
secrets: {alerts: {file: alerts.secret}}
service: {alerts: alerts, runbooks: [{match: '*'}]}
"""
STORM = 5000
FLAPPING = 500
DELIVERY = 250

# Nothing here may go by way of a proxy.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def catalog(bench: Bench) -> str:
    bench.write("home/policy.yaml", POLICY)
    bench.write("home/alerts.secret", "dummy")
    for name, step in [("quick", STEP), ("gated", f"{STEP}, requires_approval: true")]:
        declare(bench, name, [step], [])
        trigger = {"name": f"on-{name}", "runbook": f"bench/{name}@1.0.0", "owners": ["bench"]}
        trigger_text = json.dumps(trigger | {"alert": {"alertname": name}})
        bench.write(f"tree/triggers/on-{name}.json", trigger_text)
    return publish(bench)


def deliver(
    service: Service, name: str, numbers: Iterable[int], status: str = "firing", hour: int = 0
) -> None:
    common = {"status": status, "startsAt": f"2026-01-01T{hour:02}:00:00Z"}
    alerts = [common | {"labels": {"alertname": name, "number": str(n)}} for n in numbers]
    body, headers = json.dumps({"alerts": alerts}).encode(), {"authorization": "Bearer dummy"}
    OPENER.open(urllib.request.Request(f"http://{service.address}/alerts", body, headers)).close()


def settle(service: Service, name: str) -> None:
    while service.call("GET", f"/runners/on-{name}")["alerts_queued"]:
        time.sleep(0.1)
    service.wait_until_none("running")


def first_step(service: Service, number: int) -> float:
    began = time.time()
    deliver(service, "quick", [number])
    time.sleep(0.1)
    settle(service, "quick")
    run = service.call("GET", "/runs?limit=1")["runs"][0]["run"]
    return seconds(service.call("GET", f"/runs/{run}")["steps"][0]["started_at"]) - began


def load(bench: Bench) -> None:
    with node(bench, catalog(bench)) as service:
        time.sleep(2)
        wait = statistics.median(first_step(service, -n) for n in range(1, 51))
        show("alert to first step, p50", f"{wait * 1e3:.0f} ms", "bar: 50 ms")

        def by_alerts() -> None:
            deliver(service, "quick", range(RUNS))

        def by_requests() -> None:
            body = json.dumps({"ref": "bench/quick@1.0.0"})
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(lambda _: service.call("POST", "/runs", body), range(RUNS)))

        for start, what in [(by_alerts, "alerts"), (by_requests, "the API")]:
            before, began = service.runs(), time.perf_counter()
            start()
            settle(service, "quick")
            rate = RUNS / (time.perf_counter() - began)
            new = [run["outcome"] for name, run in service.runs().items() if name not in before]
            assert new == ["success"] * RUNS
            show(f"runbooks of one step, from {what}", f"{rate:.0f} a second", "bar: 150")


def sign_in(service: Service) -> urllib.request.OpenerDirector:
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    browser = urllib.request.build_opener(*handlers)
    form = f"token={service.token}".encode()
    browser.open(f"http://{service.address}/console/sign-in", form).close()
    return browser


def storm(bench: Bench) -> None:
    tree, count = catalog(bench), 3 if os.environ.get("BENCH_DATABASE") else 1
    with ExitStack() as stack, ThreadPoolExecutor(4) as threads:
        nodes = [stack.enter_context(node(bench, tree)) for _ in range(count)]
        first, browser = nodes[0], sign_in(nodes[0])

        def to_all(alerts: int, status: str = "firing", hour: int = 0) -> None:
            for start in range(0, alerts, DELIVERY):
                some = range(start, start + DELIVERY)
                each = [threads.submit(deliver, it, "gated", some, status, hour) for it in nodes]
                for sent in each:
                    sent.result()

        def rage() -> None:
            to_all(STORM)
            to_all(STORM)
            settle(first, "gated")
            to_all(FLAPPING, status="resolved")
            to_all(STORM)
            while len(first.call("GET", "/runs?state=ended&limit=1000")["runs"]) < FLAPPING:
                time.sleep(0.5)
            to_all(FLAPPING, hour=1)
            to_all(FLAPPING, status="resolved")
            settle(first, "gated")

        began, raging, pages = time.perf_counter(), threads.submit(rage), []
        while not raging.done():
            asked = time.perf_counter()
            browser.open(f"http://{first.address}/console/").read()
            pages.append(time.perf_counter() - asked)
            time.sleep(0.2)
        raging.result()
        took = time.perf_counter() - began

        own = [run for run in first.runs().values() if run["trigger_name"] == "on-gated"]
        runs = Counter((run["alert"], run["state"]) for run in own)
        expected = [(n, "waiting") for n in range(STORM)] + [(n, "ended") for n in range(FLAPPING)]
        assert runs == Counter((f"gated number={n}", state) for n, state in expected)
        show(f"a storm of {STORM:,} alerts, nodes: {count}", f"{took:.0f} s", "one run for each")
        figure = f"{statistics.median(pages) * 1e3:.0f} ms; at most {max(pages) * 1e3:.0f} ms"
        show("the console's page of gates meanwhile, p50", figure, "")
