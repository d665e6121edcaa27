//! Asks the log of each Delta table in a listing for its live files.

use std::sync::Arc;

use super::{Listing, Refusal, below};
use crate::dataset::OpenOptions;
use crate::dataset::delta::DeltaTable;
use crate::error::{Error, ErrorKind, Result};
use crate::store::Place;

/// A table whose log cannot be used stays refused, with the reason.
pub(super) fn add_live_files(
    root: &Place,
    options: &OpenOptions,
    listing: &mut Listing,
) -> Result<()> {
    let is_root = |refusal: &Refusal| refusal.is_delta && refusal.table == root.path();
    if options.table_version.is_some() && !listing.refusals.iter().any(is_root) {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "this is not a Delta table, so it has no versions",
        );
        return Err(error
            .with_advice("leave `table_version` out")
            .in_file(root.path()));
    }

    for refusal in std::mem::take(&mut listing.refusals) {
        if !refusal.is_delta {
            listing.refusals.push(refusal);
        } else if let Err(error) = add_table(root, root.with_path(&refusal.table), options, listing)
        {
            listing.refusals.push(Refusal::new(refusal.table, error));
        }
    }
    if !listing.delta_tables.is_empty() {
        listing
            .files
            .sort_by(|left, right| left.relative.cmp(&right.relative));
    }
    Ok(())
}

fn add_table(
    root: &Place,
    place: Place,
    options: &OpenOptions,
    listing: &mut Listing,
) -> Result<()> {
    let version = options
        .table_version
        .filter(|_| place.path() == root.path());
    let table = Arc::new(DeltaTable::open(place, version, &options.storage)?);
    for file in table.files(
        below(root.path(), table.place.path()),
        &mut listing.under_logs,
    )? {
        if options.selection.selects(&file.relative) {
            listing.files.push(file);
        } else {
            listing.unselected.push(file);
        }
    }
    listing.delta_tables.push(table);
    Ok(())
}
