"""Prediction logs, dataset versions and retraining, against scikit-learn and SciPy."""

import io
import json
import time

import fitd
import numpy as np
import pandas as pd
import pytest
from fitd import _api
from scipy import stats
from sklearn import metrics

from conftest import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::fitd.FitdWarning")
RIDGE = {"target": "y", "learner": "ridge", "features": ["a", "b"]}


def orders(count, seed, slope=1.0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, count))
    keys = [f"order-{seed}-{i:04}" for i in range(count)]
    return pd.DataFrame({"id": keys, "a": a, "b": b, "y": slope * a + 0.3 * b + noise})


def refusal(call, *arguments, **keywords):
    with pytest.raises(fitd.FitdError) as caught:
        call(*arguments, **keywords)
    return caught.value.reason


def reasons(result):
    return [warning.reason for warning in result.warnings]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def files_with(folder, text):
    def holds(path):
        try:
            return text.encode() in path.read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            return False

    return list(filter(holds, folder.rglob("*")))


def rmse(truth, predicted):
    return pytest.approx(metrics.root_mean_squared_error(truth, predicted))


@pytest.fixture
def name(request):
    return request.node.name.removeprefix("test_").replace("[", "_").strip("]")


@pytest.fixture
def logged(client, name):
    """The name of a regression whose log has the key `id`."""
    client.train(orders(200, 0), name, **RIDGE)
    client.enable_log(name, key="id")
    return name


def test_live_scores_of_a_classifier(client, name):
    past, new = (rows.assign(y=rows.y > 0.5) for rows in (orders(300, 0), orders(500, 1)))
    version = client.train(past, name, **RIDGE | {"learner": "logistic_regression"})
    assert refusal(client.performance, name) == "LOG_NOT_FOUND"
    client.enable_log(name, key="id")
    found = client.predict(name, new, probabilities=True)[:400]
    truth, chance = new.y[:400], found.probability_true
    assert client.record_outcomes(name, new[:400].sample(frac=1, random_state=0)).matched == 400
    (live,) = client.performance(name).versions
    assert (live.predictions, live.rows, live.holdout) == (500, 400, version.metrics)
    expected = {
        "accuracy": metrics.accuracy_score(truth, found.prediction),
        "f1": metrics.f1_score(truth, found.prediction),
        "roc_auc": metrics.roc_auc_score(truth, chance),
        "log_loss": metrics.log_loss(truth, chance),
    }
    assert {key: live.metrics[key] for key in expected} == pytest.approx(expected)
    assert live.baseline["accuracy"] == pytest.approx(1 - truth.mean())
    assert not live.worse_than_holdout
    client.record_outcomes(name, new.assign(y=~new.y))
    assert client.performance(name).versions[0].worse_than_holdout


def test_periods_count_from_midnight(client, logged):
    new = orders(100, 1)
    found = client.predict(logged, new).prediction
    client.record_outcomes(logged, new)
    made = client.look_up_key(logged, new.id[0])[0].time
    for hours in (1, 24):
        (period,) = client.performance(logged, period_hours=hours).versions[0].periods
        assert period.start_time == pd.Timestamp(made).floor(f"{hours}h")
        assert (period.rows, period.metrics["rmse"]) == (100, rmse(new.y, found))
        assert period.metrics["mae"] == pytest.approx(metrics.mean_absolute_error(new.y, found))
    assert client.performance(logged, days=1e-9).versions == []


