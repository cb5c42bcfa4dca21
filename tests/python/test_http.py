"""The HTTP routes, against fitctl and against their own OpenAPI description.

Who may call each route is tested in tests/end_to_end/access_test.cc.
"""

import contextlib
import gzip
import http.client
import io
import json
import re
import socket
import tarfile
import time
import urllib.parse
from dataclasses import dataclass

import grpc
import openapi_spec_validator
import pandas as pd
import pytest
from openapi_schema_validator import OAS30Validator

from conftest import BIN, ROOT
from programs import serving

PENGUINS = ROOT / "examples/penguins.csv"
CSV = PENGUINS.read_bytes()
ROWS = CSV.partition(b"\n")[2]
BAD_ROW = b"Adelie,Dream,oops,18,190,3500,male,2007\n"
BIRDS = pd.read_csv(PENGUINS)
SPEC = {"targets": ["species"], "learner": "logistic_regression"}
TRAINING = {"data": {"dataset": "birds"}, "spec": SPEC, "wait": "30s"}
BATCH = "/v1/models/birds:batchPredict"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def lines(self):
        assert self.status == 200, self.body
        return [json.loads(line) for line in self.body.splitlines()]

    def failure(self):
        return self.status, json.loads(self.body)["reason"]


class Api:
    """A client that sends all of a body before it reads, as most do."""

    def __init__(self, server):
        self.server = server
        self.port = urllib.parse.urlsplit(server.url).port
        self.description = json.loads(self.send("GET", "/openapi.json").body)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=20))

    def raw(self, request_line, *headers, body=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        head = "\r\n".join([request_line, "Host: localhost", *headers, "", ""])
        connection.sendall(head.encode() + body)
        return connection

    def send(self, method, path, body=None, **headers):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def __call__(self, method, path, body=None, **headers):
        """The JSON of a success, which must match the route's schema."""
        reply = self.send(method, path, body, **headers)
        assert reply.status == 200, reply.body
        return self.checked(method, path, "application/json", json.loads(reply.body))

    def checked(self, method, path, media_type, value):
        (operation,) = [
            operations[method.lower()]
            for route, operations in self.description["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", r"[^/:]+(:\\d+)?", route), path.partition("?")[0])
        ]
        schema = operation["responses"]["200"]["content"][media_type]["schema"]
        components = {"schemas": closed(self.description["components"]["schemas"])}
        OAS30Validator(schema | {"components": components}).validate(value)
        return value

    def logged(self, **fields):
        """Waits for the line of the log that has these fields."""
        for _ in range(500):
            for line in self.server.log.read_text().split("\n")[:-1]:
                if fields.items() <= json.loads(line).items():
                    return json.loads(line)
            time.sleep(0.02)
        pytest.fail(f"no line of the log has {fields}")

    def start_slow_job(self):
        spec = SPEC | {"learner": "mlp", "params": {"max_iter": 10**6, "n_iter_no_change": 10**6}}
        return self("POST", "/v1/models/slow:train", TRAINING | {"spec": spec, "wait": "0s"})["id"]


def closed(schemas):
    """So that a field that the description lacks is an error."""
    return {name: {"additionalProperties": False} | schema for name, schema in schemas.items()}


@contextlib.contextmanager
def api_with_birds(folder, *flags):
    with serving(BIN, folder / "data", *flags) as server:
        api = Api(server)
        api("PUT", "/v1/datasets/birds", CSV)
        api("POST", "/v1/models/birds:train", TRAINING)
        yield api


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with api_with_birds(tmp_path_factory.mktemp("http")) as running:
        yield running


def test_the_description_is_valid_openapi(api):
    openapi_spec_validator.validate(api.description)


def test_every_rpc_has_a_route(api):
    protos = "".join(path.read_text() for path in (ROOT / "proto").rglob("*.proto"))
    rpcs = set(re.findall(r"^\s*rpc (\w+)", protos, re.MULTILINE))
    routes = [route for path in api.description["paths"].values() for route in path.values()]
    assert "Train" in rpcs
    assert rpcs <= {route["operationId"] for route in routes}


def test_the_manual_lists_every_route(api):
    page = (ROOT / "docs/api/http.md").read_text()
    paths = api.description["paths"]
    routes = {f"{verb.upper()} {path}" for path in paths for verb in paths[path]}
    listed = set(re.findall(r"^\| `([A-Z]+ /\S*)`", page, re.MULTILINE))
    assert listed == {route for route in routes if " /v2" not in route}


