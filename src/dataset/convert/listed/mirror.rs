//! Mirrors the tables of a list, each into one directory with all its partitions.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parts::{Job, Run};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Tracker};
use crate::dataset::file::about_file;
use crate::dataset::publish::{Route, mirror};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Location, create_unless_there};
use crate::dataset::table::names::SUCCESS;
use crate::dataset::warning::WarningKind;
use crate::error::Result;

struct Mirror {
    output: Location,
    /// Set once the own directory of the current table has passed its checks and lost its `_SUCCESS`.
    table: Option<OpenTable>,
}

struct OpenTable {
    directory: Location,
    /// `None` if the table cannot be whole.
    parts: Option<usize>,
    whole_parts: Arc<AtomicUsize>,
}

impl Dataset {
    pub(crate) fn plan_mirror_of_list<F: FnMut(&Path, &Outcome)>(
        &self,
        output: &Path,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let run = Run::new(self, options)?;
        let output = run.place_for_copies(output)?;
        run.plan(
            Mirror {
                output,
                table: None,
            },
            on_file,
        )
    }
}

impl Job for Mirror {
    fn begin(
        &mut self,
        position: usize,
        run: &Run,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        let part = &run.catalog.parts[position];
        let output = self.output.join(&part.in_copies);
        let whole_parts = match &self.table {
            _ if part.is_own_directory() => {
                self.table = None;
                Arc::default()
            }
            Some(table) => table.whole_parts.clone(),
            None => return Ok(None),
        };

        let dataset = run.dataset.of_part(part);
        let (input, rest) = dataset.whole_input()?;
        let route = about_file(output.path(), || Route::new(input, &output))?;
        let (mirroring, tables) = mirror::begin_directory(
            &dataset,
            rest,
            route,
            &run.options,
            Some(whole_parts.clone()),
            reporter,
        )?;
        if part.is_own_directory() {
            let parts = run.catalog.parts[position..]
                .iter()
                .take_while(|other| other.table == part.table)
                .count();
            if part.lacks_partitions {
                let message =
                    "its mirror gets no _SUCCESS, as a listed partition is missing or skipped";
                reporter.warn(WarningKind::IncompleteTable, input.path(), message);
            }
            let parts = Some(parts).filter(|_| !part.lacks_partitions);
            self.table = Some(OpenTable {
                directory: output,
                parts,
                whole_parts,
            });
        }
        Ok(Some((
            mirroring.into(),
            Tracker::Mirror(tables.map(Box::new)),
        )))
    }

    fn end(&mut self, _: usize, _: &Run) -> Result<()> {
        match &self.table {
            Some(table) if Some(table.whole_parts.load(Ordering::Relaxed)) == table.parts => {
                create_unless_there(&table.directory.join(SUCCESS), b"")
            }
            _ => Ok(()),
        }
    }
}