@pytest.mark.parametrize("kind", ["shadow", "canary"])
def test_an_experiment_is_tested_on_outcomes(client, name, kind):
    weak = client.train(orders(200, 0), name, **RIDGE | {"features": ["b"]})
    good = client.train(orders(200, 0), name, **RIDGE)
    new = orders(600, 1)
    losses = [(client.predict(v, new).prediction - new.y) ** 2 for v in (good, weak)]
    client.enable_log(name, key="id")
    client.promote(weak, "prod")
    client.promote(good, "prod", **{kind: 1 if kind == "shadow" else 0.5})
    assert refusal(client.promote, good, "prod", if_better_live=True) == "NOT_BETTER"
    # Calls by number are no part of the experiment.
    client.predict(good, orders(50, 2))
    client.record_outcomes(name, orders(50, 2))
    for start in range(0, 600, 30):
        client.predict(f"{name}@prod", new[start : start + 30], routing_key=start)
    client.record_outcomes(name, new)
    if kind == "shadow":
        eventually(lambda: client.get_log(name).predictions == 1250)
        test = stats.ttest_rel(*losses, alternative="less")
    else:
        tried = np.repeat([client.look_up_key(name, k)[0].version == 2 for k in new.id[::30]], 30)
        losses = [losses[0][tried], losses[1][~tried]]
        test = stats.ttest_ind(*losses, equal_var=False, alternative="less")
    (live,) = client.performance(name).comparisons
    found = live.comparison
    assert found.p_value == pytest.approx(test.pvalue, rel=1e-5, abs=0)
    assert (found.rows, found.present_rows or 600) == tuple(map(len, losses))
    assert [found.candidate_score, found.present_score] == pytest.approx(
        [own.mean() ** 0.5 for own in losses]
    )
    assert client.promote(good, "prod", if_better_live=True).comparison == found


def test_corrected_repeated_and_unmatched_outcomes(client, logged):
    new, late = orders(60, 1), orders(12, 2)
    found = client.predict(logged, new).prediction
    client.predict(logged, new)
    client.record_outcomes(logged, new.assign(y=99.0))
    unknown = new[:5].assign(y=np.nan)
    taken = client.record_outcomes(logged, pd.concat([new[:3].assign(y=-99.0), new, late, unknown]))
    assert (taken.rows, taken.matched, taken.unmatched, taken.incomplete) == (80, 60, 12, 5)
    assert taken.unmatched_keys == list(late.id[:10]) and reasons(taken) == ["REPEATED_KEYS"]
    broken = pd.concat([new.assign(y="7"), late.assign(y="oops")])
    assert refusal(client.record_outcomes, logged, broken) == "MALFORMED_VALUE"
    (live,) = client.performance(logged).versions
    assert (live.predictions, live.rows, live.metrics["rmse"]) == (120, 60, rmse(new.y, found))
    client.predict(logged, late)
    assert client.performance(logged).versions[0].rows == 72


def test_a_sample_keeps_the_same_keys_on_both_sides(client, name):
    client.train(orders(200, 0), name, **RIDGE)
    client.enable_log(name, key="id", fraction=0.25)
    new = orders(2000, 1)
    client.predict(name, new)
    count = client.get_log(name).predictions
    assert stats.binomtest(count, 2000, 0.25).pvalue > 0.001
    taken = client.record_outcomes(name, client.upload_dataset(name, new))
    assert (taken.matched, taken.unmatched, taken.unsampled) == (count, 0, 2000 - count)


@pytest.mark.parametrize("features", [["a"], ["a", "id"]], ids=["beside", "input"])
def test_numeric_keys_match_in_every_type(client, name, features):
    new = orders(50, 1).assign(id=np.arange(50) * 7 % 50 + 10**12)
    past = orders(200, 0).assign(id=np.arange(200) % 9 + 0.5)
    client.train(past, name, **RIDGE | {"features": features})
    client.enable_log(name, key="id")
    client.predict(name, new)
    for kind in (int, float, str):
        assert client.record_outcomes(name, new.astype({"id": kind})).matched == 50
    assert client.erase_keys(name, new.id[0]).outcomes == 3


def test_long_whole_numbers_stay_distinct_keys(client, logged):
    new = orders(50, 1).assign(id=np.arange(50) + 2**60)
    client.predict(logged, new)
    assert client.record_outcomes(logged, new.astype({"id": str})).matched == 50


