//! Reads one whole column a second time, before a sentinel in a batch is taken for proof.

use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::errors::Result;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::ArrowReaderMetadata;
use super::checked::CheckedInput;
use crate::footer::stored::kind_of;
use crate::panics::catch_decoder_panic;
use crate::policy::sentinels::{ColumnScan, Sightings};

pub(super) struct FileColumns<T> {
    pub input: Arc<CheckedInput<T>>,
    pub metadata: ArrowReaderMetadata,
}

impl<T: ChunkReader + 'static> ColumnScan for FileColumns<T> {
    fn sightings(&self, path: &str) -> Option<Sightings> {
        let leaf = self.metadata.leaf_at(path)?;
        let (_, scale) = kind_of(&self.metadata.parquet_schema().column(leaf))?;
        let mut seen = Sightings::default();
        catch_decoder_panic(|| self.each_value(leaf, |value| seen.add(value, scale))).ok()?;
        Some(seen)
    }
}

impl<T: ChunkReader + 'static> FileColumns<T> {
    fn each_value(&self, leaf: usize, mut visit: impl FnMut(i64)) -> Result<()> {
        let footer = self.metadata.normalized();
        for (number, group) in footer.row_groups().iter().enumerate() {
            let chunk = group.column(leaf);
            let rows = footer.row_group_num_rows(number)?;
            let pages = SerializedPageReader::new(self.input.clone(), chunk, rows, None)?;
            match get_column_reader(chunk.column_descr_ptr(), Box::new(pages)) {
                ColumnReader::Int32ColumnReader(reader) => {
                    drain(reader, |day| visit((*day).into()))?
                }
                ColumnReader::Int64ColumnReader(reader) => drain(reader, |ticks| visit(*ticks))?,
                ColumnReader::Int96ColumnReader(reader) => {
                    drain(reader, |value| visit(Int96::to_micros(value)))?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn drain<T: DataType>(mut reader: ColumnReaderImpl<T>, mut visit: impl FnMut(&T::T)) -> Result<()> {
    const ROWS_AT_A_TIME: usize = 8192;
    loop {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = reader.read_records(
            ROWS_AT_A_TIME,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        if levels == 0 {
            return Ok(());
        }
        for value in &values {
            visit(value);
        }
    }
}