def test_a_models_whole_life(api):
    assert api("PUT", "/v1/datasets/life", CSV)["rows"] == len(BIRDS)
    rows = json.loads(BIRDS.to_json(orient="records"))
    temporary = api("POST", "/v1/datasets", CSV)["name"]
    for data in ({"dataset": "life"}, {"rows": rows}, {"dataset": temporary}):
        job = api("POST", "/v1/models/life:train", TRAINING | {"data": data})
        assert job["state"] == "JOB_STATE_SUCCEEDED"
    assert api("POST", "/v1/models:crossValidate", TRAINING)["state"] == "JOB_STATE_SUCCEEDED"

    api("POST", "/v1/models/life:1:promote", {"alias": "prod"})
    assert api("POST", "/v1/models/life:2:promote", {"alias": "prod"})["previous_version"] == 1
    stale = api.send("POST", "/v1/models/life:3:promote", {"alias": "prod", "if_version": 1})
    assert stale.failure() == (409, "ALIAS_MOVED")
    predicted = api("POST", "/v1/models/life@prod:predict", {"rows": rows[:1]})
    assert (predicted["model"], predicted["rows"]) == ("life:2", [{"prediction": "Adelie"}])
    assert api("POST", "/v1/models/life@prod:rollback")["version"] == 1
    assert api.send("DELETE", "/v1/models/life:1").failure() == (400, "IN_USE")
    assert api("POST", "/v1/models/life@prod:unalias")["version"] == 0

    assert api("DELETE", "/v1/models/life:1") == {"versions": [1]}
    assert api("DELETE", "/v1/models/life?all_versions=true") == {"versions": [2, 3]}
    assert api("DELETE", "/v1/datasets/life") == api("DELETE", f"/v1/jobs/{job['id']}") == {}
    for path in ("/v1/models/life", "/v1/datasets/life", f"/v1/jobs/{job['id']}"):
        assert api.send("GET", path).status == 404


def test_a_log_from_predictions_to_a_dataset(api):
    api("POST", "/v1/models/logged:train", TRAINING)
    assert api.send("GET", "/v1/logs/logged").failure() == (404, "LOG_NOT_FOUND")
    settings = {"key": "id", "inputs": True}
    assert api("POST", "/v1/logs/logged:enable", {"settings": settings})["enabled"]
    keyed = BIRDS.assign(id=BIRDS.index)
    file = keyed.to_csv(index=False).encode()
    rows = json.loads(keyed[:2].to_json(orient="records"))
    api("POST", "/v1/models/logged:predict", {"rows": rows, "skip_drift": True})
    predicted = api.send("POST", "/v1/models/logged:batchPredict?skip_drift=true", file).lines()
    assert int(api("GET", "/v1/models/logged:drift")["rows"]) == 0

    assert api("POST", "/v1/logs/logged:outcomes", file)["matched"] == str(len(BIRDS))
    api("PUT", "/v1/datasets/outcomes", file)
    assert api("POST", "/v1/logs/logged:outcomes?data.dataset=outcomes")["unmatched"] == "0"
    (live,) = api("GET", "/v1/models/logged:performance?days=1&period_hours=1")["versions"]
    right = pd.DataFrame(predicted).prediction == BIRDS.species
    assert live["metrics"]["accuracy"] == pytest.approx(right.mean())

    assert len(api("POST", "/v1/logs/logged:lookUp", {"key": "1"})["records"]) == 4
    assert api("POST", "/v1/logs/logged:erase", {"keys": ["1"]})["predictions"] == "2"
    assert api("POST", "/v1/logs/logged:toDataset", {"dataset": "seen"})["rows"] == len(BIRDS) - 1
    assert not api("POST", "/v1/logs/logged:disable")["enabled"]
    assert api("GET", "/v1/logs/logged")["predictions"] == str(len(BIRDS))


def test_a_dataset_grows_and_its_model_is_retrained(api):
    data = {"data": {"dataset": "growing"}, "wait": "30s"}
    api("PUT", "/v1/datasets/growing", BIRDS[::2].to_csv(index=False).encode())
    api("POST", "/v1/models/growing:train", TRAINING | data)
    more = BIRDS[1::2].to_csv(index=False).encode()
    assert api("POST", "/v1/datasets/growing:append?file_name=more.csv", more)["version"] == 2
    assert api("GET", "/v1/datasets/growing:1")["rows"] == len(BIRDS) // 2
    assert len(api("GET", "/v1/datasets?name=growing")["datasets"]) == 2
    job = api("POST", "/v1/models/growing:retrain", data)["job"]
    assert job["retraining"]["source"] == "growing:1"
    assert api("POST", "/v1/models/growing:retrain", data)["up_to_date"]["version"] == 2

    assert api("POST", "/v1/models/growing:1:tag", {"tags": {"a": "b"}})["tags"] == {"a": "b"}
    assert len(api("GET", "/v1/models?tags=a%3Db")["model_versions"]) == 1
    assert not api("GET", "/v1/models:compare?models=growing:1,growing:2")["same_holdout"]
    assert api("POST", "/v1/datasets/growing:prune", {"keep": 1})["spared"][0]["version"] == 1
    assert api("POST", "/v1/models/growing:prune", {"keep": 1})["versions"] == [1]
    assert api("POST", "/v1/datasets/growing:prune", {"keep": 1})["versions"] == [1]


