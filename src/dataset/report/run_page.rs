//! The page of a conversion or a verification. It shows nothing but the run's record, so the two cannot disagree.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::html::{Cell, Html};

/// The outcomes of files, which are also the names of their totals.
const OUTCOMES: [&str; 8] = [
    "converted",
    "already_done",
    "unaffected",
    "removed",
    "same",
    "different",
    "failed",
    "skipped",
];

#[derive(Default)]
struct Table<'a> {
    outcomes: BTreeMap<&'static str, u64>,
    rows: u64,
    misread: u64,
    zones: BTreeSet<&'a str>,
}

fn text<'a>(line: &'a Value, field: &str) -> &'a str {
    line[field].as_str().unwrap_or_default()
}

fn number(line: &Value, field: &str) -> u64 {
    line[field].as_u64().unwrap_or(0)
}

fn outcome_of(line: &Value) -> Option<&'static str> {
    OUTCOMES
        .into_iter()
        .find(|outcome| line["outcome"] == *outcome)
}

/// `record` has the lines that a run gave to its callback.
pub fn run_page(title: &str, record: &[String]) -> String {
    let lines: Vec<Value> = record
        .iter()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let last = lines.last().unwrap_or(&Value::Null);
    let totals = &last["totals"];
    let result = match text(last, "error") {
        "" if ["failed", "different", "skipped"]
            .iter()
            .any(|name| number(totals, name) > 0) =>
        {
            "Not all went well; see below".to_owned()
        }
        "" if last["dry_run"] == true => "A dry run, which changed nothing".to_owned(),
        "" => "Complete".to_owned(),
        error => format!("Refused or cut short: {error}"),
    };
    let mut html = Html::default();
    html.facts([
        ("Result", result.as_str()),
        ("Started", text(last, "started")),
        ("Ended", text(last, "ended")),
        ("By", &format!("parquet-rebase {}", text(last, "version"))),
        ("Command", text(last, "command")),
    ]);
    let names = OUTCOMES.into_iter().chain(["rows", "moved_labels"]);
    let named: Vec<(String, u64)> = names
        .map(|name| (name.replace('_', " "), number(totals, name)))
        .collect();
    html.totals(
        named
            .iter()
            .filter(|(_, total)| *total > 0)
            .map(|(name, total)| (name.as_str(), *total)),
    );

    add_tables(&lines, &mut html);
    let mut section = |heading: &str, names: &[&str], row: &dyn Fn(&Value) -> Option<Vec<Cell>>| {
        let rows: Vec<_> = lines.iter().filter_map(row).collect();
        if !rows.is_empty() {
            html.heading(heading);
            html.table(names, rows);
        }
    };
    let cell = |line: &Value, field: &str| Some(Cell::Text(line[field].as_str()?.to_owned()));
    let code = |line: &Value, field: &str| Cell::Code(text(line, field).to_owned());
    section("Fingerprints", &["Side", "Rows", "Fingerprint"], &|line| {
        Some(vec![
            cell(line, "side")?,
            Cell::Number(number(line, "rows")),
            code(line, "fingerprint"),
        ])
    });
    section("Problems", &["Outcome", "Cause"], &|line| {
        Some(vec![Cell::Badge(outcome_of(line)?), cell(line, "error")?])
    });
    section("Rows that only one side has", &["File", "Row"], &|line| {
        Some(vec![cell(line, "only_in")?, cell(line, "row")?])
    });
    section("Warnings", &["Warning"], &|line| {
        Some(vec![cell(line, "warning")?])
    });
    section(
        "Files",
        &[
            "File",
            "Outcome",
            "Rows",
            "SHA-256 of the old file",
            "SHA-256 of the new file",
        ],
        &|line| {
            line.get("table")?;
            let outcome = Cell::Badge(outcome_of(line)?);
            Some(vec![
                cell(line, "path")?,
                outcome,
                Cell::Number(number(line, "rows")),
                code(line, "old_sha256"),
                code(line, "new_sha256"),
            ])
        },
    );
    html.into_page(title)
}

fn add_tables(lines: &[Value], html: &mut Html) {
    let mut tables: BTreeMap<&str, Table> = BTreeMap::new();
    for line in lines {
        if let (Some(name), Some(outcome)) = (line["table"].as_str(), outcome_of(line)) {
            let table = tables.entry(name).or_default();
            *table.outcomes.entry(outcome).or_default() += 1;
            table.rows += number(line, "rows");
            if outcome == "converted" {
                table.misread += number(line, "misread");
                table.zones.extend(line["time_zone"].as_str());
            }
        }
    }
    if tables.is_empty() {
        return;
    }
    html.chart(
        "Misread values in the converted files, by table",
        tables
            .iter()
            .map(|(name, table)| (*name, table.misread))
            .collect(),
    );
    let is_conversion = lines.iter().any(|line| line.get("misread").is_some());
    if !is_conversion {
        html.chart(
            "Rows by table",
            tables
                .iter()
                .map(|(name, table)| (*name, table.rows))
                .collect(),
        );
    }
    let names =
        &["Table", "Files", "Rows", "Misread before", "Zone"][..if is_conversion { 5 } else { 3 }];
    let row = |(name, table): (&&str, &Table)| {
        let outcomes: Vec<String> = table
            .outcomes
            .iter()
            .map(|(outcome, count)| format!("{count} {}", outcome.replace('_', " ")))
            .collect();
        let mut cells = vec![
            Cell::Text((*name).to_owned()),
            Cell::Text(outcomes.join(", ")),
            Cell::Number(table.rows),
            Cell::Number(table.misread),
            Cell::Text(Vec::from_iter(table.zones.iter().copied()).join(", ")),
        ];
        cells.truncate(names.len());
        cells
    };
    html.heading("Tables");
    html.table(names, tables.iter().map(row).collect());
}
