"""Parquet."""

from pathlib import Path
from typing import TYPE_CHECKING

from faultferry.recordings.formats.heading import is_stamp
from faultferry.recordings.formats.text import run_on_past_midnight, seconds_of_day, stamps_at_jumps
from faultferry.recordings.limits import check_shape
from faultferry.recordings.table import Column, Table

if TYPE_CHECKING:
    from polars import Series


def read_parquet(path: Path) -> list[Table]:
    import polars as pl

    scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    check_shape(scan.select(pl.len()).collect().item(), len(schema))
    if nested := [name for name, kind in schema.items() if kind.is_nested()]:
        raise ValueError(f'its column "{nested[0]}" holds lists or records. Save one number in each cell')
    return [Table([column_of(scan.select(pl.nth(n)).collect().to_series()) for n in range(len(schema))])]


def column_of(series: "Series") -> Column:
    import polars as pl

    if series.dtype.is_temporal():
        elapsed = series - series.drop_nulls().first() if series.dtype != pl.Duration else series
        seconds = elapsed.dt.total_nanoseconds().to_numpy() / 1e9
        return Column(series.name, seconds, "s", stamped=True, stamps=stamps_at_jumps(series, seconds))
    if series.dtype.is_numeric():
        return Column.titled(
            series.name, values=(series.cast(float) if series.dtype.is_decimal() else series).to_numpy()
        )
    text = series.cast(pl.String)
    if is_stamp(str(text.first())):
        stamps = stamps_at_jumps(text, seconds := seconds_of_day(text))
        return Column(series.name, run_on_past_midnight(seconds), "s", stamped=True, stamps=stamps)
    return Column.titled(series.name, text=text)
