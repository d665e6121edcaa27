//! The data files in a mirror that no input accounts for.

use std::collections::HashSet;
use std::path::Path;

use super::places::{Places, refusal};
use super::{ConvertOptions, stamp};
use crate::dataset::listing::{self, Entries, Refusal, below};
use crate::dataset::{DataFile, Dataset};
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub(super) struct Strays {
    /// Outputs of ours whose input is gone, and which are to go too.
    pub outdated: Vec<DataFile>,
    /// The tables of the input whose mirror holds a file that has to stay.
    pub refusals: Vec<Refusal>,
}

impl Strays {
    /// Fails if the mirror has a stray now, or lacks an output.
    ///
    /// Locks do not keep out a run into one of its subfolders, nor a worker that was given up for dead.
    pub fn refuse_any(dataset: &Dataset, places: &Places, options: &ConvertOptions) -> Result<()> {
        let outputs = list_output(dataset, places)?.files;
        let present: HashSet<&Path> = outputs
            .iter()
            .map(|output| output.relative.as_path())
            .collect();
        if let Some(file) = dataset
            .files
            .iter()
            .find(|file| !present.contains(file.relative.as_path()))
        {
            let error = Error::new(
                ErrorKind::Io,
                "this output was removed after it was written",
            );
            return Err(error
                .with_advice("run the conversion again")
                .in_file(places.target(file).path()));
        }
        let strays = Self::among(&outputs, dataset, places, &options.clone().with_sync(false))?;
        strays
            .refusals
            .into_iter()
            .next()
            .map_or(Ok(()), |refusal| Err(refusal.error))
    }

    /// `outputs` are the data files that the mirror holds. A stray that belongs to none of many tables is an error, since
    /// the folder may be someone else's.
    pub fn among(
        outputs: &[DataFile],
        dataset: &Dataset,
        places: &Places,
        options: &ConvertOptions,
    ) -> Result<Self> {
        let root = places.input.path();
        let expected: HashSet<&Path> = dataset
            .files
            .iter()
            .map(|file| file.relative.as_path())
            .collect();
        let tables: HashSet<&Path> = dataset
            .files
            .iter()
            .map(|file| below(root, file.table()))
            .collect();
        let is_stray = |output: &&DataFile| {
            let is_refused =
                |refusal: &Refusal| output.relative.starts_with(below(root, &refusal.table));
            !expected.contains(output.relative.as_path())
                && dataset.opening.selection.selects(&output.relative)
                && !dataset.refusals.iter().any(is_refused)
        };

        let mut strays = Self::default();
        for output in outputs.iter().filter(is_stray) {
            if options.sync
                && let Some(stamp) = stamp::found(&output.entry)?
                && stamp::is_from_mirror_of(dataset, &stamp)?
            {
                strays.outdated.push(output.clone());
                continue;
            }
            let error = refusal_of(output, options);
            let table = below(places.output.path(), output.table());
            if table.as_os_str().is_empty() || !tables.contains(table) {
                return Err(error);
            }
            let table = root.join(table);
            if strays.refusals.iter().all(|earlier| earlier.table != table) {
                strays.refusals.push(Refusal::new(table, error));
            }
        }
        let refusals = &strays.refusals;
        strays.outdated.retain(|output| {
            !refusals
                .iter()
                .any(|refusal| output.relative.starts_with(below(root, &refusal.table)))
        });
        Ok(strays)
    }
}

fn refusal_of(output: &DataFile, options: &ConvertOptions) -> Error {
    let message = "the input has no such file, so the output would hold extra rows";
    let advice = if options.sync {
        "no mirror of this input wrote it, so it is never removed; choose another place, or leave it be with `exclude`"
    } else {
        "choose another place, set `sync` to remove outputs whose input is gone, or leave it be with `exclude`"
    };
    refusal(message, advice, output.path())
}

pub(super) fn list_output(dataset: &Dataset, places: &Places) -> Result<Entries> {
    if !places.output.is_folder()? {
        return Ok(Entries::default());
    }
    listing::refuse_enclosing_table(&places.output)?;
    let entries = Entries::under(
        places.output.path(),
        &places.output,
        &dataset.opening.selection,
    )?;
    match entries.refusals.first() {
        Some(refusal) => Err(refusal.error.clone()),
        None => Ok(entries),
    }
}
