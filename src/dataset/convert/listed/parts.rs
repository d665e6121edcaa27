//! Takes the parts of a list through one job, in turn.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::{NothingClaimed, Reporter};
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Steps, Tracker, Work};
use crate::dataset::convert::survey::Survey;
use crate::dataset::publish::refusal;
use crate::dataset::source::Dataset;
use crate::dataset::store::Location;
use crate::dataset::table::Catalog;
use crate::error::{Error, ErrorKind, Result};

pub(super) trait Job: Send + Sync + 'static {
    /// Whether all files are surveyed before the first part begins.
    const NEEDS_SURVEY: bool = false;
    /// Whether it changes the tables themselves.
    const IS_IN_PLACE: bool = false;

    /// Is called before the first part.
    fn prepare(&mut self, _: &mut Survey, _: &Run, _: &mut Reporter) -> Result<()> {
        Ok(())
    }

    /// `None` if there is nothing to do for the part at this position.
    fn begin(
        &mut self,
        part: usize,
        run: &Run,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>>;

    /// Is called after each part that has begun.
    fn end(&mut self, _part: usize, _: &Run) -> Result<()> {
        Ok(())
    }
}

/// What all parts share.
pub(super) struct Run {
    /// Of the whole list.
    pub dataset: Dataset,
    pub catalog: Arc<Catalog>,
    pub options: ConvertOptions,
}

impl Run {
    pub fn new(dataset: &Dataset, options: &ConvertOptions) -> Result<Self> {
        let catalog = dataset
            .found
            .catalog
            .clone()
            .filter(|_| dataset.left_out.is_empty());
        let catalog = catalog.ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidOption,
                "this takes all files of a list of tables",
            )
        })?;
        Ok(Self {
            dataset: dataset.clone(),
            catalog,
            options: options.clone(),
        })
    }

    /// The backup or the mirror at `location`.
    pub fn place_for_copies(&self, location: &Path) -> Result<Location> {
        let location = self.dataset.found.request.storage.locate(location)?;
        if self.catalog.overlaps(&location)? {
            return Err(refusal(
                "this lies in a location of the list, or holds one",
                "choose a directory apart from the data",
                location.path(),
            ));
        }
        Ok(location)
    }

    pub fn plan<F: FnMut(&Path, &Outcome), J: Job>(
        self,
        job: J,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let mut dataset = self.dataset.clone();
        if !J::NEEDS_SURVEY {
            dataset.files.clear();
        }
        let plan = ConvertPlan::new(on_file, &self.options, |reporter| {
            if let Some(record) = &mut reporter.totals.record {
                record.learn_names(&self.dataset.files);
            }
            reporter.tell_refusals(&self.dataset.found.refusals);
            let pass = Pass {
                dataset,
                options: self.options.clone(),
                lock: Arc::new(NothingClaimed),
                work: Work::Survey,
            };
            Ok((pass, Tracker::Findings(Survey::default())))
        })?;
        Ok(plan.followed_by(PartByPart {
            run: self,
            job,
            next_part: 0,
            changes_told: 0,
            changed_tables: HashSet::new(),
        }))
    }
}

struct PartByPart<J> {
    run: Run,
    job: J,
    next_part: usize,
    /// How many files had been converted or restored when the last part began.
    changes_told: u64,
    changed_tables: HashSet<usize>,
}

impl<J: Job> Steps for PartByPart<J> {
    fn next(
        &mut self,
        ended: &mut Tracker,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        if let Tracker::Findings(survey) = ended {
            self.job.prepare(survey, &self.run, reporter)?;
        } else if let Some(position) = self.next_part.checked_sub(1) {
            self.tell_changed_tables(position, reporter);
            let outcome = self.job.end(position, &self.run);
            self.go_on_after(position, outcome, reporter)?;
        }

        while let Some(part) = self.run.catalog.parts.get(self.next_part) {
            self.run.options.check_not_cancelled()?;
            let position = self.next_part;
            self.next_part += 1;
            if let Some(record) = &mut reporter.totals.record {
                record.table = Some(self.run.catalog.tables[part.table].name.clone());
            }
            let begun = self.job.begin(position, &self.run, reporter);
            if let Some(step) = self.go_on_after(position, begun, reporter)?.flatten() {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }
}

impl<J: Job> PartByPart<J> {
    /// One part's failure, such as a lock that is taken, does not stop the others.
    fn go_on_after<T>(
        &self,
        position: usize,
        outcome: Result<T>,
        reporter: &mut Reporter,
    ) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => {
                let root = self.run.catalog.parts[position].root.path();
                reporter.tell(root, Outcome::Failed(error.in_file(root)));
                Ok(None)
            }
        }
    }

    /// Tells of the tables with files in the part that has just ended, if that has changed any.
    fn tell_changed_tables(&mut self, position: usize, reporter: &mut Reporter) {
        let changes = reporter.totals.summary.converted + reporter.totals.summary.restored;
        if !J::IS_IN_PLACE || self.run.options.dry_run || changes == self.changes_told {
            return;
        }
        self.changes_told = changes;
        let catalog = &self.run.catalog;
        let part = &catalog.parts[position];
        let owners = part
            .listing
            .files
            .iter()
            .filter_map(|file| catalog.owners.get(file.path()));
        let sharing = owners.flat_map(|owners| &owners.tables);
        for table in std::iter::once(&part.table).chain(sharing) {
            if self.changed_tables.insert(*table) {
                let table = &catalog.tables[*table];
                let outcome = Outcome::TableChanged {
                    name: table.name.clone(),
                    refresh: table.refresh_statement(),
                };
                reporter.tell(Path::new(&table.location), outcome);
            }
        }
    }
}
