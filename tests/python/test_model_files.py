"""fitctl must print from a model file what it prints from the server."""

import pandas as pd
import pytest

from conftest import ROOT

CUSTOMERS = ROOT / "examples/customers.csv"


@pytest.fixture(scope="module")
def churn(fitctl):
    name = fitctl.train(CUSTOMERS, "--target", "churned")
    fitctl("models", "export", name, "churn.fitd")
    return name


@pytest.mark.parametrize(
    "flags", ["", "--probabilities --explain --interval 0.9 --keep customer_id", "--encoded"]
)
def test_the_same_columns_and_notes(fitctl, churn, flags):
    served = fitctl.attempt("predict", churn, CUSTOMERS, *flags.split())
    local = fitctl.attempt("predict", "churn.fitd", CUSTOMERS, *flags.split())
    assert (local.returncode, local.stdout, local.stderr) == (0, served.stdout, served.stderr)


def test_the_same_reading_of_files(fitctl, churn):
    rows = pd.read_csv(CUSTOMERS)
    rows.to_parquet(fitctl.folder / "rows.parquet")
    rows.to_csv(fitctl.folder / "rows.txt", sep=";", decimal=",", encoding="utf-16", index=False)
    expected = fitctl("predict", churn, CUSTOMERS, "--probabilities")
    for words in ["rows.parquet"], ["rows.txt", "--encoding", "utf-16", "--decimal-mark", ","]:
        assert fitctl("predict", "./churn.fitd", *words, "--probabilities") == expected


def test_the_same_errors(fitctl, churn):
    rows = pd.read_csv(CUSTOMERS)[:3]
    malformed = rows.assign(support_calls=["1", "many", "2"])
    for words in [rows.drop(columns="plan")], [malformed], [malformed, "--on-error", "continue"]:
        served, local = (fitctl.attempt("predict", m, *words) for m in (churn, "churn.fitd"))
        assert served.stderr and local.stderr == served.stderr
        assert (local.returncode, local.stdout) == (served.returncode, served.stdout)
