//! Refuses the tables whose log decides which files are live.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

const LOG_FOLDERS: [(&str, &str); 3] = [
    ("_delta_log", "a Delta table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the sink of a Spark stream"),
];

pub(super) fn refuse_table(folder: &Path) -> Result<()> {
    let Some(kind) = kind_of_table(folder) else {
        return Ok(());
    };
    let error = Error::new(
        ErrorKind::Unsupported,
        format!("this is {kind}, whose log decides which files are live"),
    );
    Err(error
        .with_advice("use an engine that reads the log, or name single files")
        .in_file(folder))
}

/// A partition of such a table has dead files too, and so has Iceberg's folder `data`.
pub(super) fn refuse_enclosing_table(root: &Path) -> Result<()> {
    let real_root = root
        .canonicalize()
        .map_err(|error| Error::from(error).in_file(root))?;
    let mut folder = real_root.as_path();
    while let (Some(name), Some(parent)) = (folder.file_name(), folder.parent()) {
        if name != "data" && !name.as_encoded_bytes().contains(&b'=') {
            break;
        }
        refuse_table(parent)?;
        folder = parent;
    }
    Ok(())
}

fn kind_of_table(folder: &Path) -> Option<&'static str> {
    for (log, kind) in LOG_FOLDERS {
        if folder.join(log).is_dir() {
            return Some(kind);
        }
    }
    let mut entries = folder.join("metadata").read_dir().ok()?.flatten();
    let is_iceberg = entries.any(|entry| {
        entry
            .file_name()
            .to_string_lossy()
            .contains(".metadata.json")
    });
    is_iceberg.then_some("an Iceberg table")
}
