//! The page of an audit.

use super::html::{Cell, Html};
use crate::dataset::audit::{Audit, TableAudit};
use crate::dataset::run::now;
use crate::dataset::table::Verdict;
use crate::dataset::words::counted;

const MOST_ZONES_NAMED: usize = 8;
const MOST_EXAMPLES: usize = 9;

impl Audit {
    /// The whole report. `command` must hold no secret.
    pub fn page(&self, command: &str) -> String {
        let mut html = Html::default();
        html.facts([
            ("Made", now().as_str()),
            ("By", concat!("parquet-rebase ", env!("CARGO_PKG_VERSION"))),
            ("Command", command),
        ]);
        html.totals(self.totals());
        html.chart(
            "Misread values by table",
            self.tables
                .iter()
                .map(|table| (table.title.as_str(), table.found.misread))
                .collect(),
        );
        self.add_examples(&mut html);
        html.heading("Tables");
        html.paragraph(
            "A clean table reads right in any calendar. A repairable one has legacy values that a repair fixes. A suspect one \
             looks like a copy that lost its calendar. In a destroyed one, a copy has overwritten the sentinels. Of an unread \
             one, something could not be read.",
        );
        self.add_tables(&mut html);
        self.add_zones(&mut html);
        html.into_page("Calendar audit")
    }

    /// The totals and the table of verdicts, without style or script, for a notebook.
    pub fn summary_as_html(&self) -> String {
        let mut html = Html::default();
        html.paragraph(&self.in_one_line());
        self.add_tables(&mut html);
        html.0
    }

    /// Such as `3 tables: 1 clean, 2 repairable; 40 files, 9 rows, 2 misread values`.
    pub fn in_one_line(&self) -> String {
        let verdicts: Vec<String> = self
            .verdicts()
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        format!(
            "{}: {}; {}, {}, {}",
            counted(self.tables.len() as u64, "table"),
            verdicts.join(", "),
            counted(self.sum(|found| found.files), "file"),
            counted(self.sum(|found| found.rows), "row"),
            counted(self.sum(|found| found.misread), "misread value"),
        )
    }

    fn verdicts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Verdict::ALL
            .into_iter()
            .map(|verdict| (verdict.name(), self.count(verdict)))
            .filter(|(_, count)| *count > 0)
    }

    fn totals(&self) -> Vec<(&'static str, u64)> {
        let mut totals = vec![("tables", self.tables.len() as u64)];
        totals.extend(self.verdicts());
        totals.extend([
            ("files", self.sum(|found| found.files)),
            ("rows", self.sum(|found| found.rows)),
            ("misread values", self.sum(|found| found.misread)),
        ]);
        totals
    }

    /// The worst come first.
    fn add_tables(&self, html: &mut Html) {
        let mut tables: Vec<&TableAudit> = self.tables.iter().collect();
        tables.sort_by_key(|table| std::cmp::Reverse((table.verdict, table.found.misread)));
        let row = |table: &TableAudit| {
            vec![
                Cell::Text(table.title.clone()),
                Cell::Badge(table.verdict.name()),
                Cell::Number(table.found.files),
                Cell::Number(table.found.rows),
                Cell::Number(table.found.misread),
                Cell::Text(table.zone_in_short()),
                Cell::Text(table.advice(&str::to_owned)),
            ]
        };
        html.table(
            &[
                "Table",
                "Verdict",
                "Files",
                "Rows",
                "Misread",
                "Zone",
                "What to do",
            ],
            tables.into_iter().map(row).collect(),
        );
    }

    fn add_examples(&self, html: &mut Html) {
        let mut tables: Vec<&TableAudit> = self.tables.iter().collect();
        tables.sort_by_key(|table| std::cmp::Reverse(table.found.misread));
        let mut rows = Vec::new();
        for table in tables {
            for (column, example) in table.found.examples.iter().take(MOST_EXAMPLES - rows.len()) {
                rows.push(
                    [&table.title, column, &example.entered, &example.shown]
                        .map(|text| Cell::Text(text.clone()))
                        .into(),
                );
            }
        }
        if !rows.is_empty() {
            html.heading("Some misread values");
            html.table(&["Table", "Column", "Entered", "Other readers show"], rows);
        }
    }

    fn add_zones(&self, html: &mut Html) {
        let mut rows = Vec::new();
        for table in self.tables.iter().filter(|table| table.zone.is_needed()) {
            let mut names = table.zone.candidates();
            if names.len() > MOST_ZONES_NAMED {
                let others = names.split_off(MOST_ZONES_NAMED);
                names.push(format!("and {} more", others.len()));
            }
            let decided = if table.asks_for_zone() {
                "undecided".to_owned()
            } else {
                table.settings.time_zones.join(", ")
            };
            rows.push(
                [
                    table.title.clone(),
                    decided,
                    names.join(", "),
                    table.zone.evidence.join(" "),
                ]
                .map(Cell::Text)
                .into(),
            );
        }
        if !rows.is_empty() {
            html.heading("The evidence for each zone");
            html.table(
                &["Table", "Zone", "Zones that fit, best first", "Evidence"],
                rows,
            );
        }
    }
}
