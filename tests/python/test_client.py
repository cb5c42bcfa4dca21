"""The Python client does what fitctl does."""

import io
import json
import pickle
import re
import subprocess

import fitd
import numpy as np
import pandas as pd
import pytest
from fitd import _api, keywords

from conftest import BIN, ROOT


@pytest.fixture(scope="module")
def version(client, birds):
    return client.train(birds, model="birds", target="species")


def test_a_frame_trains_the_model_that_its_file_does(client, fitctl, birds, version):
    described = json.loads(
        fitctl("models", "describe", fitctl.train(birds, "--target", "species"), "--json")
    )
    assert version.metrics == described["holdout"]["metrics"]
    assert version.spec.task == "classification" and version.create_time.tzinfo is not None
    assert client.get_version("birds:1") == version


@pytest.mark.parametrize("copies", [1, 400])
def test_predictions_are_fitctls_with_the_index_of_the_input(
    client, fitctl, birds, version, copies
):
    rows = pd.concat([birds.sample(200, random_state=0)] * copies)
    found = client.predict(version, rows, probabilities=True, interval=0.8, keep="year")
    expected = fitctl.predict(version, rows, "--probabilities", "--interval", 0.8, "--keep", "year")
    pd.testing.assert_frame_equal(found, expected.set_axis(rows.index), check_dtype=False)
    assert found.year.dtype == rows.year.dtype


def test_every_source_gives_the_same_predictions(client, birds, version, tmp_path):
    birds.to_csv(tmp_path / "birds.csv", index=False, sep=";", decimal=",")
    expected = client.predict(version, birds, explain=True)
    dataset = client.upload_dataset("sources", birds)
    sources = [tmp_path / "birds.csv", io.BytesIO(birds.to_csv().encode()), "dataset:sources"]
    for source in [*sources, dataset, birds.to_dict("list"), birds.to_dict("records")]:
        pd.testing.assert_frame_equal(client.predict(version, source, explain=True), expected)
    assert client.predict(version, birds.iloc[0].to_dict()).prediction[0] == expected.prediction[0]
    assert list(client.predict(version, birds[:0], explain=True)) == list(expected)


def test_an_array_is_matched_by_position(client, birds):
    numbers = birds.filter(like="_mm")
    version = client.train(birds, "positions", target="species", features=numbers.columns)
    assert client.predict(version, numbers.to_numpy()).equals(client.predict(version, numbers))
    with pytest.raises(fitd.FitdError, match="2 columns without names, but 3"):
        client.predict(version, numbers.to_numpy()[:, :2])


@pytest.mark.parametrize("labels", [[False, True], [3, 10], [0.5, 1.0], ["01", "02"], ["a", "b"]])
def test_labels_keep_their_type(client, labels):
    table = pd.DataFrame({"x": np.arange(60) % 30, "y": [labels[i % 30 < 15] for i in range(60)]})
    options = {"y": {"type": "category"}} if labels[0] == "01" else None
    version = client.train(table, "typed", target="y", learner="knn", holdout=0, columns=options)
    found = client.predict(version, table.iloc[[0, 29]]).prediction
    assert found.tolist() == labels[::-1] and found.dtype == table.y.dtype
    found = client.predict(version, {"x": ["0", "?!"]}, on_error="continue")
    assert found.prediction[0] == labels[1] and found.isna().values.tolist() == [[0, 1], [1, 0]]


def test_keywords_give_the_spec_that_the_flags_do(client, fitctl, birds):
    flags = """--target body_mass_g --learner ridge --ignore year --column sex:impute=mode
        --step polynomial:degree=2 --seed 3 --folds 3 --space alpha=0.1..9 --search random
        --trials 2 --metric mae --target-transform log --by island --holdout 0.3 --refit"""
    version = client.train(
        birds,
        "keywords",
        target="body_mass_g",
        learner="ridge",
        ignore="year",
        columns={"sex": {"impute": "mode"}},
        steps={"polynomial": {"degree": np.int64(2)}},
        seed=3,
        folds=3,
        space={"alpha": (0.1, 9)},
        search="random",
        trials=2,
        metric="mae",
        target_transform="log",
        by=["island"],
        holdout=0.3,
        refit=True,
    )
    other = client.get_version(fitctl.train(birds, *flags.split()))
    assert (version.spec, version.metrics) == (other.spec, other.metrics)
    again = client.train(birds, "keywords", spec=version.spec, holdout=0.3)
    assert again.metrics == version.metrics


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("train", keywords.TrainKeywords),
        ("cross-validate", keywords.CrossValidateKeywords),
        ("predict", keywords.ServedPredictKeywords),
        ("evaluate", keywords.EvaluateKeywords),
        ("datasets upload", keywords.UploadKeywords),
        ("models promote", keywords.PromoteKeywords),
        ("datasets append", keywords.ReadKeywords),
        ("logs outcomes", keywords.ReadKeywords),
        ("models retrain", keywords.RetrainKeywords),
        ("models import", keywords.ImportKeywords),
    ],
)
def test_every_flag_has_a_keyword(fitctl, command, kind):
    flags = set(re.findall(r"^ +--([\w-]+)", fitctl(*command.split(), "--help"), re.MULTILINE))
    flags -= {"json", "server", "ca-cert", "client-cert", "client-key", "timeout", "help"}
    flags -= {"model", "no-wait", "report", "output", "if-better-on", "reference"}
    renamed = {"param": "params", "column": "columns", "step": "steps", "from": "from_"}
    renamed["tag"] = "tags"
    wanted = {renamed.get(flag, flag.replace("-", "_")) for flag in flags}
    assert wanted and wanted == kind.__annotations__.keys() - {"request_id"}


