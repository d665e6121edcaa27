//! What the name of a file or a directory says about its part in a table.

use std::borrow::Cow;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::catalog::settings::TableSettings;
use super::directory::writes::Writes;

pub(crate) const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// Spark writes this file last, to say that a table is whole.
pub(crate) const SUCCESS: &str = "_SUCCESS";

/// parquet-mr can sum up the footers of a directory in these.
pub(crate) const SUMMARY_FILES: [&str; 2] = ["_metadata", "_common_metadata"];

/// The name and the value of each partition column, from the outermost directory on.
pub(crate) type PartitionValues = Vec<(String, Option<String>)>;

/// What a list of tables calls the place of a file, and says about its table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Naming {
    pub table: String,
    pub partition: PartitionValues,
    pub settings: TableSettings,
    pub is_from_a_catalog: bool,
}

impl Naming {
    /// Sets the fields `table` and `partition` of a line of JSON.
    pub fn add_to(&self, line: &mut Value) {
        line["table"] = self.table.as_str().into();
        line["partition"] = self.partition.iter().cloned().collect();
    }
}

pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub(crate) fn below<'a>(root: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// Whether Spark would look at a file or a directory of this name.
pub(crate) fn is_data(name: &str, is_directory: bool) -> bool {
    let is_partition = is_directory && name.contains('=');
    let is_hidden = name.starts_with('.') || (name.starts_with('_') && !is_partition);
    // Hadoop names a file so while it copies it, and marks a directory so on an object store.
    let is_hadoops = name.ends_with("._COPYING_") || name.ends_with("_$folder$");
    !is_hidden && !is_hadoops
}

/// Whether Spark or Hive keeps the files of a running job in a directory of this name.
pub(crate) fn is_staging(name: &str) -> bool {
    name == "_temporary" || name.starts_with(".spark-staging") || name.starts_with(".hive-staging")
}

/// Whether a directory of this name belongs to the table in the directory above it.
pub(crate) fn is_part_of_table(name: &str) -> bool {
    is_partition(name)
        || Writes::of_directory(name.strip_prefix("delete_").unwrap_or(name)).is_some()
        || name.starts_with("HIVE_UNION_SUBDIR_")
}

/// The table without a log that `directory` belongs to, without leaving `root`.
pub(crate) fn table_of<'a>(root: &Path, mut directory: &'a Path) -> &'a Path {
    while directory != root
        && is_part_of_table(&name_of(directory))
        && let Some(parent) = directory.parent()
    {
        directory = parent;
    }
    directory
}

pub(crate) fn is_partition(directory: &str) -> bool {
    directory
        .split_once('=')
        .is_some_and(|(name, _)| !name.is_empty())
}

/// The name and the value of each partition directory on the way to a file.
pub(crate) fn partitions_of(relative: &Path) -> PartitionValues {
    let mut partitions = Vec::new();
    for directory in relative.parent().into_iter().flatten() {
        let directory = directory.to_string_lossy();
        if let Some((name, value)) = directory.split_once('=')
            && is_partition(&directory)
        {
            let value = if value == NULL_PARTITION {
                None
            } else {
                Some(unescape(value))
            };
            partitions.push((unescape(name), value));
        }
    }
    partitions
}

/// The directory for a partition value, as Spark would name it. [`partitions_of`] gives the value back.
pub(crate) fn partition_directory(name: &str, value: Option<&str>) -> String {
    let value = match value {
        None => NULL_PARTITION.to_owned(),
        Some(NULL_PARTITION) => NULL_PARTITION.replacen('_', "%5F", 1),
        Some(text) => escape(text),
    };
    // A directory whose name starts with a dot is hidden.
    match escape(name).strip_prefix('.') {
        Some(rest) => format!("%2E{rest}={value}"),
        None => format!("{}={value}", escape(name)),
    }
}

/// One directory for a table of any `name`, which is neither hidden nor a partition.
pub(crate) fn directory_for_table(name: &str) -> String {
    let escaped = escape(name);
    match escaped.split_at_checked(1) {
        Some((".", rest)) => format!("%2E{rest}"),
        Some(("_", rest)) => format!("%5F{rest}"),
        _ => escaped,
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for symbol in text.chars() {
        if symbol.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(symbol) {
            escaped += &format!("%{:02X}", u32::from(symbol));
        } else {
            escaped.push(symbol);
        }
    }
    escaped
}

fn unescape(text: &str) -> String {
    percent_decode_str(text)
        .decode_utf8()
        .map_or_else(|_| text.to_owned(), String::from)
}
