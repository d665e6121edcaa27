//! Gives each table of a dataset its verdict, even one of which no file was read.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::findings::{Findings, TableFindings, key_of};
use super::table::TableAudit;
use crate::dataset::source::Dataset;
use crate::dataset::table::{Definition, TableSet, Verdict};
use crate::error::Result;

/// The verdicts on all tables of a dataset, in the order of its list or of their paths.
#[derive(Debug)]
pub struct Audit {
    pub(super) dataset: Dataset,
    pub(crate) tables: Vec<TableAudit>,
}

impl Audit {
    /// `findings` are those of all files of `dataset`.
    pub fn new(dataset: &Dataset, findings: Findings) -> Result<Self> {
        let list = dataset
            .found
            .tables
            .as_deref()
            .and_then(|tables| Some((tables, tables.definitions.as_deref()?)));
        let mut tables = match list {
            Some((tables, definitions)) => in_list(dataset, tables, definitions, &findings)?,
            None => under_paths(dataset, findings)?,
        };
        let decided: HashSet<_> = tables
            .iter()
            .flat_map(|table| table.zone.decided.clone())
            .collect();
        for table in &mut tables {
            table.zone.prefer(&decided);
        }
        Ok(Self {
            dataset: dataset.clone(),
            tables,
        })
    }

    pub(crate) fn count(&self, verdict: Verdict) -> u64 {
        self.tables
            .iter()
            .filter(|table| table.verdict == verdict)
            .count() as u64
    }

    pub(crate) fn sum(&self, number: impl Fn(&TableFindings) -> u64) -> u64 {
        self.tables.iter().map(|table| number(&table.found)).sum()
    }
}

fn in_list(
    dataset: &Dataset,
    tables: &TableSet,
    definitions: &[Definition],
    findings: &Findings,
) -> Result<Vec<TableAudit>> {
    // A file that tables share was inspected as one of the first.
    let mut owners = vec![BTreeSet::new(); definitions.len()];
    let mut versions = vec![None; definitions.len()];
    for root in &tables.roots {
        for file in &root.listing.files {
            owners[root.table].insert(tables.first_table_of(root, file));
            versions[root.table] = file.table_version();
        }
    }
    let mut found = vec![TableFindings::default(); definitions.len()];
    for refusal in &dataset.found.refusals {
        found[refusal.in_list.unwrap_or(0)].merge(TableFindings::of_error(&refusal.error));
    }
    let mut audits = Vec::new();
    for (position, (table, mut found)) in definitions.iter().zip(found).enumerate() {
        for owner in &owners[position] {
            found.merge(
                findings
                    .0
                    .get(&definitions[*owner].name)
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        audits.push(TableAudit::new(
            table.location.clone().into(),
            Some(table),
            versions[position],
            found,
            &dataset.reading,
        )?);
    }
    Ok(audits)
}

fn under_paths(dataset: &Dataset, mut findings: Findings) -> Result<Vec<TableAudit>> {
    let mut tables: BTreeMap<PathBuf, (Option<u64>, TableFindings)> = BTreeMap::new();
    for table in &dataset.found.logged_tables {
        tables
            .entry(table.location.path().to_owned())
            .or_default()
            .0 = table.log().map(|log| log.version());
    }
    for files in dataset
        .files
        .chunk_by(|left, right| left.table() == right.table())
    {
        let found = findings.0.remove(&key_of(&files[0])?);
        if let Some(found) = found {
            tables
                .entry(files[0].table().to_owned())
                .or_default()
                .1
                .merge(found);
        }
    }
    for refusal in &dataset.found.refusals {
        tables
            .entry(Path::to_owned(&refusal.table))
            .or_default()
            .1
            .merge(TableFindings::of_error(&refusal.error));
    }
    let mut audits = Vec::new();
    for (location, (version, found)) in tables {
        let mut audit = TableAudit::new(location.clone(), None, version, found, &dataset.reading)?;
        // The folder that was audited is the same in every row, so the titles leave it out.
        if let [root] = dataset.found.roots.as_slice()
            && let Ok(below) = location.strip_prefix(root.path())
            && below != Path::new("")
        {
            audit.title = below.display().to_string();
        }
        audits.push(audit);
    }
    Ok(audits)
}