def test_every_field_that_fitctl_spells_has_a_spelling():
    source = (ROOT / "client/fitctl/text/field_spelling.cc").read_text()
    for field in re.findall(r'^ +\{"([^"]+)", ', source, re.MULTILINE):
        assert "`" not in keywords.with_keywords(f"`{field}`")
    assert (
        keywords.with_keywords('"`replace`" `options.header=false`') == '"`replace`" header=False'
    )


def test_every_call_of_the_api_is_used():
    source = "".join(path.read_text() for path in (ROOT / "client/python/fitd").glob("*.py"))
    assert [name for name in _api.METHODS if not re.search(f'"{name}(Request)?"', source)] == []


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"time_colum": "year"}, TypeError, "did you mean time_column="),
        ({"max_depth": 3}, TypeError, "params={'max_depth'"),
        ({"search": "best"}, ValueError, "search= is invalid.*'grid'"),
        ({"seed": -1}, ValueError, "seed="),
        ({"group_column": ""}, ValueError, "group_column="),
        ({"features": []}, ValueError, "features="),
        ({"header": 0}, ValueError, "header="),
        ({"fold_column": "year"}, fitd.FitdError, "column=|holdout=|search="),
        ({"params": {"max_dept": 3}}, fitd.FitdError, "max_depth"),
        ({"separator": ";"}, fitd.FitdError, "separator="),
    ],
)
def test_a_bad_keyword_is_named(client, birds, given, error, message):
    with pytest.raises(error, match=message) as refusal:
        client.train(birds, "refused", target="species", **given)
    assert "--" not in str(refusal.value) and "`" not in str(refusal.value)


def test_evaluation_and_cross_validation(client, fitctl, birds, version):
    printed = json.loads(fitctl("evaluate", version, birds, "--json"))
    for rows in (birds, client.upload_dataset("scored", birds)):
        scores = client.evaluate(version, rows, by="island")
        assert scores.metrics == printed["metrics"] and len(scores.segments) == 3
    folds = client.cross_validate(birds, target="species", folds=3, predictions=True)
    right = folds.predictions.prediction.to_numpy() == birds.species[folds.predictions.row - 1]
    assert len(folds.folds) == 3 and folds.pooled.metrics["accuracy"] == pytest.approx(right.mean())


def test_the_registry(client, birds, tmp_path):
    weak = client.train(birds[::2], "life", target="species", learner="baseline")
    good = client.train(birds[::2], "life", target="species")
    assert client.promote(weak, "prod", if_version=0).version == 1
    assert client.promote(good, "prod", shadow=1).action == "start_experiment"
    assert client.experiment("life@prod").experiment.kind == "shadow"
    with pytest.raises(ValueError, match="not both"):
        client.promote(good, "prod", shadow=1, canary=0.1)
    assert client.promote(good, "prod", if_better_on=birds[1::2]).comparison.p_value < 0.01
    assert client.rollback("life@prod").version == 1
    assert client.drift("life@prod", hours=1).model == "life:1"
    assert client.unalias("life@prod").previous_version == 1
    assert [change.action for change in client.history("life")][:2] == ["delete", "rollback"]

    client.export_model(good, tmp_path / "life.fitd")
    copy = client.import_model("life", tmp_path / "life.fitd")
    assert client.predict(copy, birds).equals(client.predict(good, birds))
    client.export_model(good, tmp_path / "life.onnx")
    assert b"TreeEnsemble" in (tmp_path / "life.onnx").read_bytes()
    with pytest.raises(fitd.FitdError):
        client.export_model("nothing", tmp_path / "life.fitd")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["life.fitd", "life.onnx"]

    client.backup(tmp_path / "backup")
    assert client.delete_versions("life", all_versions=True) == [1, 2, 3]
    with fitd.local(tmp_path / "backup") as restored:
        assert list(map(str, restored.list_versions("life"))) == ["life:1", "life:2", "life:3"]


