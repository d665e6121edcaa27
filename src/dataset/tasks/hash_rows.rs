//! Sums up the hashes of one file's rows, so that two tables can be compared whatever their files and their order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::task::{FileTask, TaskKind};
use crate::dataset::compare::{Column, Hash, Side, hash_of_row};
use crate::dataset::file::ReadSettings;
use crate::dataset::parallel;
use crate::dataset::run::Context;
use crate::dataset::table::DataFile;
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub(crate) struct HashRows {
    pub reading: ReadSettings,
    pub is_a_copy: bool,
    pub as_wall_clocks: bool,
    pub question: Option<Question>,
}

/// Asks for the rows whose hashes start with certain bits, sorted into buckets by their next bits.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Question {
    /// The wanted bits are at the top, as they are in the number of a bucket.
    pub prefixes: Vec<u64>,
    pub known_bits: u32,
    /// With all 64, each bucket is one row, and gets its text.
    pub bucket_bits: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PartitionValue {
    /// In lower case.
    pub name: String,
    pub hash: Hash,
    pub text: String,
}

/// Some rows: how many, and the sum of their hashes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sum {
    pub rows: u64,
    pub hash: Hash,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.hash = self.hash.wrapping_add(other.hash);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RowSums {
    pub all: Sum,
    /// The sum of the hashes of each column's values.
    pub columns: BTreeMap<String, Hash>,
    pub buckets: BTreeMap<u64, Sum>,
    /// By bucket: a file that has the row, and its text.
    pub texts: BTreeMap<u64, (PathBuf, String)>,
}

impl RowSums {
    pub fn merge(&mut self, other: Self) {
        self.all.add(other.all);
        for (name, hash) in other.columns {
            self.add_to_column(name, hash);
        }
        for (bucket, sum) in other.buckets {
            self.buckets.entry(bucket).or_default().add(sum);
        }
        self.texts.extend(other.texts);
    }

    fn add_to_column(&mut self, name: String, hash: Hash) {
        let sum = self.columns.entry(name).or_default();
        *sum = sum.wrapping_add(hash);
    }
}

impl FileTask for HashRows {
    const KIND: TaskKind = TaskKind::HashRows;
    type Input = Vec<PartitionValue>;
    type Output = RowSums;

    fn run(
        &self,
        file: &DataFile,
        _: Option<&DataFile>,
        partition: &Self::Input,
        context: &Context,
    ) -> Result<RowSums> {
        let side = Side::for_hashing(
            file,
            &file.read_settings(&self.reading, context.threads)?,
            self.is_a_copy,
        )?;
        // As in Spark, a directory's value wins over a column of the same name in the file.
        let is_stored = |column: &Column| !partition.iter().any(|value| value.name == column.name);
        let hash_group = |group: Option<usize>| {
            let mut sums = RowSums::default();
            for batch in side.rows.batches(group)? {
                context.options.check_not_cancelled()?;
                let batch = batch?;
                let mut columns = side.columns_of(&batch);
                columns.retain(is_stored);
                self.add_batch(file, &columns, partition, batch.num_rows(), &mut sums)?;
            }
            Ok(sums)
        };
        let groups = match side.rows.group_lengths().filter(|_| context.threads > 1) {
            Some(lengths) => (0..lengths.len()).map(Some).collect(),
            None => vec![None],
        };
        // A file without rows has columns too.
        let mut sums = RowSums::default();
        for column in side.columns_of(&arrow::array::RecordBatch::new_empty(
            side.rows.schema.clone(),
        )) {
            sums.add_to_column(column.name, 0);
        }
        parallel::try_each(groups, context.threads, hash_group, |of_group| {
            sums.merge(of_group);
            Ok(())
        })?;
        Ok(sums)
    }
}

impl HashRows {
    fn add_batch(
        &self,
        file: &DataFile,
        columns: &[Column],
        partition: &[PartitionValue],
        rows: usize,
        sums: &mut RowSums,
    ) -> Result<()> {
        let mut of_partition: Hash = 0;
        for value in partition {
            of_partition = of_partition.wrapping_add(value.hash);
            sums.add_to_column(value.name.clone(), value.hash.wrapping_mul(rows as Hash));
        }
        let mut of_rows = vec![of_partition; rows];
        for column in columns {
            let mut of_column: Hash = 0;
            for (of_row, hash) in of_rows.iter_mut().zip(column.hashes(self.as_wall_clocks)?) {
                *of_row = of_row.wrapping_add(hash);
                of_column = of_column.wrapping_add(hash);
            }
            sums.add_to_column(column.name.clone(), of_column);
        }
        for (row, of_values) in of_rows.into_iter().enumerate() {
            let one = Sum {
                rows: 1,
                hash: hash_of_row(of_values),
            };
            sums.all.add(one);
            let top_bits = |count: u32| one.hash as u64 & !u64::MAX.unbounded_shr(count);
            let Some(question) = self
                .question
                .as_ref()
                .filter(|question| question.prefixes.contains(&top_bits(question.known_bits)))
            else {
                continue;
            };
            let bucket = top_bits(question.bucket_bits);
            sums.buckets.entry(bucket).or_default().add(one);
            if question.bucket_bits == u64::BITS && !sums.texts.contains_key(&bucket) {
                let stored = columns
                    .iter()
                    .map(|column| Ok(format!("{}: {}", column.name, column.text(row)?)));
                let of_partition = partition
                    .iter()
                    .map(|value| Ok(format!("{}: {}", value.name, value.text)));
                let parts: Vec<String> = stored.chain(of_partition).collect::<Result<_>>()?;
                sums.texts
                    .insert(bucket, (file.path().to_owned(), parts.join(", ")));
            }
        }
        Ok(())
    }
}