def test_routes_answer_as_fitctl_does(api):
    job = api("POST", "/v1/models/same:train", TRAINING)["id"]
    api("POST", "/v1/models/same:train", TRAINING)
    api.server.fitctl("models", "promote", "same:1", "prod")
    shadow = {"kind": "EXPERIMENT_KIND_SHADOW", "fraction": 1}
    api("POST", "/v1/models/same:2:promote", {"alias": "prod", "experiment": shadow})
    for command, *request in [
        ("datasets describe birds", "GET", "/v1/datasets/birds"),
        ("datasets list", "GET", "/v1/datasets"),
        (f"jobs describe {job}", "GET", f"/v1/jobs/{job}"),
        ("jobs list", "GET", "/v1/jobs"),
        ("models describe same@prod", "GET", "/v1/models/same%40prod"),
        ("models list same", "GET", "/v1/models?model=same"),
        ("models history same", "GET", "/v1/models/same:history"),
        ("models experiment same@prod", "GET", "/v1/models/same@prod:experiment"),
        ("models drift same", "GET", "/v1/models/same:drift"),
        (f"evaluate same {PENGUINS}", "POST", "/v1/models/same:evaluateFile", CSV),
        (
            "evaluate same dataset:birds",
            "POST",
            "/v1/models/same:evaluate",
            {"data": {"dataset": "birds"}},
        ),
    ]:
        answer = api(*request)
        printed = json.loads(api.server.fitctl("--json", *command.split()))
        for document in (answer, printed):
            document.pop("next_page_token", None)
        assert answer == printed, command


def test_a_list_comes_in_pages(api):
    learners = api("GET", "/v1/learners")["learners"]
    printed = json.loads(api.server.fitctl("--json", "learners"))["learners"]
    assert [learner["name"] for learner in learners] == [learner["name"] for learner in printed]
    first = api("GET", "/v1/learners?page_size=2&")
    second = api("GET", f"/v1/learners?page_size=2&page_token={first['next_page_token']}")
    assert first["learners"] + second["learners"] == learners[:4]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        pytest.param(CSV, {}, id="csv"),
        pytest.param([CSV[:100], CSV[100:]], {}, id="chunked"),
        pytest.param(gzip.compress(CSV), {}, id="gzip file"),
        pytest.param(gzip.compress(CSV), {"Content_Encoding": "gzip"}, id="gzip coding"),
        pytest.param(BIRDS.to_json(orient="records", lines=True).encode(), {}, id="json lines"),
        pytest.param(BIRDS.to_parquet(), {}, id="parquet"),
    ],
)
def test_each_form_of_a_file_gives_fitctls_predictions(api, tmp_path, body, headers):
    file = tmp_path / "rows"
    file.write_bytes(b"".join(body) if isinstance(body, list) else body)
    path = BATCH + "?outputs=prediction,probabilities"
    reply = api.send("POST", path, body, Accept="text/csv", **headers)
    if b"UNSUPPORTED_FORMAT" in reply.body:
        pytest.skip("this build lacks Apache Arrow")
    assert reply.body.decode() == api.server.fitctl("predict", "birds", file, "--probabilities")
    assert api("POST", "/v1/datasets", body, **headers)["rows"] == len(BIRDS)


def test_a_batch_comes_as_json_lines_unless_csv_is_asked_for(api):
    reply = api.send("POST", BATCH + "?keep_columns=year", CSV, Accept="text/csv;q=0, */*")
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    assert reply.headers["Fitd-Model"] == "birds:1"
    assert reply.lines()[0] == {"year": "2007", "prediction": "Adelie"}
    stored = api.send("POST", BATCH + "?keep_columns=year&data.dataset=birds")
    assert stored.lines() == reply.lines()


