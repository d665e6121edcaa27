//! Prints the `day` column of a Parquet file. `print_days.rs` and `print_days_plain.rs` differ only in their imports.

use arrow::array::AsArray;
use arrow::datatypes::Date32Type;
use parquet::arrow::ProjectionMask;
use parquet_rebase::ParquetRecordBatchReaderBuilder;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args()
        .nth(1)
        .unwrap_or("testdata/spark-2.4.8-int96.parquet".to_owned());
    let builder = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path)?)?;
    let only_days = ProjectionMask::columns(builder.parquet_schema(), ["day"]);

    for batch in builder.with_projection(only_days).build()? {
        let batch = batch?;
        let days = batch
            .column_by_name("day")
            .and_then(|days| days.as_primitive_opt::<Date32Type>())
            .ok_or("the file has no date column called day")?;
        for day in days.iter().flatten() {
            let date = Date32Type::to_naive_date_opt(day).ok_or("a date is out of range")?;
            println!("{date}");
        }
    }
    Ok(())
}
