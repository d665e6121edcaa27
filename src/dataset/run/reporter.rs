//! Tells the caller what became of each file, and keeps the totals.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::options::ConvertOptions;
use super::outcome::{ConvertSummary, Outcome};
use super::record;
use crate::dataset::table::{DataFile, Definition, Refusal, TableSet};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Reporter<'a> {
    on_file: &'a mut dyn FnMut(&Path, &Outcome),
    options: &'a ConvertOptions,
    /// Set if the run is on a list of tables.
    list: Option<&'a TableSet>,
    summary: ConvertSummary,
    warned_of: HashSet<WarningKind>,
    /// For the record: what is known about the files whose outcome is still to come.
    facts: HashMap<PathBuf, Map<String, Value>>,
    /// Set if tables change in place. It counts the outcomes that each table of the list still waits for.
    awaited: Option<HashMap<usize, usize>>,
    /// The tables that engines have to refresh, as far as that has not been told yet.
    changed: BTreeMap<usize, &'a Definition>,
    refreshed: HashSet<usize>,
    /// The paths that have had an outcome, if the totals are to cover every file.
    reported: Option<HashSet<PathBuf>>,
    started: String,
}

impl<'a> Reporter<'a> {
    pub fn new(
        on_file: &'a mut dyn FnMut(&Path, &Outcome),
        options: &'a ConvertOptions,
        list: Option<&'a TableSet>,
    ) -> Self {
        Self {
            on_file,
            options,
            list,
            summary: ConvertSummary::default(),
            warned_of: HashSet::new(),
            facts: HashMap::new(),
            awaited: None,
            changed: BTreeMap::new(),
            refreshed: HashSet::new(),
            reported: None,
            started: record::now(),
        }
    }

    /// Makes [`Self::finish`] count each file that has had no outcome as skipped.
    pub fn account_for_every_file(&mut self) {
        self.reported = Some(HashSet::new());
    }

    /// From now on, a listed table gets its `REFRESH TABLE` as soon as its share of `files` has been reported.
    pub fn refresh_tables_after<'f>(&mut self, files: impl IntoIterator<Item = &'f Path>) {
        if let Some(list) = self.list.filter(|_| !self.options.dry_run) {
            let mut awaited = HashMap::new();
            for (table, _) in files.into_iter().flat_map(|file| list.tables_at(file)) {
                *awaited.entry(table).or_default() += 1;
            }
            self.awaited = Some(awaited);
        }
    }

    /// Each of `facts` is an object, whose fields go into the file's line.
    pub fn keep_facts(&mut self, file: &DataFile, facts: impl IntoIterator<Item = Value>) {
        for facts in facts {
            if let Value::Object(fields) = facts {
                self.facts
                    .entry(file.path().to_owned())
                    .or_default()
                    .extend(fields);
            }
        }
    }

    pub fn tell(&mut self, path: &Path, outcome: Outcome) {
        self.tell_about(None, path, outcome);
    }

    pub fn tell_file(&mut self, file: &DataFile, outcome: Outcome) {
        self.tell_about(Some(file), file.path(), outcome);
    }

    /// Reports `outcome` under `path`. The record takes the table and the partition from `file`.
    pub fn tell_about(&mut self, file: Option<&DataFile>, path: &Path, mut outcome: Outcome) {
        if let Outcome::Converted { warnings, .. } = &mut outcome {
            warnings.retain(|warning| self.warned_of.insert(warning.kind()));
        }
        self.summary.add(&outcome);
        if let Some(reported) = self
            .reported
            .as_mut()
            .filter(|_| !matches!(outcome, Outcome::Noticed(_)))
        {
            reported.insert(path.to_owned());
        }
        let tables: Vec<_> = self
            .list
            .into_iter()
            .flat_map(|list| list.tables_at(path))
            .collect();
        if let Some(on_record) = &self.options.on_record {
            let mut line = self.facts_about(file, path);
            if let Some((_, table)) = tables
                .first()
                .filter(|_| file.is_none_or(|file| file.naming.is_none()))
            {
                line["table"] = table.name.as_str().into();
            }
            for line in record::lines_for(path, &outcome, line) {
                on_record(&line.to_string());
            }
        }
        (self.on_file)(path, &outcome);

        let has_changed = matches!(
            outcome,
            Outcome::Converted { .. } | Outcome::Restored | Outcome::AlreadyDone
        );
        for (position, table) in tables {
            let Some(awaited) = &mut self.awaited else {
                break;
            };
            let files_left = awaited.entry(position).or_default();
            *files_left = files_left.saturating_sub(usize::from(file.is_some()));
            if has_changed {
                self.changed.insert(position, table);
            }
            if *files_left == 0 && self.changed.remove(&position).is_some() {
                self.tell_refresh(position, table);
            }
        }
    }

    fn facts_about(&mut self, file: Option<&DataFile>, path: &Path) -> Value {
        let mut line = Value::Object(self.facts.remove(path).unwrap_or_default());
        match file.map(|file| (file, &file.naming)) {
            Some((_, Some(naming))) => naming.add_to(&mut line),
            Some((file, None)) => line["table"] = file.table().to_string_lossy().into(),
            None => {}
        }
        line
    }

    fn tell_refresh(&mut self, position: usize, table: &Definition) {
        if table.is_from_a_catalog() && self.refreshed.insert(position) {
            let outcome = Outcome::TableChanged {
                name: table.name.clone(),
                refresh: table.refresh_statement(),
            };
            self.tell(Path::new(&table.location), outcome);
        }
    }

    pub fn warn(&mut self, warning: Warning) {
        self.tell(&warning.path.clone(), Outcome::Noticed(warning));
    }

    pub fn tell_refusals(&mut self, refusals: &[Refusal]) {
        for refusal in refusals {
            self.tell(&refusal.table, Outcome::Failed(refusal.error.clone()));
        }
    }

    /// Reports the `error` of one `root` of a list, so that the others go on. For a single path, the error ends the run.
    pub fn fail_root(&mut self, root: &Path, error: Error) -> Result<()> {
        if self.list.is_none() || error.kind() == ErrorKind::Cancelled {
            return Err(error);
        }
        self.tell(root, Outcome::Failed(error.in_file(root)));
        Ok(())
    }

    /// The totals of a run that has ended with `outcome`. Even a failed run may have changed tables.
    pub fn finish(mut self, outcome: Result<()>, files: &[DataFile]) -> Result<ConvertSummary> {
        while let Some((position, table)) = self.changed.pop_first() {
            self.tell_refresh(position, table);
        }
        let options = self.options;
        let reported = self.reported.take();
        for file in files {
            if reported
                .as_ref()
                .is_none_or(|reported| reported.contains(file.path()))
            {
                continue;
            }
            self.summary.skipped += 1;
            if let Some(on_record) = &options.on_record {
                on_record(
                    &record::skipped_line(file.path(), self.facts_about(Some(file), file.path()))
                        .to_string(),
                );
            }
        }
        if let Some(on_record) = &options.on_record {
            on_record(
                &record::last_line(
                    &self.summary,
                    options,
                    &self.started,
                    outcome.as_ref().err(),
                )
                .to_string(),
            );
        }
        outcome.map(|()| self.summary)
    }
}
