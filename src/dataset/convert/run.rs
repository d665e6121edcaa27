//! Reports what became of each file of a conversion, and keeps the totals.

use std::collections::HashSet;
use std::path::Path;

use super::{ConvertSummary, Outcome};
use crate::dataset::{Dataset, WarningKind};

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

    pub fn tell_refused_tables(&mut self, dataset: &Dataset) {
        for refusal in &dataset.refusals {
            self.tell(&refusal.table, Outcome::Failed(refusal.error.clone()));
        }
    }
}
