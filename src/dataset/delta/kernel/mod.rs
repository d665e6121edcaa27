//! Reads the log of a Delta table through `delta_kernel`, and adds commits to it.

mod commit;
mod engine;
mod features;
mod live_files;
mod schema;
mod statistics;
mod store;

use std::path::Path;
use std::sync::OnceLock;

use delta_kernel::actions::deletion_vector::{DeletionVectorDescriptor, DeletionVectorStorageType};
use delta_kernel::expressions::ColumnName;
use delta_kernel::{Snapshot, SnapshotRef};
use url::Url;

use super::files::place_of;
use super::{Columns, Commit, DeletionVector, DeltaTable, Log, LogEntry, NewFile};
use crate::dataset::{Scan, StorageOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Place;
use engine::{ROOT, with_engine};

#[derive(Debug)]
struct KernelLog {
    place: Place,
    storage: StorageOptions,
    snapshot: SnapshotRef,
    indexed_columns: OnceLock<Result<Vec<ColumnName>>>,
}

pub(super) fn open(
    place: Place,
    version: Option<u64>,
    storage: &StorageOptions,
) -> Result<DeltaTable> {
    let snapshot = snapshot_of(&place, version)?;
    features::check_readable(&snapshot)?;
    Ok(DeltaTable {
        place: place.clone(),
        storage: storage.clone(),
        version: snapshot.version(),
        columns: with_engine(&place, |_| schema::columns_of(&snapshot))?,
        log: Box::new(KernelLog {
            place,
            storage: storage.clone(),
            snapshot,
            indexed_columns: OnceLock::new(),
        }),
    })
}

fn snapshot_of(table: &Place, version: Option<u64>) -> Result<SnapshotRef> {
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

impl Log for KernelLog {
    fn live_files(&self) -> Result<Vec<LogEntry>> {
        with_engine(&self.place, |engine| live_files::of(&self.snapshot, engine))
    }

    fn deleted_rows(&self, vector: &DeletionVector) -> Result<Vec<u64>> {
        let mut folder = self.place.clone();
        let mut path = vector.path_or_inline_dv.clone();
        // An engine sees one folder, and a vector with a URL may lie in any.
        if vector.storage_type == DeletionVectorStorageType::PersistedAbsolute.to_string() {
            let file = place_of(&path, &self.place, &self.storage)?;
            folder = file.with_path(file.path().parent().unwrap_or(Path::new("")));
            path = format!("{ROOT}{}", path.rsplit('/').next().unwrap_or_default());
        }
        with_engine(&folder, |engine| {
            let storage_type = vector.storage_type.parse()?;
            DeletionVectorDescriptor::try_new(
                storage_type,
                path,
                vector.offset,
                vector.size_in_bytes,
                vector.cardinality,
            )?
            .row_indexes(engine.storage_handler(), &Url::parse(ROOT)?)
        })
    }

    fn check_rewritable(&self, changes_data: bool) -> Result<()> {
        features::check_rewritable(&self.snapshot, changes_data)
    }

    fn statistics(
        &self,
        columns: &Columns,
        scan: &dyn Fn(&[usize]) -> Result<Scan>,
    ) -> Result<String> {
        let find_indexed = || {
            with_engine(&self.place, |engine| {
                statistics::indexed_columns(&self.snapshot, engine)
            })
        };
        let indexed = self
            .indexed_columns
            .get_or_init(find_indexed)
            .as_ref()
            .map_err(Error::clone)?;
        statistics::collect(&self.snapshot, indexed, columns, scan)
    }

    fn replace(&self, replacements: &[(LogEntry, NewFile)], changes_data: bool) -> Result<Commit> {
        let swap = commit::Swap {
            table: &self.place,
            read: &self.snapshot,
            replacements,
            changes_data,
        };
        swap.commit()
    }
}
