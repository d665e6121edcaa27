//! Repairs the tables of a list. All are surveyed first, so that one's doubt about the zone holds back the others too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::parts::{Job, Run};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Tracker, Work, begin_repair};
use crate::dataset::convert::survey::Survey;
use crate::dataset::publish::{Backup, Route};
use crate::dataset::source::Dataset;
use crate::dataset::store::Location;
use crate::dataset::table::{Catalog, DataFile};
use crate::error::Result;

struct Repair {
    backup: Option<Location>,
    /// By their part.
    affected: HashMap<usize, Vec<DataFile>>,
    changing_tables: HashSet<PathBuf>,
}

impl Dataset {
    pub(crate) fn plan_repair_of_list<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let run = Run::new(self, options)?;
        let backup = backup
            .map(|location| run.place_for_copies(location))
            .transpose()?;
        run.plan(
            Repair {
                backup,
                affected: HashMap::new(),
                changing_tables: HashSet::new(),
            },
            on_file,
        )
    }
}

impl Job for Repair {
    const NEEDS_SURVEY: bool = true;
    const IS_IN_PLACE: bool = true;

    fn prepare(&mut self, survey: &mut Survey, run: &Run, reporter: &mut Reporter) -> Result<()> {
        if !run.options.ignores_table_definitions {
            hold_back_for_definitions(survey, run, reporter);
        }
        for file in survey.conclude(reporter) {
            if let Some(owners) = run.catalog.owners.get(file.path()) {
                self.affected.entry(owners.part).or_default().push(file);
            }
        }
        self.changing_tables = std::mem::take(&mut survey.changing_tables);
        Ok(())
    }

    fn begin(
        &mut self,
        position: usize,
        run: &Run,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        let Some(files) = self.affected.remove(&position) else {
            return Ok(None);
        };
        let part = &run.catalog.parts[position];
        let dataset = run.dataset.of_part(part);
        dataset.check_can_change_in_place()?;
        let mut backup = None;
        if let Some(directory) = &self.backup {
            backup =
                Some(Backup::new(&part.root, directory.join(&part.in_copies))?.of_one_among_many());
        }
        let lock = reporter.lock(&part.root.location, true, &run.options)?;
        if let Some(directory) = self.backup.as_ref().filter(|_| !run.options.dry_run) {
            create_directory_of_table(&run.catalog, position, directory)?;
        }
        let surveyed = Pass {
            dataset,
            options: run.options.clone(),
            lock,
            work: Work::Survey,
        };
        begin_repair(&surveyed, files, &self.changing_tables, backup, reporter).map(Some)
    }
}

/// A table's directory in the `backup` has to be as closed as the table, even if a partition from elsewhere gets there first.
fn create_directory_of_table(catalog: &Catalog, position: usize, backup: &Location) -> Result<()> {
    let Some(own) = catalog.parts[..=position]
        .iter()
        .rfind(|part| part.is_own_directory())
    else {
        return Ok(());
    };
    Route::unchecked(&own.root, backup.join(&own.in_copies)).create_directories(Path::new(""))
}

/// Leaves out the files of each table that its catalog would make engines read wrongly afterwards.
fn hold_back_for_definitions(survey: &mut Survey, run: &Run, reporter: &mut Reporter) {
    let tables_of = |file: &DataFile| {
        run.catalog
            .owners
            .get(file.path())
            .map_or(&[][..], |owners| &owners.tables)
    };
    let mut changing: BTreeMap<usize, HashSet<&str>> = BTreeMap::new();
    for (file, columns) in survey.changing_columns() {
        for table in tables_of(file) {
            changing
                .entry(*table)
                .or_default()
                .extend(columns.iter().map(String::as_str));
        }
    }

    let mut held_back = HashSet::new();
    for (position, columns) in changing {
        let table = &run.catalog.tables[position];
        if let Some(error) =
            table.objection_to_changing(&Vec::from_iter(columns), run.options.write.is_legacy())
        {
            reporter.tell(Path::new(&table.location), Outcome::Failed(error));
            held_back.insert(position);
        }
    }
    survey.leave_out(|file| {
        tables_of(file)
            .iter()
            .any(|table| held_back.contains(table))
    });
}
