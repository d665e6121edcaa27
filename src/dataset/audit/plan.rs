//! Writes an audit as a list of tables. People edit it, so what they have to fill in comes first in each line.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::includes;
use super::table::TableAudit;
use super::tables::Audit;
use crate::dataset::table::Definition;
use crate::error::Result;

impl Audit {
    /// One line of JSON for each table.
    pub fn plan(&self) -> Result<String> {
        let is_from_a_list = self.tables.iter().any(|table| table.definition.is_some());
        let mut patterns = if is_from_a_list {
            Default::default()
        } else {
            includes::patterns_by_table(&self.dataset)?
        };
        let single_files: HashSet<&Path> = self
            .dataset
            .files
            .iter()
            .filter(|file| file.is_named_itself())
            .map(|file| file.path())
            .collect();
        let mut names = HashSet::new();
        let mut plan = String::new();
        for table in &self.tables {
            let (name, location, include) = match &table.definition {
                Some(listed) => (
                    listed.name.clone(),
                    listed.location.clone(),
                    listed
                        .plan
                        .include
                        .iter()
                        .map(|pattern| pattern.text.clone())
                        .collect(),
                ),
                None => {
                    let mut location = self
                        .dataset
                        .found
                        .request
                        .storage
                        .locate(&table.location)?
                        .portable_path()?;
                    let name = unique(self.name_for(&table.location, &location), &mut names);
                    let mut include = patterns.remove(&table.location).unwrap_or_default();
                    if single_files.contains(table.location.as_path()) {
                        include = vec![includes::exactly(
                            location.file_name().unwrap_or_default().as_ref(),
                        )];
                        location.pop();
                    }
                    (name, location.to_string_lossy().into_owned(), include)
                }
            };
            plan += &line(table, &name, &location, &include);
        }
        Ok(plan)
    }

    /// The table's path below the directory that was opened, with dots between its parts.
    fn name_for(&self, table: &Path, whole_path: &Path) -> String {
        let mut roots = self.dataset.found.roots.iter();
        let below = roots
            .find_map(|root| table.strip_prefix(root.path()).ok())
            .filter(|below| !below.as_os_str().is_empty());
        let parts = below
            .or(whole_path.file_name().map(Path::new))
            .unwrap_or(Path::new("table"));
        let parts: Vec<_> = parts.iter().map(|part| part.to_string_lossy()).collect();
        let name = parts.join(".").replace(char::is_control, "_");
        if name.trim().is_empty() {
            "table".to_owned()
        } else {
            name
        }
    }
}

fn unique(wanted: String, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (wanted.clone(), 1);
    while !taken.insert(name.to_lowercase()) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

fn line(table: &TableAudit, name: &str, location: &str, include: &[String]) -> String {
    let settings = &table.settings;
    let time_zone = match &settings.time_zones[..] {
        [] => Value::Null,
        [only] => json!(only),
        several => json!(several),
    };
    let mut fields = vec![
        ("name", json!(name)),
        ("verdict", json!(table.verdict)),
        ("time_zone", time_zone),
    ];
    if settings.unknown_calendar.is_some() || table.asks_for_calendar() {
        fields.push(("unknown_calendar", json!(settings.unknown_calendar)));
    }
    if settings.copied_from_legacy.is_some() || table.asks_if_copied() {
        fields.push(("copied_from_legacy", json!(settings.copied_from_legacy)));
    }
    fields.extend(
        settings
            .timestamp_type
            .as_ref()
            .map(|kind| ("timestamp_type", json!(kind))),
    );
    fields.extend([
        ("to_do", json!(table.advice(&str::to_owned))),
        ("rows", json!(table.found.rows)),
        ("misread", json!(table.found.misread)),
        ("location", json!(location)),
    ]);
    if !include.is_empty() {
        fields.push(("include", json!(include)));
    }
    fields.push(("zone_candidates", json!(table.zone.candidates())));

    let mut fields: Vec<(&str, String)> = fields
        .into_iter()
        .map(|(name, value)| (name, value.to_string()))
        .collect();
    fields.extend(table.definition.iter().flat_map(fields_of_catalog));
    object(fields) + "\n"
}

fn fields_of_catalog(table: &Definition) -> Vec<(&str, String)> {
    let mut fields = texts([("serde", &table.serde), ("provider", &table.provider)]);
    if !table.bucket_columns.is_empty() {
        fields.push(("bucket_columns", json!(table.bucket_columns).to_string()));
    }
    fields.extend(
        table
            .other_fields
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_string())),
    );
    if let Some(partitions) = &table.partitions {
        let mut objects = Vec::new();
        for partition in partitions {
            let values = partition
                .values
                .iter()
                .map(|(column, value)| (column.as_str(), json!(value).to_string()));
            let mut of_partition = vec![("values", object(values.collect()))];
            of_partition.extend(texts([
                ("location", &partition.location),
                ("serde", &partition.serde),
            ]));
            objects.push(object(of_partition));
        }
        fields.push(("partitions", format!("[{}]", objects.join(", "))));
    }
    fields
}

/// Those that are set, as JSON.
fn texts<'a>(fields: [(&'a str, &Option<String>); 2]) -> Vec<(&'a str, String)> {
    fields
        .iter()
        .filter_map(|(name, text)| Some((*name, json!(text.as_ref()?).to_string())))
        .collect()
}

/// The values are JSON already. Unlike a [`Value`], this keeps the order of its fields, which is that of a partition's directories.
fn object(fields: Vec<(&str, String)>) -> String {
    let fields: Vec<String> = fields
        .iter()
        .map(|(name, value)| format!("{}: {value}", json!(name)))
        .collect();
    format!("{{{}}}", fields.join(", "))
}
