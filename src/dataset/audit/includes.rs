//! A line of a plan stands for all files below its location. This finds the patterns that keep it to the audited ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::dataset::source::{Dataset, OpenOptions};
use crate::dataset::table::DataFile;
use crate::error::Result;

/// By table. One that has no other table and no unselected file below it needs none.
pub(super) fn patterns_by_table(dataset: &Dataset) -> Result<HashMap<PathBuf, Vec<String>>> {
    let selection = &dataset.found.request.selection;
    let mut whole = dataset.clone();
    if !selection.included.is_empty()
        || !selection.excluded.is_empty()
        || dataset.is_only_for_reading
    {
        let options = OpenOptions::new()
            .with_storage_options(dataset.found.request.storage.clone())
            .with_skip_refused_tables(true);
        whole = Dataset::open_with_options(
            dataset.found.roots.iter().map(|root| root.path()),
            &options,
        )?;
    }
    let place = |file: &DataFile| file.table.root.path().join(&file.relative);
    let mut owners: BTreeMap<PathBuf, Option<&Path>> =
        whole.files.iter().map(|file| (place(file), None)).collect();
    owners.extend(
        whole
            .found
            .refusals
            .iter()
            .map(|refusal| (refusal.table.clone(), None)),
    );
    owners.extend(
        dataset
            .files
            .iter()
            .map(|file| (place(file), Some(file.table()))),
    );

    let mut patterns = HashMap::new();
    for table in BTreeSet::from_iter(dataset.files.iter().map(DataFile::table)) {
        let below = owners
            .range(table.to_owned()..)
            .map_while(|(path, owner)| Some((path.strip_prefix(table).ok()?, *owner)));
        let (own, foreign): (Vec<_>, Vec<_>) = below.partition(|(_, owner)| *owner == Some(table));
        let shared: BTreeSet<&Path> = foreign
            .iter()
            .flat_map(|(path, _)| path.ancestors())
            .collect();
        if !shared.is_empty() {
            let widest = own.iter().filter_map(|(path, _)| {
                path.ancestors()
                    .take_while(|above| !shared.contains(above))
                    .last()
            });
            patterns.insert(
                table.to_owned(),
                BTreeSet::from_iter(widest)
                    .into_iter()
                    .map(exactly)
                    .collect(),
            );
        }
    }
    Ok(patterns)
}

/// The pattern that matches this path below a location, and no other.
pub(super) fn exactly(relative: &Path) -> String {
    let mut pattern = String::new();
    for name in relative {
        pattern.push('/');
        for symbol in name.to_string_lossy().chars() {
            if r"*?[]{}\".contains(symbol) {
                pattern.push('\\');
            }
            pattern.push(symbol);
        }
    }
    pattern
}
