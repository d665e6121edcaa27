//! The new file of each old one.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::dataset::compare::{Side, Tolerance, Verdict, compare};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::source::Dataset;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Partners {
    /// Its files are in the order of the old ones.
    pub new: Dataset,
    /// By the path of each old file.
    positions: HashMap<PathBuf, usize>,
}

impl Partners {
    pub fn new(old: &Dataset, new: Dataset) -> Self {
        let paths = old.files.iter().map(|file| file.path().to_owned());
        Self {
            new,
            positions: paths.zip(0..).collect(),
        }
    }

    /// Compares `file`, which is one of `old`, with its partner.
    pub fn verify(
        &self,
        old: &Dataset,
        file: &DataFile,
        options: &ConvertOptions,
    ) -> Result<Outcome> {
        let partner = self
            .positions
            .get(file.path())
            .and_then(|position| self.new.files.get(*position));
        let partner = partner
            .ok_or_else(|| Error::new(ErrorKind::Internal, "a file has lost its partner"))?;
        let mut partner = partner.clone();
        partner.entry = partner
            .entry
            .held_open()
            .map_err(|error| error.in_file(partner.path()))?;

        let old_side = Side::in_table(file, &old.reading)?;
        let mut as_others_read = self.new.reading.clone();
        as_others_read.rebase.trusts_calendar = true;
        let new_side = Side::in_table(&partner, &as_others_read)?;
        let mut tolerance = Tolerance {
            to_wall_clocks: old.reading.wall_clock,
            to_instants_in: old
                .reading
                .rebase
                .time_zone
                .clone()
                .filter(|_| old.reading.wall_clock),
            ..Tolerance::default()
        };
        // Nothing else in a file tells wall clocks from times in UTC.
        tolerance.to_wall_clocks |= new_side.has_wall_clocks()
            && Stamp::found_in(&partner.entry)?.is_some_and(|stamp| stamp.has_wall_clocks());
        let goes_on = || options.check_not_cancelled();
        Ok(
            match compare(
                &old_side,
                &new_side,
                &tolerance,
                old.encoding_threads_per_file(),
                &goes_on,
            )? {
                Verdict::Same(rows) => Outcome::Same { rows },
                Verdict::Differs(error) => Outcome::Differs(error),
            },
        )
    }
}
