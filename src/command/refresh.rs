//! The statements that end a run on a list of tables.

use std::io::Write;

use crate::command::message;
use crate::dataset::Outcome;

#[derive(Default)]
pub struct Refreshes(Vec<String>);

impl Refreshes {
    pub fn hear(&mut self, outcome: &Outcome) {
        if let Outcome::TableChanged { refresh, .. } = outcome {
            self.0.push(format!("{refresh};"));
        }
    }

    /// They are all that goes to stdout, so that it can be run as a script. A record has them already.
    pub fn print(self, has_record: bool) {
        if !has_record {
            // The work is done, whoever still listens.
            _ = std::io::stdout().write_all(message::lines(self.0).as_bytes());
        }
    }
}