def test_json_is_gzipped_in_both_directions(api):
    path, request = "/v1/models/birds:evaluate", {"data": {"dataset": "birds"}}
    packed = gzip.compress(json.dumps(request).encode())
    reply = api.send("POST", path, packed, Content_Encoding="gzip", Accept_Encoding="gzip")
    assert json.loads(gzip.decompress(reply.body)) == api("POST", path, request)


def test_a_file_may_exceed_the_limit_on_a_request(tmp_path):
    with api_with_birds(tmp_path, "--max-request-mb", "1") as api:
        large = CSV + ROWS * 999
        assert api("PUT", "/v1/datasets/large", large)["rows"] == 1000 * len(BIRDS)
        reply = api.send("POST", BATCH, large, Accept_Encoding="gzip")
        assert gzip.decompress(reply.body) == api.send("POST", BATCH, CSV).body * 1000
        packed = gzip.compress(b" " * (2 << 20))
        refused = api.send("POST", "/v1/models/birds:train", packed, Content_Encoding="gzip")
        assert refused.failure() == (413, "LIMIT_EXCEEDED")


def test_a_bad_row_in_the_middle_fails_the_batch(api):
    reply = api.send("POST", BATCH, CSV + ROWS * 300 + BAD_ROW + ROWS * 300)
    assert reply.failure() == (400, "MALFORMED_VALUE")
    rows = api.send("POST", BATCH + "?on_error=continue", CSV + BAD_ROW + ROWS).lines()
    assert [i for i, row in enumerate(rows) if row["error"]] == [len(BIRDS)]


@pytest.mark.parametrize("version", ["1.1", "1.0"])
def test_a_batch_that_fails_after_its_status_is_cut_off(tmp_path, version):
    # Predictions beyond this limit are sent without waiting for the rest.
    with api_with_birds(tmp_path, "--max-upload-mb", "1") as api:
        body = gzip.compress(CSV + ROWS * 1000 + BAD_ROW, 1)
        headers = [f"Content-Length: {len(body)}", "Content-Encoding: gzip"]
        with api.raw(f"POST {BATCH} HTTP/{version}", *headers, body=body) as connection:
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            assert reply.status == 200
            with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
                reply.read()
        api.logged(operation="PredictStream", reason="MALFORMED_VALUE")
        with api.raw(f"POST {BATCH}?data.dataset=birds HTTP/{version}") as connection:
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            assert reply.read().count(b"\n") == len(BIRDS)


def test_a_slow_sender_still_gets_its_refusal(api):
    def pieces():
        for _ in range(6):
            time.sleep(0.45)
            yield CSV

    assert api.send("PUT", "/v1/datasets/-", pieces()).failure() == (400, "INVALID_NAME")


def test_a_body_is_asked_for_only_if_the_request_is_valid(api):
    headers = ["Expect: 100-continue", f"Content-Length: {len(CSV)}"]
    with api.raw("PUT /v1/datasets/- HTTP/1.1", *headers) as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"
    with api.raw("POST /v1/datasets HTTP/1.1", *headers) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(CSV)
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_an_upload_that_breaks_off_stores_nothing(api):
    with api.raw("PUT /v1/datasets/cut HTTP/1.1", "Content-Length: 999999", body=CSV):
        api.send("GET", "/v2")
    truncated = api.send(
        "PUT", "/v1/datasets/cut", gzip.compress(CSV)[:-9], Content_Encoding="gzip"
    )
    assert truncated.failure() == (400, "MALFORMED_FILE")
    assert api.send("GET", "/v1/datasets/cut").status == 404