def test_rows_without_the_key_are_predicted_in_every_form(client, server, logged, tmp_path):
    rows = orders(300, 1)[["a", "b"]]
    expected = client.predict(logged, rows.assign(id=None)).prediction.tolist()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_json(tmp_path / "rows.json", orient="records", double_precision=15)
    sources = [rows, rows.to_numpy(), tmp_path / "rows.csv", tmp_path / "rows.json"]
    found = [client.predict(logged, source).prediction.tolist() for source in sources]
    found.append(client.predict(logged, client.upload_dataset(logged, rows)).prediction.tolist())

    table = {"columns": [{"name": column, "numbers": rows[column]} for column in rows]}
    matrix = {"float64": rows.to_numpy().tobytes()}
    records = [{"fields": row} for row in rows.to_dict("records")]
    named = matrix | {"column_names": ["a", "b"]}
    for data in ({"table": table}, {"matrix": matrix}, {"matrix": named}, {"rows": records}):
        response = client._read("Predict", model=logged, data=data)
        found.append(_api.to_python(response.table).prediction.tolist())

    _, body = server.http("POST", f"/v1/models/{logged}:predict", {"rows": rows.to_dict("records")})
    found.append([row["prediction"] for row in json.loads(body)["rows"]])
    tensors = [{"name": c, "shape": [300], "datatype": "FP64", "data": list(rows[c])} for c in rows]
    _, body = server.http("POST", f"/v2/models/{logged}/infer", {"inputs": tensors})
    found.append(json.loads(body)["outputs"][0]["data"])

    assert found == [pytest.approx(expected)] * len(found)
    log = client.get_log(logged)
    assert (log.predictions, log.dropped_rows) == (0, {"no_key": 300 * (len(found) + 1)})


def test_an_erased_key_is_in_no_file_but_an_earlier_backup(tmp_path):
    new = orders(80, 1)
    key = new.id[7]
    with fitd.local(tmp_path / "data") as client:
        client.train(orders(200, 0), "m", **RIDGE)
        client.enable_log("m", key="id", inputs=True)
        found = client.predict("m", new).prediction
        client.record_outcomes("m", new)
        before = client.performance("m").versions
        client.backup(tmp_path / "backup")
        prediction, outcome = client.look_up_key("m", key)
        assert prediction.inputs == {"a": new.a[7], "b": new.b[7]}
        assert (prediction.prediction, outcome.outcome) == (
            {"prediction": found[7]},
            {"y": new.y[7]},
        )
        client.log_to_dataset("m", "copy")

        client.predict("m", new[7:8])
        erased = client.erase_keys("m", [key, "unknown"])
        assert (erased.predictions, erased.outcomes) == (2, 1)
        assert reasons(erased) == ["COPIED_TO_DATASETS"]
        assert client.log_to_dataset("m", "copy", replace=True).rows == 79
        eventually(lambda: not files_with(tmp_path / "data", key))
        assert files_with(tmp_path / "data", new.id[8]) and client.look_up_key("m", key) == []
        (live,) = client.performance("m").versions
        assert live.metrics["rmse"] == rmse(new.y.drop(7), found.drop(7))

        client.delete_dataset("copy")
        client.disable_log("m", delete=True)
        eventually(lambda: not files_with(tmp_path / "data", new.id[8]))
    with fitd.local(tmp_path / "backup") as restored:
        assert restored.performance("m").versions == before and restored.get_log("m").enabled


def test_rows_expire(client, server, logged):
    new = orders(40, 99)
    client.predict(logged, new)
    client.record_outcomes(logged, new)
    assert not client.disable_log(logged).enabled
    client.predict(logged, new)
    assert client.get_log(logged).predictions == 40
    client.enable_log(logged, key="id", keep_days=1e-8)
    assert client.look_up_key(logged, new.id[0]) == client.performance(logged).versions == []
    eventually(lambda: not files_with(server.log.with_name("data"), new.id[0]))
    assert client.get_log(logged).size_bytes == 0


def test_a_log_becomes_a_dataset_that_reads_as_the_calls_did(client, name, tmp_path):
    def written(seed):
        rows = orders(150, seed)
        days = pd.date_range("2024-01-01", periods=150)
        rows["day"] = days.strftime("%d/%m/%Y")
        rows["price"] = [f"${1000 + 90 * a:,.2f}" for a in rows.pop("a")]
        rows["review"] = [
            f"it was {'very good' if y > 0 else 'not good'} on day {i}"
            for i, y in enumerate(rows.y)
        ]
        rows["vector"] = [json.dumps([b, 1 - b, b * b]) for b in rows.pop("b")]
        rows.loc[3, ["day", "price", "review", "vector"]] = None
        rows.to_csv(tmp_path / f"{seed}.csv", index=False)
        return tmp_path / f"{seed}.csv"

    def types(profiles):
        return {profile.name: profile.type for profile in profiles}

    first = client.train(written(0), name, target="y", learner="ridge", ignore="id")
    inputs = types(column.profile for column in first.inputs)
    assert set(inputs.values()) == {"datetime", "number", "text", "array"}
    client.enable_log(name, key="id", inputs=True)
    new = written(1)
    expected = client.predict(name, new)
    assert refusal(client.log_to_dataset, name, name) == "EMPTY_TABLE"
    client.record_outcomes(name, new)
    dataset = client.log_to_dataset(name, name)
    assert (dataset.logged_model, dataset.rows) == (name, 150)
    assert inputs.items() <= types(dataset.columns).items()
    pd.testing.assert_frame_equal(client.predict(first, dataset), expected)

    from_log, from_file = (client.retrain(first, rows).version for rows in (dataset, new))
    pd.testing.assert_frame_equal(client.predict(from_log, new), client.predict(from_file, new))


