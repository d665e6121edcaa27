//! Writes an output as a staged file and checks it, or does as much of that as needs no writing.

use std::io::{self, Write};

use super::pipeline::Written;
use super::plan::RewritePlan;
use super::{refusals, warnings};
use crate::dataset::run::{Context, Outcome};
use crate::dataset::store::{Entry, Location, Role, StagedFile};
use crate::error::Result;

impl RewritePlan<'_> {
    /// Returns the output, which vanishes unless it is published; its bytes until then; and what to report afterwards.
    pub fn stage(&self, target: &Location, role: Role) -> Result<(StagedFile, Entry, Outcome)> {
        let read = &self.reading.rebase;
        if !read.trust_time_zone && read.time_zone().is_some_and(|zone| zone.is_bare_offset()) {
            refusals::of_zone(&self.file.inspect(read, 1)?, read).map_or(Ok(()), Err)?;
        }
        let allows_loss = self.context.options.allows_lost_attributes;
        let mut staged_file = StagedFile::of(&self.file.entry.location, role, allows_loss, target)?;
        let written = self.write(Sink(&mut staged_file, self.context))?;
        let bytes = staged_file.finish()?;
        self.check(&bytes)?;
        let mut outcome = self.outcome(&written);
        outcome.add_warning(warnings::about_buckets(self));
        Ok((staged_file, bytes, outcome))
    }

    /// The outcome of a dry run.
    pub fn rehearse(&self) -> Result<Outcome> {
        Ok(self.outcome(&self.write_nothing()?))
    }

    fn outcome(&self, written: &Written) -> Outcome {
        let mut warnings = warnings::about_types(self, written);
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

/// Every rewrite writes through this, so here it counts its progress, and stops if it is cancelled.
struct Sink<'a>(&'a mut StagedFile, &'a Context<'a>);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1
            .options
            .check_not_cancelled()
            .map_err(io::Error::other)?;
        let count = self.0.write(bytes)?;
        (self.1.advance)(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
