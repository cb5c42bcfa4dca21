"""monitoring.py PROGRAMS checks the alert rules and the dashboard, with promtool and a server."""

import json
import re
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from programs import ROOT, series_in, serving

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
ALERT_TESTS = Path(__file__).with_name("alerts_test.yaml")
DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
CUSTOMERS = ROOT / "examples/customers.csv"
# It needs PostgreSQL, so tests/cluster reads it from a server.
CLUSTER_METRIC = "fitd_catalog_lag_seconds"
SCRAPE_LABELS = {"job", "instance", "__name__"}


def dashboard_queries() -> Iterator[str]:
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            yield target["expr"].replace("$__rate_interval", "5m")
    for variable in DASHBOARD["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            yield f"count by ({found[2]}) ({found[1]})"


def alert_queries() -> list[str]:
    return re.findall(r"expr: (.*?)\n +(?:for|labels):", ALERTS.read_text(), re.DOTALL)


def check_with_promtool(folder: Path) -> None:
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(dashboard_queries())]
    queries = folder / "dashboard.yaml"
    queries.write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", ALERTS, queries], check=True)
    subprocess.run(["promtool", "test", "rules", ALERT_TESTS], check=True)


def exposed_series(programs: Path, folder: Path, wanted: set[str]) -> dict[str, dict[str, bool]]:
    """Of a server with TLS, an alias, a log with outcomes and a failed job."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=fitd"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate)),
    )
    with serving(programs, folder / "data", "--tls-cert", certificate, "--tls-key", key) as server:
        trust = ("--ca-cert", certificate)
        training = ("--model", "churn", "--target", "churned", "--learner", "logistic_regression")
        server.fitctl(*trust, "train", CUSTOMERS, *training)
        server.run("fitctl", *trust, "train", "-", *training, rows="x,churned\n" + "1,no\n" * 50)
        server.fitctl(*trust, "models", "promote", "churn:1", "prod")
        server.fitctl(*trust, "logs", "enable", "churn", "--key", "customer_id")
        server.fitctl(*trust, "predict", "churn@prod", CUSTOMERS)
        server.fitctl(*trust, "logs", "outcomes", "churn", CUSTOMERS)
        # Drift and live scores are computed in the background.
        deadline = time.monotonic() + 60
        while True:
            page = opener.open(server.url.replace("http:", "https:") + "/metrics").read().decode()
            series = series_in(page)
            if wanted <= series.keys() or time.monotonic() > deadline:
                return series
            time.sleep(0.2)


def metrics_in(query: str) -> set[str]:
    return set(re.findall(r"\b(?:fitd|process)_\w+", query))


def labels_in(query: str) -> set[str]:
    grouped = re.findall(r"(?:by|ignoring) \(([^)]*)\)", query)
    return {*re.findall(r'(\w+)(?:=~?|!=)"', query), *re.findall(r"\w+", " ".join(grouped))}


def faults(programs: Path, folder: Path) -> Iterator[str]:
    for alert in re.findall(r"alert: (\w+)", ALERTS.read_text()):
        if f"alertname: {alert}\n" not in ALERT_TESTS.read_text():
            yield f"{alert} has no test"
        if f"`{alert}`" not in (ROOT / "docs/operations/monitoring.md").read_text():
            yield f"the manual does not explain {alert}"
    queries = [*alert_queries(), *dashboard_queries()]
    series = exposed_series(programs, folder, metrics_in(" ".join(queries)) - {CLUSTER_METRIC})
    if any(CLUSTER_METRIC in path.read_text() for path in (ROOT / "tests/cluster").glob("*.cc")):
        series[CLUSTER_METRIC] = {}
    for query in queries:
        names = metrics_in(query)
        labels = SCRAPE_LABELS.union(*(series.get(name, {}) for name in names))
        for unknown in (names - series.keys()) | (labels_in(query) - labels):
            yield f"the server does not expose {unknown}, in {query}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_with_promtool(Path(scratch))
        sys.exit("\n".join(faults(Path(sys.argv[1]).resolve(), Path(scratch))) or None)
