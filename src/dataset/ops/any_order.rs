//! Compares two tables as multisets of rows: one pass over each sums up the hashes of its rows.
//!
//! If the sums differ, further passes follow the difference into ever smaller buckets of hashes, until those hold few
//! enough rows to be looked at. So memory stays flat.

use std::collections::BTreeSet;
use std::path::Path;

use arrow::datatypes::{DataType, Schema};

use crate::dataset::compare::{hash_of_single, text_of_single};
use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::file::InputFile;
use crate::dataset::run::{Outcome, Reporter};
use crate::dataset::source::Dataset;
use crate::dataset::tasks::{HashRows, PartitionValue, Question, RowSums, Sum};
use crate::error::{Error, ErrorKind, Result};

const BITS_PER_PASS: u32 = 12;
const MOST_ROWS_AS_TEXT: u64 = 4000;
const MOST_ROWS_SHOWN_PER_SIDE: usize = 3;

struct Table<'a> {
    path: &'a Path,
    task: HashRows,
    files: Vec<Assignment<Vec<PartitionValue>>>,
}

pub(super) fn verify_any_order(
    new: &Dataset,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let old = executor.dataset;
    let mut tables = [
        Table::new(old, new, false, old)?,
        Table::new(new, old, true, old)?,
    ];
    executor.locate(tables[1].path)?;
    let Some([of_old, of_new]) = hash_both(&tables, executor, reporter)? else {
        return Ok(());
    };
    for (table, sums) in tables.iter().zip([&of_old, &of_new]) {
        reporter.tell(
            table.path,
            Outcome::Fingerprint {
                rows: sums.all.rows,
                fingerprint: format!("{:032x}", sums.all.hash),
            },
        );
    }
    let Some(difference) = difference(&of_old, &of_new) else {
        reporter.tell(
            tables[0].path,
            Outcome::Same {
                rows: of_old.all.rows,
            },
        );
        return Ok(());
    };
    let message = format!("it differs from {}: {difference}", tables[0].path.display());
    reporter.tell(
        tables[1].path,
        Outcome::Differs(Error::new(ErrorKind::InvalidFile, message).in_file(tables[1].path)),
    );

    let mut question = Question {
        prefixes: vec![0],
        known_bits: 0,
        bucket_bits: 0,
    };
    let mut rows_left = of_old.all.rows + of_new.all.rows;
    while of_old.all != of_new.all && question.bucket_bits < u64::BITS {
        question.known_bits = question.bucket_bits;
        question.bucket_bits = match rows_left {
            ..=MOST_ROWS_AS_TEXT => u64::BITS,
            _ => u64::BITS.min(question.known_bits + BITS_PER_PASS),
        };
        for table in &mut tables {
            table.task.question = Some(question.clone());
        }
        let Some(sides) = hash_both(&tables, executor, reporter)? else {
            break;
        };
        (question.prefixes, rows_left) = (Vec::new(), 0);
        for (own, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            let in_other = |bucket: &u64| other.buckets.get(bucket).copied().unwrap_or_default();
            let has_unmatched = |(bucket, sum): &(&u64, &Sum)| {
                **sum != in_other(bucket) && sum.rows >= in_other(bucket).rows
            };
            for (bucket, sum) in own
                .buckets
                .iter()
                .filter(has_unmatched)
                .take(MOST_ROWS_SHOWN_PER_SIDE)
            {
                question.prefixes.push(*bucket);
                rows_left += sum.rows + in_other(bucket).rows;
                if let Some((file, row)) = own.texts.get(bucket) {
                    reporter.tell(file, Outcome::UnmatchedRow(row.clone()));
                }
            }
        }
    }
    Ok(())
}