def test_a_dry_run_moves_no_alias(client, birds):
    for _ in range(2):
        client.train(birds, model="dry", target="species", learner="baseline")
    client.promote("dry:1", "prod")

    def served():
        (model,) = client.list_models("dry")
        assert model.version_count == 2
        return {alias.alias: alias.version for alias in model.aliases}

    assert client.promote("dry:2", "prod", dry_run=True).version == 2
    assert served() == {"prod": 1}
    client.promote("dry:2", "prod")
    assert client.rollback("dry@prod", dry_run=True).version == 1
    assert served() == {"prod": 2}
    assert len(client.history("dry")) == 2


def test_without_tokens_the_caller_is_an_admin(client):
    caller = client.get_caller()
    assert (caller.actor, caller.role) == ("", "admin")
    assert "SetAlias" in caller.operations


def test_jobs_datasets_and_learners(client, birds):
    client.upload_dataset("kept", birds[:50])
    assert client.upload_dataset("kept", birds, replace=True).rows == len(birds)
    job = client.start_training("dataset:kept", "later", target="sex", request_id="once")
    assert (
        client.start_training("dataset:kept", "later", target="sex", request_id="once").id == job.id
    )
    assert client.watch_job(job).model_version.metrics["roc_auc"] > 0.9
    assert client.list_jobs(1)[0].state == client.get_job(job.id).state == "succeeded"
    client.delete_job(job)
    client.delete_dataset("kept")
    assert "kept" not in [dataset.name for dataset in client.list_datasets()]
    assert client.list_learners("ridge")[0].tasks == ["regression"]


def test_the_servers_warnings_are_pythons(client, birds, version):
    with pytest.warns(fitd.FitdWarning, match="Atlantis") as caught:
        client.predict(version, birds.assign(island="Atlantis"))
    assert caught[0].filename == __file__
    with pytest.warns(fitd.FitdWarning) as caught:
        client.train(birds.assign(id=[f"k{i}" for i in birds.index]), "warned", target="species")
    assert "IDENTIFIER_COLUMN" in [warning.message.reason for warning in caught]


def test_a_notebook_shows_the_report_and_a_pickle_holds_no_token(birds):
    with fitd.local() as client:
        version = client.train(birds.replace("Adelie", "<b>A"), "shown", target="species")
        assert "<iframe" in version._repr_html_() and "<b>" not in version._repr_html_()
        token = version._environment["FITD_TOKEN"]
    assert token.encode() not in pickle.dumps(version)
    assert f"{version.metrics['accuracy']:.4g}" in pickle.loads(pickle.dumps(version))._repr_html_()


def test_a_model_file_predicts_as_the_server_does(client, birds, version, tmp_path):
    client.export_model(version, tmp_path / "birds.fitd")
    model = pickle.loads(pickle.dumps(fitd.load(tmp_path / "birds.fitd", threads=2)))
    assert (model.labels, model.inputs["sex"]) == (version.labels, "category")
    rows = pd.concat([birds] * 300).astype({"year": object})
    rows.iloc[5, -1] = "late"
    options = {"probabilities": True, "interval": 0.9, "keep": "island", "on_error": "continue"}
    pd.testing.assert_frame_equal(
        model.predict(rows, **options), client.predict(version, rows, **options)
    )
    for broken, reason in [(rows, "MALFORMED_VALUE"), (birds[["sex"]], "UNKNOWN_COLUMN")]:
        with pytest.raises(fitd.FitdError) as refusal:
            model.predict(broken)
        assert refusal.value.reason == reason
    with pytest.raises(fitd.FitdError, match="cannot read"):
        model.predict(tmp_path / "absent.csv")
    with pytest.raises(fitd.FitdError):
        fitd.load((tmp_path / "birds.fitd").read_bytes()[:-9])


def test_the_package_has_the_release_of_the_programs():
    release = subprocess.check_output([BIN / "fitd", "--version"], text=True).split()[-1]
    assert f'version = "{release}"' in (ROOT / "client/python/pyproject.toml").read_text()
