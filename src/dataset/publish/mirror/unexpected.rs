//! The data files in a mirror that no input accounts for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::state::Mirror;
use crate::dataset::publish::route::{Route, refusal};
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::store::{Entry, Location, Version};
use crate::dataset::table::names::{below, is_staging, name_of, table_of};
use crate::dataset::table::{Listing, Refusal};
use crate::error::{Error, ErrorKind, Result};

pub(super) const BEING_WRITTEN: &str = "a job seems to be overwriting this table, so its mirror stays as it is; \
    sync again when the job has ended, or remove the staging directory of one that has failed";

#[derive(Default)]
pub(crate) struct UnexpectedOutputs {
    /// Outputs of this mirror whose input is gone, each in the version that proved to be one.
    pub outdated: Vec<(Entry, Version)>,
    /// The tables of the input whose mirror holds a file that has to stay.
    pub refusals: Vec<Refusal>,
}

impl UnexpectedOutputs {
    /// `outputs` are the data files that the mirror holds. A file that belongs to none of many tables is an error, since
    /// the directory may be someone else's.
    pub fn among(
        outputs: &[Entry],
        mirror: &Mirror,
        refused_tables: &[Refusal],
        may_remove: bool,
    ) -> Result<Self> {
        let route = &mirror.route;
        let expected: HashSet<&Path> = mirror
            .files
            .iter()
            .map(|file| file.relative.as_path())
            .collect();
        let tables: HashSet<&Path> = mirror
            .files
            .iter()
            .map(|file| file.table.relative.as_path())
            .collect();
        let relative = |output: &Entry| below(route.output.path(), output.path()).to_owned();

        let mut unexpected = Self::default();
        for output in outputs {
            let path = relative(output);
            if expected.contains(path.as_path())
                || !mirror.root.request.selection.selects(&path)
                || route.is_in_any(&path, refused_tables)
            {
                continue;
            }
            let version = output.version()?;
            if may_remove
                && let Some(stamp) = Stamp::found_in(output)?
                && stamp.proves_mirror_of(&route.input)?
                && stamp.was_written_to(&path) == Some(true)
            {
                unexpected.outdated.push((output.clone(), version));
                continue;
            }
            let error = refusal_of(output, may_remove);
            let table = table_of(Path::new(""), path.parent().unwrap_or(&path));
            if table.as_os_str().is_empty() || !tables.contains(table) {
                return Err(error);
            }
            if !route.is_in_any(table, &unexpected.refusals) {
                unexpected
                    .refusals
                    .push(Refusal::new(route.input.join(table).path(), error));
            }
        }
        unexpected
            .outdated
            .retain(|(output, _)| !route.is_in_any(&relative(output), &unexpected.refusals));
        Ok(unexpected)
    }

    /// Keeps the outputs of each table that has lost files to a job that still runs, and returns those tables.
    ///
    /// Spark deletes a table's files first, and shows the new ones only at the end.
    pub fn spare_tables_being_written(&mut self, input: &Listing, route: &Route) -> Vec<Refusal> {
        let table_at = |root: &Location, path: &Path| {
            let relative = below(root.path(), path);
            table_of(Path::new(""), relative.parent().unwrap_or(relative)).to_owned()
        };
        let staging = input
            .hidden_directories
            .iter()
            .filter(|directory| is_staging(&name_of(directory)));
        let with_a_job: HashSet<PathBuf> = staging
            .map(|directory| table_at(&route.input, directory))
            .collect();

        let mut busy = Vec::new();
        for (output, _) in &self.outdated {
            let table = table_at(&route.output, output.path());
            if with_a_job.contains(&table) && !route.is_in_any(&table, &busy) {
                busy.push(Refusal::new(
                    route.input.join(table).path(),
                    Error::new(ErrorKind::Changed, BEING_WRITTEN),
                ));
            }
        }
        self.outdated.retain(|(output, _)| {
            !route.is_in_any(below(route.output.path(), output.path()), &busy)
        });
        busy
    }
}

fn refusal_of(output: &Entry, may_remove: bool) -> Error {
    let message = "the input has no such file, so the output would hold extra rows";
    let advice = if may_remove {
        "nothing proves that a mirror of this input wrote it, so it is never removed; remove it yourself, or leave it be with `exclude`"
    } else {
        "choose another place, set `sync` to remove outputs whose input is gone, or leave it be with `exclude`"
    };
    refusal(message, advice, output.path())
}
