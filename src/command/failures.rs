//! Prints the errors of many files, but only once what one option would settle for a whole table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::command::message::{self, counted};

/// For each table, the errors that were printed, each with the number of later ones that have its cause.
#[derive(Default)]
pub struct Failures(BTreeMap<PathBuf, Vec<(Error, u64)>>);

impl Failures {
    pub fn report(&mut self, table: &Path, error: &Error) {
        let printed = self.0.entry(table.to_owned()).or_default();
        if let Some((_, repeats)) = printed
            .iter_mut()
            .find(|(first, _)| first.has_same_cause(error))
        {
            *repeats += 1;
            return;
        }
        message::error(error);
        // Damage is never repeated, so it need not be searched.
        if error.has_same_cause(error) {
            printed.push((error.clone(), 0));
        }
    }

    pub fn finish(self) {
        for (table, printed) in self.0 {
            let repeats = printed.iter().map(|(_, repeats)| repeats).sum();
            if repeats > 0 {
                let more = counted(repeats, "more file");
                message::note(format_args!(
                    "{}: {more} failed in the same way",
                    table.display()
                ));
            }
        }
    }
}
