//! The parts of a page. All text goes through [`text`], so a user's names and values are never markup.

use crate::dataset::words::{escaped, with_commas};

const MOST_BARS: usize = 20;

pub(super) enum Cell {
    Text(String),
    Number(u64),
    /// A word that the style sheet may have a colour for.
    Badge(&'static str),
    /// A checksum.
    Code(String),
}

fn text(raw: &str) -> String {
    escaped(raw)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[derive(Default)]
pub(super) struct Html(pub String);

impl Html {
    fn element(&mut self, tag: &str, contents: &str) {
        self.0 += &format!("<{tag}>{}</{tag}>\n", text(contents));
    }

    pub fn heading(&mut self, words: &str) {
        self.element("h2", words);
    }

    pub fn paragraph(&mut self, words: &str) {
        self.element("p", words);
    }

    /// Short facts, each after its name.
    pub fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.0 += "<dl class=\"facts\">\n";
        for (name, value) in facts {
            self.element("dt", name);
            self.element("dd", value);
        }
        self.0 += "</dl>\n";
    }

    pub fn totals<'a>(&mut self, totals: impl IntoIterator<Item = (&'a str, u64)>) {
        self.0 += "<ul class=\"totals\">\n";
        for (name, number) in totals {
            self.0 += &format!("<li><b>{}</b> {}</li>\n", with_commas(number), text(name));
        }
        self.0 += "</ul>\n";
    }

    /// Bars for the greatest of `values`. Without any above 0 there is no chart.
    pub fn chart(&mut self, title: &str, mut values: Vec<(&str, u64)>) {
        values.retain(|(_, value)| *value > 0);
        values.sort_by_key(|(_, value)| std::cmp::Reverse(*value));
        let Some(&(_, greatest)) = values.first() else {
            return;
        };
        self.heading(title);
        self.0 += "<div class=\"chart\">\n";
        for (name, value) in values.iter().take(MOST_BARS) {
            let share = 100.0 * *value as f64 / greatest as f64;
            self.0 += &format!(
                "<span>{}</span><span>{}</span><i style=\"width:{share:.1}%\"></i>\n",
                text(name),
                with_commas(*value)
            );
        }
        self.0 += "</div>\n";
        if let Some(rest @ [_, ..]) = values.get(MOST_BARS..) {
            let sum = with_commas(rest.iter().map(|(_, value)| value).sum());
            self.paragraph(&format!(
                "The other {} have {sum} together.",
                with_commas(rest.len() as u64)
            ));
        }
    }

    /// A table that a click on a column's name sorts.
    pub fn table(&mut self, names: &[&str], rows: Vec<Vec<Cell>>) {
        self.0 += "<table>\n<thead><tr>";
        for (column, name) in names.iter().enumerate() {
            let is_number = matches!(rows.first().map(|row| &row[column]), Some(Cell::Number(_)));
            self.0 += &format!(
                "<th scope=\"col\"{}>{}</th>",
                if is_number { " class=\"number\"" } else { "" },
                text(name)
            );
        }
        self.0 += "</tr></thead>\n<tbody>\n";
        for row in rows {
            self.0 += "<tr>";
            for cell in row {
                self.0 += &match cell {
                    Cell::Text(words) => format!("<td>{}</td>", text(&words)),
                    Cell::Number(number) => {
                        format!("<td class=\"number\">{}</td>", with_commas(number))
                    }
                    Cell::Badge(word) => {
                        format!("<td><span class=\"badge {word}\">{word}</span></td>")
                    }
                    Cell::Code(code) => format!("<td class=\"code\">{}</td>", text(&code)),
                };
            }
            self.0 += "</tr>\n";
        }
        self.0 += "</tbody>\n</table>\n";
    }

    /// The parts so far as a whole page, which may load nothing.
    pub fn into_page(self, title: &str) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title>\n<style>\n{}</style>\n</head>\n\
             <body>\n<h1>{title}</h1>\n{}<script>\n{}</script>\n</body>\n</html>\n",
            include_str!("page.css"),
            self.0,
            include_str!("sort.js"),
            title = text(title),
        )
    }
}
