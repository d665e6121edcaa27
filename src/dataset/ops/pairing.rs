//! Finds the new file that each old one has become.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::table::DataFile;
use crate::error::Result;

#[derive(Default)]
pub(super) struct FilePairs {
    /// Each old file with its new one.
    pub pairs: Vec<(DataFile, DataFile)>,
    /// The old files without a partner.
    pub missing: Vec<DataFile>,
    /// The new files without a partner.
    pub extra: Vec<DataFile>,
}

impl FilePairs {
    /// Pairs files by their path below their root. In a Delta table, a repaired file has a new name, and its stamp tells its input.
    pub fn new(old: &[DataFile], new: &[DataFile]) -> Result<Self> {
        let mut unpaired: BTreeMap<&Path, &DataFile> = new
            .iter()
            .map(|file| (file.relative.as_path(), file))
            .collect();
        let mut found = Self::default();
        for file in old {
            match unpaired.remove(file.relative.as_path()) {
                Some(partner) => found.pairs.push((file.clone(), partner.clone())),
                None => found.missing.push(file.clone()),
            }
        }

        let mut by_input: HashMap<_, Vec<&DataFile>> = HashMap::new();
        for file in unpaired.values().filter(|file| file.logged.is_some()) {
            if let Some(input) = Stamp::found_in(&file.entry)?
                .as_ref()
                .and_then(Stamp::input)
            {
                by_input
                    .entry((input.to_owned(), file.relative.parent().map(Path::to_owned)))
                    .or_default()
                    .push(file);
            }
        }
        if !by_input.is_empty() {
            for file in std::mem::take(&mut found.missing) {
                let key = (
                    file.entry.fingerprint()?,
                    file.relative.parent().map(Path::to_owned),
                );
                match by_input.get_mut(&key).and_then(Vec::pop) {
                    Some(partner) => found.pairs.push((file, partner.clone())),
                    None => found.missing.push(file),
                }
            }
        }
        let paired: HashSet<&Path> = found.pairs.iter().map(|(_, new)| new.path()).collect();
        found.extra = unpaired
            .into_values()
            .filter(|file| !paired.contains(file.path()))
            .cloned()
            .collect();
        Ok(found)
    }

    /// Whether a repair made each new file from its old one. Nothing else shows a backup of version 1, which has no journal.
    pub fn are_all_repairs(&self) -> Result<bool> {
        for (old, new) in &self.pairs {
            match Stamp::found_in(&new.entry)? {
                Some(stamp)
                    if new.logged.is_none()
                        && stamp.is_of_a_repair()
                        && stamp.is_made_from_a_copy_of(&old.entry)? => {}
                _ => return Ok(false),
            }
        }
        Ok(!self.pairs.is_empty())
    }
}
