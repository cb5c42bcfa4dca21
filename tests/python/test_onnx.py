"""ONNX Runtime must predict from each exported file what the server predicts."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from conftest import ROOT

NETWORKS = {"mlp", "tabular_mlp"}
BOTH = "baseline decision_tree random_forest extra_trees bagging adaboost gradient_boosting sgd"
LEARNERS = {
    **dict.fromkeys([*BOTH.split(), *sorted(NETWORKS)], ["amount", "flag", "kind"]),
    **dict.fromkeys(["linear_regression", "ridge", "lasso", "elastic_net", "glm"], ["amount"]),
    **dict.fromkeys(["logistic_regression", "indicator_regression", "lda"], ["flag", "kind"]),
}
FEATURES = "x,z,count,member,colour,town"


def table(rows, seed):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows)).round(2)
    colour = random.choice(["red", "Green", "blå", "NA", ""], rows)
    town, user = random.integers(40, size=rows), random.integers(300, size=rows)
    count = random.integers(30, size=rows)
    member = random.random(rows) < 0.3
    signal = x * z + x + (colour == "red") + town % 3 / 2 + member + np.sin(count / 5)
    signal += random.normal(size=rows) / 3
    return pd.DataFrame(
        {
            "x": np.where(random.random(rows) < 0.1, np.nan, x),
            "z": z * 1e6 + 1.7e9,
            "count": count,
            "member": np.where(member, "true", "false"),
            "colour": colour,
            "town": [f"t{code}" for code in town],
            "user": [f"u{code}" for code in user],
            "years": 0.5 + random.random(rows),
            "amount": 1e5 * np.exp(signal / 3),
            "paired": (user % 70 + member) % 2 + random.normal(size=rows) / 9,
            "group": [f"g{code % 70}" for code in user],
            "flag": np.where(signal > 1, "yes", "no"),
            "kind": np.array(["low", "mid", "top"])[(signal > 0).astype(int) + (signal > 2)],
        }
    )


TRAINING = table(2500, 0)
ODD = table(60, 2)
ROWS = pd.concat(
    [
        TRAINING[:200],
        table(600, 1),
        # Half steps land on the trees' thresholds.
        ODD.assign(count=ODD["count"] + 0.5, x=(ODD.x + 0.005).round(3), z=ODD.z + 5000),
        ODD.assign(colour="pink", town="nowhere", user="new", group="other"),
        ODD.assign(colour=" red", town=ODD.town.str.upper(), member="Yes"),
        ODD.assign(z=np.nan, count=np.nan, town="", user="", group="", member=""),
        ODD.assign(x=ODD.x * 50, count=-999),
    ]
)


def check(fitctl, model, rows=ROWS, tolerance=1e-10):
    path = fitctl.folder / f"{model}.onnx"
    fitctl("models", "export", model, path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    feed = {
        tensor.name: rows[[tensor.name]].to_numpy(object if "string" in tensor.type else float)
        for tensor in session.get_inputs()
    }
    names = [output.name for output in session.get_outputs()]
    found = dict(zip(names, session.run(None, feed), strict=True))
    served = fitctl.predict(model, rows, *["--probabilities"] * ("probabilities" in found))
    if "probabilities" in found:
        labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
        expected = served[[f"probability_{label}" for label in labels]]
        np.testing.assert_allclose(found["probabilities"], expected, rtol=0, atol=tolerance)
    expected = served.filter(like="prediction")
    if found["prediction"].dtype == object:
        assert found["prediction"].tolist() == expected.astype(str).to_numpy().tolist()
    else:
        spread = expected.abs().median().max()
        np.testing.assert_allclose(found["prediction"], expected, tolerance, tolerance * spread)


@pytest.mark.parametrize(
    ("learner", "target"), [(name, target) for name in LEARNERS for target in LEARNERS[name]]
)
def test_every_exportable_learner(fitctl, learner, target):
    flags = ["--learner", learner, "--target", target, "--features", FEATURES]
    flags += ["--param", "max_iter=10"] * (learner in NETWORKS)
    check(
        fitctl,
        fitctl.train(TRAINING[:600], *flags),
        tolerance=2e-5 if learner in NETWORKS else 1e-10,
    )


@pytest.mark.parametrize(
    "flags",
    [
        "amount --param linear_tree=true",
        "kind --param linear_tree=true --param n_estimators=20",
        "kind --param multi_strategy=multi_output_tree --param n_estimators=20",
        "amount --param objective=poisson --exposure-column years",
        "amount --target-transform log --learner ridge --step polynomial",
        "amount --target paired --learner ridge",
        "amount --step arithmetic:count=3 --column count:missing=-999",
        "flag --calibrate --learner random_forest",
        "kind --calibrate --learner indicator_regression",
        "flag --min-recall 0.9 --learner decision_tree --param max_depth=4",
        "flag --learner bagging --param base=logistic_regression",
        "amount --learner ridge --column x:bins=5,indicator=true --column count:degree=3",
        "amount --learner ridge --column x:impute=regression --column z:scale=minmax",
        "amount --learner ridge --column town:encode=target --column colour:missing=NA",
        "amount --column colour:order=red|Green|blå|NA --column x:impute=median",
        "amount --features user --column user:char_ngrams=false",
        "amount --features user --learner ridge --column user:indicator=true",
        "paired --features group --column group:char_ngrams=false",
        "amount --learner tabular_mlp --param objective=gamma --param max_iter=5",
        "flag --learner mlp --param activation=tanh --param max_iter=5 --param dropout=0.1",
        "kind --learner auto --param exportable=true --trials 9",
        "amount --learner auto --param exportable=true --trials 9",
    ],
)
def test_encodings_steps_and_what_follows_the_learner(fitctl, flags):
    model = fitctl.train(TRAINING, "--features", FEATURES, "--target", *flags.split())
    check(fitctl, model, tolerance=2e-5 if "mlp" in flags or "auto" in flags else 1e-10)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/imports").glob("*_*.[jt]*")), ids=lambda path: path.name
)
def test_imported_models(fitctl, path):
    fitctl("models", "import", path.stem, path)
    rows = pd.read_csv(ROOT / "tests/imports/rows.csv", float_precision="round_trip")
    texts = rows.select_dtypes(exclude="number").columns
    check(fitctl, path.stem, rows.fillna(dict.fromkeys(texts, "")))


def test_every_other_learner_is_refused_by_name(fitctl):
    listed = json.loads(fitctl("learners", "--json"))["learners"]
    others = {learner["name"] for learner in listed} - set(LEARNERS)
    for learner in sorted(others - {"auto", "cnn", "rnn", "fitted_q"}):
        flags = ["--learner", learner, "--features", "x,count", "--target", "flag"]
        if fitctl.attempt("train", TRAINING[:99], "--model", learner, *flags).returncode:
            flags[-2:] = ["--target", "amount"]
            fitctl("train", TRAINING[:99], "--model", learner, *flags)
        done = fitctl.attempt("models", "export", learner, "refused.onnx", "--json")
        assert json.loads(done.stdout)["error"]["reason"] == "NOT_EXPORTABLE"
        assert f"the learner {learner};" in done.stderr
    assert not (fitctl.folder / "refused.onnx").exists()


@pytest.mark.parametrize(
    ("extra", "flags", "named"),
    [
        ({"day": "2025-03-" + (TRAINING["count"] % 19 + 10).astype(str)}, [], '"day"'),
        ({"prediction": TRAINING.years}, [], '"prediction"'),
        ({"title": TRAINING.kind + TRAINING.user}, [], "char_ngrams=false"),
        ({"note": TRAINING.kind}, ["--column", "note:type=text"], "--ignore"),
        ({}, ["--step", "pca"], "the step pca"),
    ],
)
def test_other_refusals_name_the_cause(fitctl, extra, flags, named):
    rows = TRAINING[["x", "count", "amount"]].assign(**extra)
    model = fitctl.train(rows, "--target", "amount", *flags)
    done = fitctl.attempt("models", "export", model, "refused.onnx")
    assert done.returncode == 1 and named in done.stderr and "model file" in done.stderr
