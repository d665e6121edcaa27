//! Takes two files through their rows side by side.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, StructArray};

use super::nested::{first_mismatch, pair_fields};
use super::side::{Mismatch, Side, Values};
use super::tolerance::Tolerance;
use crate::dataset::file::Batches;
use crate::dataset::parallel;
use crate::dataset::run::{Context, ConvertOptions};
use crate::error::{Error, ErrorKind, Result};

pub(crate) enum Verdict {
    /// With the number of rows.
    Same(u64),
    /// The error names the new file.
    Differs(Error),
}

pub(crate) fn compare(
    old: &Side,
    new: &Side,
    tolerance: &Tolerance,
    context: &Context,
) -> Result<Verdict> {
    let Context {
        options, threads, ..
    } = *context;
    let pair = Pair {
        old,
        new,
        tolerance,
        options,
    };
    // A file without rows has columns too.
    if let Err(mismatch) = pair_fields(old.rows.schema.fields(), new.rows.schema.fields()) {
        return Ok(pair.differs(&mismatch.what, &mismatch.names));
    }
    let lengths = old
        .rows
        .group_lengths()
        .filter(|lengths| new.rows.group_lengths().as_ref() == Some(lengths));
    let Some(lengths) = lengths.filter(|_| threads > 1) else {
        return pair.compare(None, 0);
    };

    let mut groups = Vec::new();
    let mut rows = 0;
    for (group, length) in lengths.into_iter().enumerate() {
        groups.push((group, rows));
        rows += length;
    }
    let mut verdict = Verdict::Same(rows);
    let compare_group = |(group, first_row)| pair.compare(Some(group), first_row);
    parallel::try_each(groups, threads, compare_group, |of_group| {
        if matches!(
            (&verdict, &of_group),
            (Verdict::Same(_), Verdict::Differs(_))
        ) {
            verdict = of_group;
        }
        Ok(())
    })?;
    Ok(verdict)
}

struct Pair<'a> {
    old: &'a Side,
    new: &'a Side,
    tolerance: &'a Tolerance,
    options: &'a ConvertOptions,
}

impl Pair<'_> {
    fn compare(&self, group: Option<usize>, mut rows_before: u64) -> Result<Verdict> {
        let mut old = Cursor::new(self.old, group)?;
        let mut new = Cursor::new(self.new, group)?;
        loop {
            self.options.check_not_cancelled()?;
            let rows = match (old.rows_at_hand()?, new.rows_at_hand()?) {
                (0, 0) => return Ok(Verdict::Same(rows_before)),
                (_, 0) => {
                    return Ok(
                        self.differs(&format!("it ends before row {}", rows_before + 1), &[])
                    );
                }
                (0, _) => {
                    return Ok(self.differs(
                        &format!("it has extra rows from row {} on", rows_before + 1),
                        &[],
                    ));
                }
                (old_rows, new_rows) => old_rows.min(new_rows),
            };
            if let Some(Mismatch { row, names, what }) =
                first_mismatch(&old.take(rows), &new.take(rows), self.tolerance)?
            {
                return Ok(self.differs(
                    &format!("row {} has {what}", rows_before + row as u64 + 1),
                    &names,
                ));
            }
            rows_before += rows as u64;
        }
    }

    fn differs(&self, what: &str, innermost_first: &[String]) -> Verdict {
        let message = format!("it differs from {}: {what}", self.old.path.display());
        let mut error = Error::new(ErrorKind::InvalidFile, message).in_file(&self.new.path);
        if !innermost_first.is_empty() {
            let names: Vec<&str> = innermost_first.iter().rev().map(String::as_str).collect();
            error = error.in_column(&names.join("."));
        }
        Verdict::Differs(error)
    }
}

/// Hands out rows in slices of any length. Batches are bounded in bytes, so those of two files need not line up.
struct Cursor<'a> {
    side: &'a Side,
    batches: Batches,
    rest: RecordBatch,
}

impl<'a> Cursor<'a> {
    fn new(side: &'a Side, group: Option<usize>) -> Result<Self> {
        Ok(Self {
            side,
            batches: named(side.rows.batches(group), &side.path)?,
            rest: RecordBatch::new_empty(side.rows.schema.clone()),
        })
    }

    /// How many rows can be taken at once. It is 0 only at the end.
    fn rows_at_hand(&mut self) -> Result<usize> {
        while self.rest.num_rows() == 0 {
            let Some(batch) = self.batches.next() else {
                break;
            };
            self.rest = named(batch, &self.side.path)?;
        }
        Ok(self.rest.num_rows())
    }

    fn take(&mut self, rows: usize) -> Values<'a> {
        let taken = self.rest.slice(0, rows);
        self.rest = self.rest.slice(rows, self.rest.num_rows() - rows);
        Values {
            array: Arc::new(StructArray::from(taken)),
            side: self.side,
            first_leaf: 0,
        }
    }
}

fn named<T>(outcome: Result<T>, path: &Path) -> Result<T> {
    outcome.map_err(|error| error.in_file(path))
}
