//! Finds the tables whose log decides which files are live.

use std::path::Path;

use super::Refusal;
use crate::dataset::delta;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Entry, Kind, Place};

const LOG_FOLDERS: [(&str, &str); 3] = [
    (delta::LOG_FOLDER, DELTA),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the sink of a Spark stream"),
];

const DELTA: &str = "a Delta table";
const ICEBERG: &str = "an Iceberg table";
pub(super) const ICEBERG_LOG: &str = "metadata";

/// Set if `entry`, which lies below `root`, is the log of a table or a part of one.
pub(super) fn refusal_for(entry: &Entry, root: &Path) -> Option<Refusal> {
    let folder = entry.path().parent()?;
    for (log, kind) in LOG_FOLDERS {
        if entry.kind() == Kind::Folder && entry.path().ends_with(log) {
            return Some(refusal(kind, folder));
        }
    }
    let is_iceberg = is_iceberg_snapshot(entry) && folder.ends_with(ICEBERG_LOG) && folder != root;
    folder
        .parent()
        .filter(|_| is_iceberg)
        .map(|table| refusal(ICEBERG, table))
}

/// A partition of such a table has dead files too, and so has Iceberg's folder `data`.
pub(in crate::dataset) fn refuse_enclosing_table(root: &Place) -> Result<()> {
    let real_root = root.real_path()?;
    let mut folder = real_root.as_path();
    while let (Some(name), Some(parent)) = (folder.file_name(), folder.parent()) {
        if name != "data" && !name.as_encoded_bytes().contains(&b'=') {
            break;
        }
        refuse_table(&root.with_path(parent))?;
        folder = parent;
    }
    Ok(())
}

/// A log holds the size and the bounds of each file, which a rewrite under the same name would make wrong.
pub(in crate::dataset) fn refuse_file_of_a_log(file: &Place) -> Result<()> {
    let real_path = file.real_path()?;
    let folder = file.with_path(real_path.parent().unwrap_or(&real_path));
    refuse_table(&folder)?;
    refuse_enclosing_table(&folder)
}

fn refuse_table(folder: &Place) -> Result<()> {
    match kind_of_table(folder) {
        Ok(Some(kind)) => Err(refusal(kind, folder.path()).error),
        // A user may well be let into one folder alone.
        Err(error) if error.kind() != ErrorKind::Denied => Err(error),
        _ => Ok(()),
    }
}

fn kind_of_table(folder: &Place) -> Result<Option<&'static str>> {
    for (log, kind) in LOG_FOLDERS {
        if folder.join(log).is_folder()? {
            return Ok(Some(kind));
        }
    }
    let log = folder.join(ICEBERG_LOG);
    let is_iceberg = log.is_folder()? && log.walk(&|_| false)?.iter().any(is_iceberg_snapshot);
    Ok(is_iceberg.then_some(ICEBERG))
}

fn is_iceberg_snapshot(entry: &Entry) -> bool {
    let name = entry.path().file_name().unwrap_or_default();
    name.to_string_lossy().contains(".metadata.json")
}

fn refusal(kind: &str, table: &Path) -> Refusal {
    let is_delta = kind == DELTA;
    let advice = if is_delta {
        "name the table's own folder as the input, and no part of it as an output"
    } else {
        "use an engine that reads the log, name single files, or leave the table out with `exclude`"
    };
    let message = format!("this is {kind}, whose log decides which files are live");
    let error = Error::new(ErrorKind::Unsupported, message).with_advice(advice);
    Refusal {
        table: table.to_owned(),
        error: error.in_file(table),
        is_delta,
    }
}
