//! One version of a table's log.

use delta_kernel::{Snapshot, SnapshotRef};

use super::engine::{ROOT, with_engine};
use crate::dataset::store::Location;
use crate::error::{Error, ErrorKind, Result};

pub(super) fn snapshot_of(table: &Location, version: Option<u64>) -> Result<SnapshotRef> {
    let Some(version) = version else {
        return with_engine(table, |engine| Snapshot::builder_for(ROOT).build(engine));
    };
    match with_engine(table, |engine| {
        Snapshot::builder_for(ROOT)
            .at_version(version)
            .build(engine)
    }) {
        Err(error) if error.kind() == ErrorKind::InvalidFile => {
            let latest = snapshot_of(table, None)?.version();
            let message = format!(
                "the log of this Delta table cannot give version {version}; its latest is {latest}"
            );
            Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("choose another `table_version`")
                .with_source(error))
        }
        outcome => outcome,
    }
}
