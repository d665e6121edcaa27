//! Writes an output as a draft and checks it, or does as much of that as needs no writing.

use std::io::{self, Write};

use super::pipeline::Written;
use super::setup::Rewrite;
use super::warnings;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::store::{Entry, Location, Role, StagedFile};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

/// An output that has passed its checks. It vanishes unless its draft is published.
pub(crate) struct Staged {
    pub staged_file: StagedFile,
    /// How it can be read until then.
    pub bytes: Entry,
    /// What to tell once it is published.
    pub outcome: Outcome,
}

impl Rewrite<'_> {
    pub fn stage(
        &self,
        target: &Location,
        role: Role,
        progress: &mut FileProgress,
    ) -> Result<Staged> {
        warnings::refuse_offset_as_zone(self)?;
        let mut staged_file = StagedFile::of(
            &self.file.entry.location,
            role,
            self.options.allows_lost_attributes,
            target,
        )?;
        let written = self.write(Sink {
            staged_file: &mut staged_file,
            options: &self.options,
            progress,
        })?;
        let bytes = staged_file.finish()?;
        self.check(&bytes)?;
        let mut outcome = self.outcome(&written);
        outcome.add_warning(warnings::about_buckets(
            self.dataset,
            self.file,
            &self.options.write,
        ));
        Ok(Staged {
            staged_file,
            bytes,
            outcome,
        })
    }

    /// The outcome of a dry run.
    pub fn rehearse(&self) -> Result<Outcome> {
        Ok(self.outcome(&self.write_nothing()?))
    }

    pub fn check(&self, output: &Entry) -> Result<()> {
        self.check_whole(output)?;
        if self.options.verify {
            self.verify(output)?;
        }
        Ok(())
    }

    fn outcome(&self, written: &Written) -> Outcome {
        let mut warnings = warnings::about_types(self.file.path(), written, &self.options);
        // Hive cannot read a table by its files if only a log knows their columns.
        let is_for_hive = self.file.table.columns().is_none() && self.name_mapping.is_none();
        warnings
            .retain(|warning: &Warning| is_for_hive || warning.kind() != WarningKind::Int96Dropped);
        warnings.extend(warnings::about_overridden_calendar(self));
        warnings.extend(warnings::about_table_definition(self));
        Outcome::Converted {
            rows: written.rows,
            bytes: self.file.size(),
            moved_labels: written.moved_labels,
            warnings,
        }
    }
}

/// Every kind of conversion writes to its draft through this, so here a cancelled one stops.
struct Sink<'a, 'b> {
    staged_file: &'a mut StagedFile,
    options: &'a ConvertOptions,
    progress: &'a mut FileProgress<'b>,
}

impl Write for Sink<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.options
            .check_not_cancelled()
            .map_err(io::Error::other)?;
        let count = self.staged_file.write(bytes)?;
        self.progress.advance(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged_file.flush()
    }
}
