//! Finds the rows of 0001-01-01 with `parquet`'s own async reader, as an engine that keeps its reader would.
//!
//! Usage: cargo run --example own_reader --features async

use std::error::Error;
use std::io::Cursor;

use arrow::array::{AsArray, Date32Array};
use arrow::compute::kernels::cmp::eq;
use arrow::datatypes::Date32Type;
use futures::TryStreamExt;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowPredicateFn, RowFilter};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet_rebase::{FileRebaser, ReadOptions};

const FIRST_DAY: i32 = -719_162;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut file = Cursor::new(std::fs::read("testdata/spark-2.4.8-int96.parquet")?);
    let options = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
    let rebaser = FileRebaser::try_new(file.get_metadata(None).await?, options)?;

    // Prune by the rebased footer. The stored one starts at 0000-12-30.
    let footer = rebaser.metadata();
    let columns = footer.file_metadata().schema_descr();
    let least = StatisticsConverter::try_new("day", rebaser.schema(), columns)?
        .row_group_mins(footer.row_groups())?;
    let mut row_groups = Vec::new();
    for (row_group, least) in least.as_primitive::<Date32Type>().iter().enumerate() {
        if least.is_none_or(|least| least <= FIRST_DAY) {
            row_groups.push(row_group);
        }
    }

    let is_first_day = ArrowPredicateFn::new(ProjectionMask::columns(columns, ["day"]), |batch| {
        eq(batch.column(0), &Date32Array::new_scalar(FIRST_DAY))
    });
    let mut stream = ParquetRecordBatchStreamBuilder::new_with_metadata(
        file,
        rebaser.decoder_metadata().clone(),
    )
    .with_row_groups(row_groups)
    .with_row_filter(rebaser.row_filter(RowFilter::new(vec![Box::new(is_first_day)])))
    .build()?;
    while let Some(decoded) = stream.try_next().await? {
        let batch = rebaser.rebase(decoded)?;
        println!("{:?} {:?}", batch["day"], batch["at"]);
    }
    Ok(())
}
