//! Converts a file or a directory into another, or in place.
//!
//! A conversion has three steps. `survey` finds the files that a repair has to change. `rewrite` turns one file into
//! checked bytes. `publish` gives those their place. `schedule` takes all files through the steps, here or on a cluster.
//!
//! `proof` verifies a conversion, and `restore` undoes one in place. `schedule` takes their files through them too.
//! `listed` does all of that for a list of tables, and `successors` repairs the files of a table whose log is not ours.

pub(crate) mod audit;
pub(crate) mod listed;
pub(crate) mod options;
pub(crate) mod outcome;
pub(crate) mod progress;
pub(crate) mod proof;
pub(crate) mod record;
pub(crate) mod reporter;
pub(crate) mod restore;
pub(crate) mod result;
pub(crate) mod schedule;
pub(crate) mod start;
pub(crate) mod successors;
pub(crate) mod survey;
pub(crate) mod wire;

pub use audit::Objection;
pub use options::ConvertOptions;
pub use outcome::{ConvertSummary, Outcome};
pub use schedule::{ConvertPlan, ConvertTask, TaskReport};
pub use successors::Successors;