def test_a_log_need_not_have_the_columns_that_training_left_out(client, name):
    past, new = orders(200, 0).assign(shop=np.arange(200) % 3), orders(200, 1)
    client.train(past, name, target="y", learner="ridge", ignore=["b", "shop"], by="shop")
    client.enable_log(name, key="id", inputs=True)
    client.predict(name, new)
    client.record_outcomes(name, new)
    assert client.retrain(name, client.log_to_dataset(name, name)).version.spec.features == ["a"]


def test_an_appended_dataset_trains_as_the_whole_file_does(client, birds, name, tmp_path):
    birds.to_csv(tmp_path / "all.csv", index=False)
    birds[100:250].iloc[:, ::-1].to_csv(tmp_path / "more.csv", index=False, sep=";")
    first = client.upload_dataset(name, birds[:100])
    second = client.append_dataset(name, tmp_path / "more.csv")
    assert (second.version, second.appended_rows, second.file_name) == (2, 150, "more.csv")
    client.append_dataset(name, birds[250:])
    assert reasons(client.append_dataset(name, tmp_path / "more.csv")) == ["ALREADY_APPENDED"]
    assert refusal(client.append_dataset, name, birds.assign(year="late")) == "MALFORMED_VALUE"
    assert [dataset.rows for dataset in client.list_datasets(name)] == [100, 250, len(birds)]

    parts, whole = (
        client.train(rows, name, target="species", learner="logistic_regression")
        for rows in (f"dataset:{name}", tmp_path / "all.csv")
    )
    assert (parts.provenance.dataset_version, whole.provenance.file_name) == (3, "all.csv")
    assert parts.metrics == whole.metrics
    found = [client.predict(version, birds, probabilities=True) for version in (parts, whole)]
    assert found[0].equals(found[1]) and len(client.predict(parts, first)) == 100


@pytest.mark.parametrize("time_column", [None, "day"])
def test_retraining_promotes_once(client, name, time_column):
    past, new = orders(300, 0, slope=-1), orders(900, 1, slope=2)
    # Not in the order of the rows.
    past["day"], new["day"] = past.id.rank(ascending=False), new.id.rank(ascending=False) + 300
    client.upload_dataset(name, past)
    first = client.train(f"dataset:{name}", name, **RIDGE, time_column=time_column, tags={"a": 1})
    client.promote(first, "prod")
    retraining = (f"{name}@prod", f"dataset:{name}")
    assert client.start_retraining(*retraining, promote_if_better=True) is None

    client.append_dataset(name, new)
    done = client.retrain(*retraining, promote_if_better=True, note="nightly")
    assert done.promoted and done.version.spec == first.spec
    assert (done.version.provenance.retrained_from, done.version.tags) == (str(first), {})
    held_out = done.version.holdout.rows
    assert (
        done.comparison.rows == held_out
        if time_column
        else 120 < done.comparison.rows < 0.9 * held_out
    )
    again = client.retrain(*retraining, promote_if_better=True)
    assert again.up_to_date and str(again.version) == f"{name}:2"


def test_retraining_is_gated_only_on_unseen_rows(client, name):
    past = orders(400, 0)
    # Its error on its own training rows is 0.
    client.promote(
        client.train(
            past, name, **RIDGE | {"learner": "knn"}, params={"n_neighbors": 1}, holdout=0
        ),
        "prod",
    )
    shuffled = client.retrain(name, past[::-1], promote_if_better=True)
    assert (shuffled.promoted, shuffled.refusal.reason) == (False, "UNSUITABLE_DATA")
    more = pd.concat([past, orders(400, 1)]).sample(frac=1, random_state=0)
    done, again = (client.retrain(f"{name}@prod", more, promote_if_better=True) for _ in range(2))
    assert 55 < done.comparison.rows < 105 and done.comparison.present_score > 1.2
    assert done.refusal.reason == "NOT_BETTER"
    assert (again.version.version, len(client.list_versions(name))) == (3, 3)


