//! Gives outputs their place: in a mirror, under their inputs' own names, by a commit, or in a dry run nowhere.

mod backup;
mod commit;
pub(crate) mod copy;
mod dry_run;
pub(crate) mod mirror;
mod publisher;
mod replacement;
mod route;
mod succession;
pub(crate) mod summaries;

pub(crate) use backup::Backup;
pub(crate) use commit::{Commits, UnderNewName};
pub(crate) use dry_run::DryRun;
pub(crate) use publisher::{Publisher, convert_file};
pub(crate) use replacement::{Replacement, refuse_link};
pub(crate) use route::{Route, refusal};
pub(crate) use succession::Succession;
