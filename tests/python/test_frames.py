"""A table in memory is read as Apache Arrow's own library reads its Parquet file."""

import datetime as dt
import decimal

import fitd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 70_000  # More than one batch.


def column(values, kind=None):
    return pa.array((values + [None]) * (ROWS // (len(values) + 1) + 1), kind)[:ROWS]


NOON = dt.datetime(2024, 3, 30, 12, 0, 1, 500)
TABLE = pa.table(
    {
        "double": column([0.1, -1e300, 7.0]),
        "single": column([0.1, 2.5], pa.float32()),
        "byte": column([-3, 100], pa.int8()),
        "long": column([2**62 + 1, -5]),
        "unsigned": column([2**64 - 1, 0], pa.uint64()),
        "flag": column([True, False, True, True]),
        "word": column(["né", "", " b ", "NA", "line\nbreak"]),
        "digits": column(["007", "12"]),
        "category": column(["x", "y"]).dictionary_encode(),
        "day": column([dt.date(1969, 12, 31), dt.date(2024, 2, 29)]),
        "naive": column([NOON, dt.datetime(1950, 1, 1)]),
        "zoned": column([NOON, NOON + dt.timedelta(2)], pa.timestamp("us", "Europe/Berlin")),
        "clock": column([dt.time(1, 2, 3), dt.time(23, 59)]),
        "duration": column([dt.timedelta(seconds=90), dt.timedelta(-1)]),
        "money": column([decimal.Decimal("1.10"), decimal.Decimal("-20.05")]),
        "list": column([[1.0, 2.0], [3.0, 4.5]]),
    }
)
NULLABLE = {pa.int8(): pd.Int8Dtype(), pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
NULLABLE |= {pa.float32(): pd.Float32Dtype(), pa.bool_(): pd.BooleanDtype()}


def as_objects(table):
    frame = pd.DataFrame(table.to_pydict(), dtype=object)
    return frame.astype({"category": "category", "single": "float32", "unsigned": "UInt64"})


@pytest.fixture(scope="module")
def from_parquet(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "table.parquet"
    pq.write_table(TABLE, path)
    return client.upload_dataset("parquet", path)


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda table: table, id="arrow"),
        pytest.param(lambda table: table.to_reader(1000), id="arrow batches"),
        pytest.param(lambda table: pa.table(pl.from_arrow(table)), id="arrow views"),
        pytest.param(pl.from_arrow, id="polars"),
        pytest.param(lambda table: table.to_pandas(types_mapper=NULLABLE.get), id="nullable"),
        pytest.param(lambda table: table.to_pandas(), id="numpy"),
        pytest.param(as_objects, id="objects"),
    ],
)
def test_types_and_values_arrive(client, from_parquet, convert):
    dataset = client.upload_dataset("frame", convert(TABLE), replace=True)
    assert dataset.rows == ROWS
    for found, expected in zip(dataset.columns, from_parquet.columns, strict=True):
        assert found == expected


def test_results_are_of_the_library_of_the_rows(client, birds):
    version = client.train(pl.from_pandas(birds), "libraries", target="sex")
    options = {"probabilities": True, "keep": ["year", "bill_depth_mm"]}
    expected = client.predict(version, birds, **options)
    for kind, rows in [(pl.DataFrame, pl.from_pandas(birds)), (pa.Table, pa.table(birds))]:
        found = client.predict(version, rows, **options)
        assert isinstance(found, kind)
        pd.testing.assert_frame_equal(found.to_pandas(), expected)


def test_long_identifiers_stay_apart(client):
    ids = [2**60, 2**60 + 1, None] * 20
    table = {"id": pd.array(ids, "Int64"), "y": [0, 1, 0] * 20}
    options = {"columns": {"id": {"type": "category"}}, "learner": "naive_bayes", "holdout": 0}
    version = client.train(table, "ids", target="y", **options)
    for rows in ([{"id": i} for i in ids], pl.DataFrame({"id": ids})):
        assert list(client.predict(version, rows)["prediction"]) == table["y"]


def test_a_column_that_cannot_be_read_matters_only_if_it_is_needed(client, birds):
    version = client.train(birds, "odd", target="species")
    odd = birds.assign(extra=[{"a": 1}] * len(birds), z=1j)
    assert client.predict(version, odd).equals(client.predict(version, birds))
    with pytest.raises(fitd.FitdError, match="extra"):
        client.train(odd, "odd", target="species")
    with pytest.raises(fitd.FitdError, match="year"):
        client.predict(version, pd.concat([birds, birds.year], axis="columns"))
    with pytest.raises(fitd.FitdError, match="island"):
        client.predict(version, birds.assign(island=pd.Series("\udc80", birds.index, object)))
    for rows in (birds.year, np.zeros(3), None):
        with pytest.raises(TypeError, match="2-D NumPy array"):
            client.predict(version, rows)


def test_sparse_periods_and_mixed_cells(client):
    frame = pd.DataFrame(
        {
            0: pd.arrays.SparseArray([0, 0, 3.0]),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "mixed": [1, "a", True],
            "level": pd.Categorical([1.0, 2.0, None]),
        }
    )
    sparse, month, mixed, level = client.upload_dataset("rare", frame).columns
    assert (sparse.name, sparse.numbers.mean) == ("0", 1)
    assert month.numbers.min == dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp()
    assert {found.level for found in mixed.categories.commonest} == {"1", "a", "true"}
    assert (level.type, level.gaps) == ("category", 1)
