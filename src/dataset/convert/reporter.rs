//! Tells the caller what became of each file, and keeps the totals.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::options::ConvertOptions;
use super::outcome::{ConvertSummary, Outcome};
use super::record::Record;
use crate::dataset::store::{Location, Lock};
use crate::dataset::table::Refusal;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

/// What a conversion has reported so far.
#[derive(Default)]
pub(crate) struct Totals {
    pub summary: ConvertSummary,
    causes_told: HashSet<WarningKind>,
    pub record: Option<Record>,
}

impl Totals {
    pub fn new(options: &ConvertOptions) -> Self {
        let record = options
            .on_record
            .clone()
            .map(|on_record| Record::new(on_record, options.dry_run));
        Self {
            record,
            ..Self::default()
        }
    }
}

pub(crate) struct Reporter<'a> {
    pub totals: &'a mut Totals,
    pub on_file: &'a mut dyn FnMut(&Path, &Outcome),
}

/// The claim of a run that writes nothing.
pub(crate) struct NothingClaimed;

impl Lock for NothingClaimed {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Reporter<'_> {
    pub fn tell(&mut self, path: &Path, mut outcome: Outcome) {
        if let Outcome::Converted { warnings, .. } = &mut outcome {
            warnings.retain(|warning| self.totals.causes_told.insert(warning.kind()));
        }
        self.totals.summary.add(&outcome);
        if let Some(record) = &mut self.totals.record {
            record.add(path, &outcome);
        }
        (self.on_file)(path, &outcome);
    }

    pub fn warn(&mut self, kind: WarningKind, path: &Path, message: impl Into<String>) {
        self.tell(path, Outcome::Noticed(Warning::new(kind, path, message)));
    }

    pub fn tell_refusals(&mut self, refusals: &[Refusal]) {
        for refusal in refusals {
            self.tell(&refusal.table, Outcome::Failed(refusal.error.clone()));
        }
    }

    /// Keeps other runs from writing to `location`, or warns that it cannot.
    pub fn lock(
        &mut self,
        location: &Location,
        is_directory: bool,
        options: &ConvertOptions,
    ) -> Result<Arc<dyn Lock>> {
        if options.dry_run {
            return Ok(Arc::new(NothingClaimed));
        }
        let lock = location.lock(is_directory)?;
        if !lock.keeps_others_out() {
            let message =
                "this file system has no locks, so see to it that no other conversion writes here";
            self.warn(WarningKind::NoLock, location.path(), message);
        }
        Ok(lock)
    }
}
