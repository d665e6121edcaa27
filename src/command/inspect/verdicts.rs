//! One row for each table, and the totals.

use crate::command::message;
use crate::dataset::audit::Audit;
use crate::dataset::words::with_commas;

const MOST_ZONES_NAMED: usize = 8;

pub fn as_text(audit: &Audit) -> String {
    let mut rows =
        vec![["table", "verdict", "rows", "misread", "zone", "what to do"].map(str::to_owned)];
    for table in &audit.tables {
        let version = table
            .delta_version
            .map(|version| format!(" (Delta version {version})"));
        rows.push([
            message::escaped(&table.title) + &version.unwrap_or_default(),
            table.verdict.name().to_owned(),
            with_commas(table.found.rows),
            with_commas(table.found.misread),
            table.zone_in_short(),
            table.advice(&message::flag),
        ]);
    }
    let [a, b, c, d, e] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let as_line = |[table, verdict, rows, misread, zone, advice]: &[String; 6]| {
        format!("{table:a$}  {verdict:b$}  {rows:>c$}  {misread:>d$}  {zone:e$}  {advice}")
            .trim_end()
            .to_owned()
    };
    let mut lines: Vec<String> = rows.iter().map(as_line).collect();
    lines.push(String::new());
    if let [only] = &audit.tables[..]
        && let Some(likeliest) = only.zone.candidates().chunks(MOST_ZONES_NAMED).next()
    {
        lines.extend(only.zone.evidence.iter().cloned());
        if only.asks_for_zone() {
            lines.push(format!("The likeliest are {}.", likeliest.join(", ")));
        }
        lines.push(String::new());
    }
    lines.push(audit.in_one_line());
    message::lines(lines)
}
