//! The data files in a mirror that no input accounts for.

use std::collections::HashSet;
use std::path::Path;

use crate::convert::publish::route::{Route, refusal};
use crate::convert::stamp::Stamp;
use crate::error::{Error, Result};
use crate::source::Dataset;
use crate::store::{Entry, Version};
use crate::table::Refusal;
use crate::table::names::{below, table_of};

#[derive(Default)]
pub(crate) struct Strays {
    /// Outputs of this mirror whose input is gone, each in the version that proved to be one.
    pub outdated: Vec<(Entry, Version)>,
    /// The tables of the input whose mirror holds a file that has to stay.
    pub refusals: Vec<Refusal>,
}

impl Strays {
    /// `outputs` are the data files that the mirror holds. A stray that belongs to none of many tables is an error, since
    /// the folder may be someone else's.
    pub fn among(
        outputs: &[Entry],
        dataset: &Dataset,
        route: &Route,
        may_remove: bool,
    ) -> Result<Self> {
        let expected: HashSet<&Path> = dataset
            .files
            .iter()
            .map(|file| file.relative.as_path())
            .collect();
        let tables: HashSet<&Path> = dataset
            .files
            .iter()
            .map(|file| file.table.relative.as_path())
            .collect();
        let relative = |output: &Entry| below(route.output.path(), output.path()).to_owned();

        let mut strays = Self::default();
        for output in outputs {
            let path = relative(output);
            if expected.contains(path.as_path())
                || !dataset.found.request.selection.selects(&path)
                || route.is_in_any(&path, &dataset.found.refusals)
            {
                continue;
            }
            let version = output.version()?;
            if may_remove
                && let Some(stamp) = Stamp::found_in(output)?
                && stamp.proves_mirror_of(&route.input)?
            {
                strays.outdated.push((output.clone(), version));
                continue;
            }
            let error = refusal_of(output, may_remove);
            let table = table_of(Path::new(""), path.parent().unwrap_or(&path));
            if table.as_os_str().is_empty() || !tables.contains(table) {
                return Err(error);
            }
            if !route.is_in_any(table, &strays.refusals) {
                strays
                    .refusals
                    .push(Refusal::new(route.input.join(table).path(), error));
            }
        }
        strays
            .outdated
            .retain(|(output, _)| !route.is_in_any(&relative(output), &strays.refusals));
        Ok(strays)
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
