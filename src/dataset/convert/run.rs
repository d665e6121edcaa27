//! Reports what became of each file of a conversion, and keeps the totals.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{ConvertSummary, Outcome};
use crate::dataset::{Dataset, Warning, WarningKind};
use crate::error::Result;
use crate::store::{Claim, Place};

/// What a conversion has reported so far.
#[derive(Default)]
pub(super) struct Totals {
    pub summary: ConvertSummary,
    causes_told: HashSet<WarningKind>,
}

pub(super) struct Run<'a> {
    pub totals: &'a mut Totals,
    pub on_file: &'a mut dyn FnMut(&Path, &Outcome),
}

impl Run<'_> {
    pub fn tell(&mut self, path: &Path, mut outcome: Outcome) {
        if let Outcome::Converted { warnings, .. } = &mut outcome {
            warnings.retain(|warning| self.totals.causes_told.insert(warning.kind()));
        }
        self.totals.summary.add(&outcome);
        (self.on_file)(path, &outcome);
    }

    /// Keeps other runs from writing to `place`, or warns that it cannot.
    pub fn claim(&mut self, place: &Place, is_folder: bool) -> Result<Arc<dyn Claim>> {
        let claim = place.claim(is_folder)?;
        if !claim.keeps_others_out() {
            let message =
                "this file system has no locks, so see to it that no other conversion writes here";
            let warning = Warning::new(WarningKind::NoLock, place.path(), message);
            self.tell(place.path(), Outcome::Noticed(warning));
        }
        Ok(claim)
    }

    pub fn tell_refused_tables(&mut self, dataset: &Dataset) {
        for refusal in &dataset.refusals {
            self.tell(&refusal.table, Outcome::Failed(refusal.error.clone()));
        }
    }
}
