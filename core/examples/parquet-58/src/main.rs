//! Prints the DATE column `day` and the INT96 column `at` of a Spark 2.4 file. The arguments are the file and its writer's zone.

use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use arrow_array::{Array, Date32Array, TimestampMicrosecondArray, cast::AsArray};
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet_rebase_core::{ColumnType, Decision, Footer, Options, ReadRule, Validity};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, zone] = std::env::args().collect::<Vec<_>>().try_into().or(Err("give a file and a zone"))?;
    let file = std::fs::File::open(path)?;
    let loaded = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;

    let stored = loaded.metadata().file_metadata();
    let keys = stored.key_value_metadata().into_iter().flatten();
    let footer = Footer::new(stored.created_by(), keys.map(|pair| (pair.key.as_str(), pair.value.as_deref())));
    let mut options = Options::default();
    options.time_zone = Some(zone.parse()?);
    let decision = Decision::new(&footer.with_schema_name(stored.schema().name()), &options);

    // By default INT96 is decoded as nanoseconds, which wrap before 1677.
    let mut fields = loaded.schema().fields().to_vec();
    let at = loaded.schema().index_of("at")?;
    fields[at] = fields[at].as_ref().clone().with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None)).into();
    let as_micros = ArrowReaderOptions::new().with_schema(Schema::new(fields).into());

    for batch in ParquetRecordBatchReaderBuilder::try_new_with_options(file, as_micros)?.build()? {
        let batch = batch?;
        let mut days = batch["day"].as_primitive::<Date32Type>().values().to_vec();
        ReadRule::new(&decision, ColumnType::Date).rebase_days(&mut days, validity(&batch["day"]))?;
        let mut micros = batch["at"].as_primitive::<TimestampMicrosecondType>().values().to_vec();
        ReadRule::new(&decision, ColumnType::Int96).rebase_timestamps(&mut micros, validity(&batch["at"]))?;

        println!("{:?}", Date32Array::new(days.into(), batch["day"].nulls().cloned()));
        println!("{:?}", TimestampMicrosecondArray::new(micros.into(), batch["at"].nulls().cloned()).with_timezone(&*zone));
    }
    Ok(())
}

fn validity(array: &dyn Array) -> Validity<'_> {
    array.nulls().map_or(Validity::ALL, |nulls| Validity::new(nulls.validity(), nulls.offset()))
}