/// `None` if a file has failed, which is then reported.
fn hash_both(
    tables: &[Table; 2],
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<Option<[RowSums; 2]>> {
    let mut sums: [RowSums; 2] = Default::default();
    let mut has_failed = false;
    for (table, sums) in tables.iter().zip(&mut sums) {
        executor.for_each(&table.task, &table.files, |position, result| {
            match result {
                Ok(of_file) => sums.merge(of_file),
                Err(error) => {
                    has_failed = true;
                    reporter.tell_file(&table.files[position].file, Outcome::Failed(error));
                }
            }
            Ok(())
        })?;
    }
    Ok((!has_failed).then_some(sums))
}

fn difference(old: &RowSums, new: &RowSums) -> Option<String> {
    let mut findings = Vec::new();
    let mut name_columns =
        |words: &str, is_meant: &dyn Fn(Option<&i128>, Option<&i128>) -> bool| {
            let names: BTreeSet<&String> = old.columns.keys().chain(new.columns.keys()).collect();
            let meant = names
                .into_iter()
                .filter(|name| is_meant(old.columns.get(*name), new.columns.get(*name)));
            let quoted: Vec<String> = meant.map(|name| format!("{name:?}")).collect();
            findings.extend((!quoted.is_empty()).then(|| format!("{words} {}", quoted.join(", "))));
        };
    // A Delta table without files shows no columns here.
    if !old.columns.is_empty() && !new.columns.is_empty() {
        name_columns("it lacks", &|_, new| new.is_none());
        name_columns("it also has", &|old, _| old.is_none());
    }
    if old.all.rows == new.all.rows {
        name_columns("it has other values in", &|old, new| {
            old.is_some() && new.is_some() && old != new
        });
    } else {
        findings.push(format!(
            "it has {} rows, not {}",
            new.all.rows, old.all.rows
        ));
    }
    if findings.is_empty() && old.all != new.all {
        findings.push("each column has the same values, but they make up other rows".to_owned());
    }
    (!findings.is_empty()).then(|| findings.join("; "))
}

impl<'a> Table<'a> {
    /// The options of `old` say how timestamps are compared.
    fn new(dataset: &'a Dataset, other: &Dataset, is_a_copy: bool, old: &Dataset) -> Result<Self> {
        dataset.require_files()?;
        if let Some(refusal) = dataset.found.refusals.first() {
            return Err(refusal.error.clone());
        }
        let partitions = with_partition_types_of(dataset, other)?.partitions()?;
        let mut files = Vec::new();
        for (row, file) in dataset.files.iter().enumerate() {
            let mut values = Vec::new();
            for (field, column) in partitions
                .schema_ref()
                .fields()
                .iter()
                .zip(partitions.columns())
            {
                let value = column.slice(row, 1);
                values.push(PartitionValue {
                    name: field.name().to_lowercase(),
                    hash: hash_of_single(field.name(), &value)?,
                    text: text_of_single(&value)?,
                });
            }
            files.push(Assignment::new(file.clone(), values, None));
        }
        Ok(Self {
            path: dataset
                .found
                .roots
                .first()
                .map_or(Path::new(""), |root| root.path()),
            task: HashRows {
                reading: dataset.reading.clone(),
                is_a_copy,
                as_wall_clocks: old.reading.wall_clock,
                question: None,
            },
            files,
        })
    }
}

/// A directory's name has no type. So a partition column takes the one that the `other` side declares or stores, if it fits.
fn with_partition_types_of(dataset: &Dataset, other: &Dataset) -> Result<Dataset> {
    let mut typed = dataset.clone();
    let partitions = dataset.partitions()?;
    if partitions.num_columns() == 0 || dataset.known_schema()?.is_some() {
        return Ok(typed);
    }
    let of_first_file = || {
        InputFile::peek(&other.files.first()?.entry)
            .and_then(|file| file.schema())
            .ok()
    };
    let of_other = other
        .known_schema()?
        .map(|known| known.schema)
        .or_else(of_first_file)
        .unwrap_or_else(|| Schema::empty().into());
    for field in partitions.schema_ref().fields() {
        let twin = of_other
            .fields()
            .iter()
            .find(|twin| twin.name().to_lowercase() == field.name().to_lowercase());
        let data_type: Option<&DataType> =
            twin.map(|twin| crate::arrays::leaves::value_type(twin.data_type()));
        let attempt = data_type.map(|data_type| {
            typed
                .clone()
                .with_partition_type(field.name(), data_type.clone())
        });
        typed = attempt
            .filter(|attempt| attempt.partitions().is_ok())
            .unwrap_or(typed);
    }
    Ok(typed)
}
