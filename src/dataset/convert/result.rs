//! What the work on one file has come to. It may travel from a worker to the plan.

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use super::record::Facts;
use super::wire::{OutcomeFields, SentError};
use crate::dataset::table::NewFile;

#[derive(Serialize, Deserialize)]
pub(crate) struct Worked {
    pub result: FileResult,
    /// Set if the run keeps a record, and this is the file's first pass.
    pub facts: Option<Facts>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum FileResult {
    /// The file needs no more work.
    Done(#[serde(with = "OutcomeFields")] Outcome),
    /// A survey has found that the file needs no more work, but was repaired in this other zone.
    RepairedIn(String),
    /// A survey has found that the file has to be rewritten.
    Affected(Finding),
    /// The file has been written anew under another name. The outcome holds once that is committed.
    Uncommitted(#[serde(with = "OutcomeFields")] Outcome, NewFile),
}

/// What a survey knows about a file that has to be rewritten.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// Set if the zone in the options is in doubt, and is not to be trusted.
    pub zone_refusal: Option<SentError>,
    /// Set if the file's table has to stay as it is for another reason.
    pub refusal: Option<SentError>,
    /// Whether the output would be another in another zone.
    pub rests_on_zone: bool,
    /// In a dry run, the error that the real one would meet among the file's values.
    pub failure: Option<SentError>,
    /// Whether Spark will read other values from the new file than it does from this one.
    pub changes_data: bool,
    /// Those that will store other numbers.
    pub changing_columns: Vec<String>,
}