def test_a_connection_outlasts_errors_and_streams(api):
    with api.connect() as connection:
        connection.connect()
        first = connection.sock
        for method, path, body, status in [
            ("GET", "/v1/models/nothing:export", None, 404),
            ("POST", "/v1/models/birds:train", b"{", 400),
            ("POST", BATCH, CSV + BAD_ROW, 400),
            ("POST", BATCH, CSV, 200),
            ("GET", "/v1/models/birds:export", None, 200),
            ("GET", "/v1/models", None, 200),
        ]:
            connection.request(method, path, body)
            reply = connection.getresponse()
            reply.read()
            assert (reply.status, connection.sock) == (status, first), path


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("GET", "/v1/models?pagesize=1", None, '"page_size"'),
        ("GET", "/v1/models?page_size=many", None, "a whole number"),
        ("GET", "/v1/models?model=a&model=b", None, "twice"),
        ("GET", "/v1/models?model=%FF", None, "UTF-8"),
        ("GET", "/v1/models", b"{}", "no body"),
        ("GET", "/v1/models/birds:export?format=onx", None, '"onnx"'),
        ("POST", "/v1/models/birds:train?wait=1s", None, "no query"),
        ("POST", "/v1/models/birds:train", {"model": "other"}, "the path names"),
        ("POST", "/v1/models/birds:train", {"wait": 30}, "duration"),
        ("POST", "/v1/models/birds:train", {"data": {"rows": [1, 2]}}, "not a valid"),
        ("POST", "/v1/models/birds:train", {"data": {"table": {}}}, '"rows"'),
        ("POST", BATCH + "?data.dataset=birds", CSV, "no body"),
        ("POST", BATCH + "?data.dataset=birds&options.separator=;", None, "names a dataset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_says_what_is_wrong(api, method, path, body, words):
    reply = api.send(method, path, body)
    assert reply.failure() == (400, "INVALID_REQUEST")
    assert words in json.loads(reply.body)["error"]


def test_a_wrong_method_names_the_right_ones(api):
    reply = api.send("POST", "/v1/datasets/birds")
    assert (reply.status, reply.headers["Allow"]) == (405, "PUT, GET, DELETE")


def test_a_jobs_progress_comes_as_events(api):
    job = api.start_slow_job()
    path = f"/v1/jobs/{job}:watch"
    with api.raw(f"GET {path} HTTP/1.1", "X-Request-Id: leaves") as connection:
        connection.recv(1)
    with api.connect() as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        assert reply.headers["Content-Type"] == "text/event-stream"
        first = reply.readline()
        assert api.logged(request_id="leaves")["reason"] == "CANCELLED"
        api("POST", f"/v1/jobs/{job}:cancel")
        *events, rest = (first + reply.read()).split(b"\n\n")
    jobs = [json.loads(event.removeprefix(b"data: ")) for event in events]
    assert jobs[0]["state"] in ("JOB_STATE_QUEUED", "JOB_STATE_RUNNING")
    assert api.checked("GET", path, "text/event-stream", jobs[-1])["state"] == "JOB_STATE_CANCELLED"
    assert rest == b""


def test_a_watch_ends_with_an_error_event_when_the_server_stops(tmp_path):
    with api_with_birds(tmp_path) as api:
        connection = api.raw(f"GET /v1/jobs/{api.start_slow_job()}:watch HTTP/1.1")
        reply = http.client.HTTPResponse(connection)
        reply.begin()
    with connection:
        assert re.search(rb'event: error\ndata: {.*"SHUTTING_DOWN"}\n\n$', reply.read())


def test_an_export_is_fitctls_file_and_can_be_imported(api, tmp_path):
    for name in ("onnx", "fitd"):
        api.server.fitctl("models", "export", "birds", tmp_path / name, "--format", name)
        exported = api.send("GET", f"/v1/models/birds:export?format={name}").body
        assert exported == (tmp_path / name).read_bytes()
    copy = api("POST", "/v1/models/copy:import", gzip.compress(exported), Content_Encoding="gzip")
    assert copy["model_id"] == api("GET", "/v1/models/birds")["model_id"]


def test_a_backup_is_a_tar_file_of_a_data_folder(api, tmp_path):
    reply = api.send("GET", "/v1/backup", Accept_Encoding="gzip")
    with tarfile.open(fileobj=io.BytesIO(reply.body), mode="r:gz") as archive:
        archive.extractall(tmp_path / "data", filter="data")
    with serving(BIN, tmp_path / "data") as restored:
        request = ("POST", BATCH + "?data.dataset=birds")
        assert Api(restored).send(*request).lines() == api.send(*request).lines()


def test_the_log_has_the_ids_of_a_valid_traceparent(api):
    trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    api.send("GET", "/v1/jobs/none", traceparent=f"00-{trace}-{span}-01")
    assert api.logged(trace_id=trace, parent_span_id=span)["operation"] == "GetJob"
    for i, header in enumerate(["junk", f"ff-{trace}-{span}-01", f"00-{'0' * 32}-{span}-01"]):
        api.send("GET", "/v1/jobs/none", traceparent=header, X_Request_Id=f"untraced{i}")
        assert "trace_id" not in api.logged(request_id=f"untraced{i}")


def test_grpc_takes_a_traceparent_too(api):
    trace = "1" * 32
    with grpc.insecure_channel(api.server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        get_job = channel.unary_unary("/fitd.v1.JobService/GetJob")
        with pytest.raises(grpc.RpcError):
            get_job(b"", metadata=[("traceparent", f"00-{trace}-{'2' * 16}-01")])
    api.logged(trace_id=trace)
