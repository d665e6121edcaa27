//! Repairs a Delta table: the affected files are written under new names, and one commit swaps them in.

use std::sync::Arc;

use crate::dataset::file::ReadSettings;
use crate::dataset::run::{ConvertOptions, Outcome, Reporter};
use crate::dataset::scan::declared_columns;
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::names::name_of;
use crate::dataset::table::{Commit, DataFile, Log, LogEntry, NewFile, Table};
use crate::error::{Error, ErrorKind, Result};

fn log_of(table: &Table) -> Result<&dyn Log> {
    table
        .log()
        .ok_or_else(|| Error::new(ErrorKind::Internal, "a table has lost its log"))
}

fn entry_of(file: &DataFile) -> Result<&LogEntry> {
    file.logged
        .as_deref()
        .ok_or_else(|| Error::new(ErrorKind::Internal, "a file has lost its entry in the log"))
}

/// A location for the successor of `file`. Each attempt gets its own name, so two cannot collide.
pub(crate) fn new_location(file: &DataFile) -> Result<Location> {
    let log = log_of(&file.table)?;
    log.location_of(&log.path_beside(entry_of(file)?, &log.new_name()))
}

/// What the log has to know about `output`, the successor of `file`.
pub(crate) fn describe_new_file(file: &DataFile, output: &Entry) -> Result<NewFile> {
    let (log, old) = (log_of(&file.table)?, entry_of(file)?);
    // The successor has only the live rows.
    let logged = Arc::new(LogEntry {
        deletion_vector: None,
        ..old.clone()
    });
    let successor = DataFile {
        entry: output.clone(),
        logged: Some(logged),
        ..file.clone()
    };
    Ok(NewFile {
        path: log.path_beside(old, &name_of(output.path())),
        size: output.size(),
        statistics: Some(
            log.statistics(&|columns| declared_columns(&successor, &Default::default(), columns))?,
        ),
        deletion_vector: None,
    })
}

/// The commit of one table, while its files are rewritten.
pub(crate) struct PendingCommit {
    pub table: Arc<Table>,
    pub changes_data: bool,
    pub files_left: usize,
    has_failed: bool,
    /// The new files are removed when this is dropped, unless the log may have them.
    replacements: Vec<(LogEntry, NewFile)>,
    /// They are reported once the commit has made them true.
    outcomes: Vec<(DataFile, Outcome)>,
}

impl PendingCommit {
    pub fn new(table: Arc<Table>) -> Self {
        Self {
            table,
            changes_data: false,
            files_left: 0,
            has_failed: false,
            replacements: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    pub fn check_possible(&self, reading: &ReadSettings, options: &ConvertOptions) -> Result<()> {
        if options.changes_calendar_or_zones(reading) {
            let message = "a Delta table is repaired in place only to the corrected calendar, and keeps the types of its columns";
            return Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("convert it into a new directory"));
        }
        log_of(&self.table)?.check_rewritable(self.changes_data)?;
        if !options.dry_run && !self.table.location.keeps_names_exclusive()? {
            let message = "this store would let our commit overwrite that of another writer";
            return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
                "use a store with conditional writes, or convert the table into a new directory",
            ));
        }
        Ok(())
    }

    /// Takes the result of one file. Returns whether the commit is due.
    pub fn add(
        &mut self,
        file: &DataFile,
        outcome: Outcome,
        new_file: Option<NewFile>,
        reporter: &mut Reporter,
    ) -> Result<bool> {
        self.files_left -= 1;
        if let Some(new_file) = new_file {
            self.replacements.push((entry_of(file)?.clone(), new_file));
            self.outcomes.push((file.clone(), outcome));
        } else {
            self.has_failed |= matches!(outcome, Outcome::Failed(_));
            reporter.tell_file(file, outcome);
        }
        Ok(self.files_left == 0 && !self.replacements.is_empty())
    }

    pub fn commit(mut self, reporter: &mut Reporter) -> Result<()> {
        if self.has_failed {
            let error = Error::new(
                ErrorKind::Other,
                "nothing was committed, since not all affected files could be converted",
            );
            return Err(error.with_advice("settle their errors, and run the conversion again"));
        }
        let outcome = log_of(&self.table)?.replace(&self.replacements, self.changes_data);
        if let Ok(Commit::Refused(error)) = outcome {
            return Err(error);
        }
        self.replacements.clear();
        outcome.map_err(|error| {
            let message = format!("it is unknown whether the commit was made ({error})");
            Error::new(error.kind(), message)
                .with_advice("run the conversion again, which is safe in either case")
        })?;
        for (file, outcome) in self.outcomes.drain(..) {
            reporter.tell_file(&file, outcome);
        }
        Ok(())
    }
}

impl Drop for PendingCommit {
    fn drop(&mut self) {
        for (_, new_file) in &self.replacements {
            // This run made the name up. A file that stays is in no log, so no reader sees it, and VACUUM removes it.
            _ = log_of(&self.table).and_then(|log| log.location_of(&new_file.path)?.remove());
        }
    }
}
