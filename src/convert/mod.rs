//! Converts a file or a folder into another, or in place.
//!
//! A conversion has three steps. `survey` finds the files that a repair has to change. `rewrite` turns one file into
//! checked bytes. `publish` gives those their place. `schedule` takes all files through the steps, here or on a cluster.
//!
//! `proof` verifies a conversion, and `restore` undoes one in place. `schedule` takes their files through them too.
//! `listed` does all of that for a list of tables, and `successors` repairs the files of a table whose log is not ours.

mod audit;
mod codec;
mod listed;
mod options;
mod outcome;
mod outdated;
mod progress;
mod proof;
mod publish;
mod record;
mod reporter;
mod restore;
mod result;
mod rewrite;
mod schedule;
mod stamp;
mod start;
mod successors;
mod survey;
mod wire;

pub use audit::Objection;
pub use codec::Codec;
pub use options::ConvertOptions;
pub use outcome::{ConvertSummary, Outcome};
pub use schedule::{ConvertPlan, ConvertTask, TaskReport};
pub use successors::Successors;
