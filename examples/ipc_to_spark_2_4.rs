//! Writes an Arrow IPC stream from stdin as a Parquet file that Spark 2.4 reads.
//!
//! Usage: `ipc_to_spark_2_4 OUT ZONE [int96|micros|millis] [dictionary_bytes=N] [page_rows=N] [row_group_rows=N]`

use parquet_rebase::arrow::ipc::reader::StreamReader;
use parquet_rebase::parquet::file::properties::WriterProperties;
use parquet_rebase::{ArrowWriter, ArrowWriterOptions, WriteOptions};

const USAGE: &str = "usage: OUT ZONE [int96|micros|millis] [PROPERTY=N...]";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let output = arguments.next().ok_or(USAGE)?;
    let zone = arguments.next().ok_or(USAGE)?;
    let mut for_spark =
        WriteOptions::for_spark_2_4(zone.parse()?).with_zoneless_as_wall_clock(true);
    if let Some(timestamp_type) = arguments.next() {
        for_spark = for_spark.with_timestamp_type(timestamp_type.parse()?);
    }

    let mut properties = WriterProperties::builder();
    for property in arguments {
        properties = match property.split_once('=').ok_or(USAGE)? {
            ("dictionary_bytes", bytes) => {
                properties.set_dictionary_page_size_limit(bytes.parse()?)
            }
            ("page_rows", rows) => properties.set_data_page_row_count_limit(rows.parse()?),
            ("row_group_rows", rows) => properties.set_max_row_group_row_count(Some(rows.parse()?)),
            _ => return Err(USAGE.into()),
        };
    }

    let batches = StreamReader::try_new_buffered(std::io::stdin(), None)?;
    let options = ArrowWriterOptions::new()
        .with_rebase_options(for_spark)
        .with_properties(properties.build());
    let file = std::fs::File::create_new(output)?;
    let mut writer = ArrowWriter::try_new_with_options(file, batches.schema(), options)?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.close()?;
    Ok(())
}
