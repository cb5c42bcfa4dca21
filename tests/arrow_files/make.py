"""Writes the files of this folder. It needs pyarrow, whose writer is independent of fitd's."""

import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
BERLIN = pa.timestamp("ns", "Europe/Berlin")

types = pa.table(
    {
        "id": pa.array([9007199254740993, None, -7]),
        "price": pa.array([Decimal("0.10"), None, Decimal("-1234567.89")], pa.decimal128(12, 2)),
        "ratio": pa.array([0.5, float("nan"), 2], pa.float32()),
        "flag": [True, None, False],
        "day": [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)],
        "instant": pa.array([3600_500_000_000, None, 0]).cast(BERLIN),
        "time": [dt.time(1, 0, 30), None, dt.time(0)],
        "wait": [dt.timedelta(days=1), None, dt.timedelta(seconds=-1.5)],
        "colour": pa.array(["red", None, "red"]).dictionary_encode(),
        "store": ["10", None, " 20 "],
        "bytes": [b"a", None, "é".encode()],
        "key": pa.array([uuid.UUID(int=255).bytes, None, bytes(16)], pa.uuid()),
        "image": pa.array([[[1, 2], [3, 4]], None, [[5, 6], [7, 8]]]),
        "nothing": pa.nulls(3),
        "__index_level_0__": [5, 6, 7],
    }
)
pq.write_table(types, HERE / "types.parquet", row_group_size=2, write_page_checksum=True)
options = pa.ipc.IpcWriteOptions(compression="lz4")
for name, make_writer in ("types.arrow", pa.ipc.new_file), ("types.arrows", pa.ipc.new_stream):
    with make_writer(str(HERE / name), types.schema, options=options) as writer:
        writer.write_table(types, max_chunksize=2)

nested = pa.table({"x": [1.0, float("inf"), 3.0], "owner": [{"age": 1}] * 3})
pq.write_table(nested, HERE / "nested.parquet")
zeros = pa.table({"x": pa.repeat(pa.scalar(0, pa.int8()), 100_000_000)})
pq.write_table(zeros, HERE / "bomb.parquet", row_group_size=64 << 20, max_rows_per_page=1 << 30)