def test_a_retrained_version_reads_its_callers_formats(client, name):
    def rows(seed):
        table = orders(100, seed)
        return table.assign(a=table.a.round(2), b=pd.date_range("2024-01-01", periods=100))

    def as_text(table):
        written = table.assign(a=[f"{a} kg" for a in table.a], b=table.b.dt.strftime("%d/%m/%Y"))
        return io.BytesIO(written.to_csv(index=False).encode())

    client.train(as_text(rows(0)), name, **RIDGE)
    version = client.retrain(name, rows(1)).version
    call = rows(2)[:5]
    assert client.predict(version, as_text(call)).equals(client.predict(version, call))


def test_versions_are_tagged_found_compared_and_pruned(client, name):
    first = client.upload_dataset(name, orders(100, 0))
    for seed in (1, 2):
        newest = client.upload_dataset(name, orders(100, seed), new_version=True)
    for rows, alpha in [(first, 1), (first, 1000), (first, 30), (newest, 1)]:
        client.train(rows, name, **RIDGE, params={"alpha": alpha}, tags={"alpha": alpha})

    def numbers(**filters):
        return [version.version for version in client.list_versions(name, **filters)]

    tagged = client.tag_version(f"{name}:2", {"bad": True}, remove="alpha", note="too smooth")
    assert (tagged.tags, tagged.note) == ({"bad": "true"}, "too smooth")
    assert (numbers(tags={"alpha": 1}), numbers(tags="bad"), numbers(learner="knn")) == (
        [1, 4],
        [2],
        [],
    )
    scores = [version.metrics["rmse"] for version in client.list_versions(name, sort="rmse")]
    assert scores == sorted(scores) and numbers(dataset=first) == [1, 2, 3]
    same = client.compare_versions(f"{name}:1", tagged)
    assert same.same_holdout and same.model_versions[1].metrics == tagged.metrics
    assert [(found.key, found.values) for found in same.differences] == [("alpha", [1, 1000])]
    assert reasons(client.compare_versions(tagged, name)) == ["HOLDOUTS_DIFFER"]

    client.promote(f"{name}:1", "prod")
    client.promote(f"{name}:3", "prod")
    assert numbers(current=True) == [3, 4]
    planned = client.prune_versions(name, keep=1, dry_run=True)
    assert planned.versions == [2] and numbers() == [1, 2, 3, 4]
    assert client.prune_versions(name, keep=1) == planned
    assert client.rollback(f"{name}@prod").version == 1
    assert client.prune_dataset(name, keep=1, dry_run=True) == client.prune_dataset(name, keep=1)
    assert [dataset.version for dataset in client.list_datasets(name)] == [1, 3]


def test_reference_rows_give_an_import_drift_and_intervals(client, name):
    file = ROOT / "tests/imports/lightgbm_poisson.txt"
    random = np.random.default_rng(0)
    rows = pd.read_csv(file.with_name("rows.csv"), dtype={"shop": "Int64"})
    rows = rows.sample(3000, replace=True, random_state=0, ignore_index=True)
    plain = client.predict(client.import_model(name, file), rows).prediction
    rows["target"] = plain + random.uniform(-0.5, 0.5, len(rows))
    version = client.import_model(name, file, reference=rows[:2000])
    new = rows[2000:]
    found = client.predict(version, new, interval=0.8)
    assert found.prediction.equals(plain[2000:])
    assert new.target.between(found.lower, found.upper).mean() == pytest.approx(0.8, abs=0.05)

    def drifted():
        return [column.name for column in client.drift(version).columns if column.drifted]

    client.predict(version, new.assign(x=50), skip_drift=True)
    assert drifted() == []
    client.predict(version, new.assign(x=50))
    assert drifted() == ["x"]
    bare = client.import_model(name, file, reference=new.drop(columns="target"))
    assert "REFERENCE_WITHOUT_TARGET" in reasons(bare)
