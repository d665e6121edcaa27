//! The files that lie among tables and are plainly no data, such as the reports beside the export of a database.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::names::table_of;
use super::walk::Contents;
use crate::dataset::file::format_of;
use crate::dataset::store::Entry;

/// CSV, ORC and their like are missing, since they may hold a table's rows.
const EXTENSIONS: [&str; 13] = [
    "json", "jsonl", "txt", "md", "html", "htm", "pdf", "log", "xml", "yaml", "yml", "sql", "sh",
];

fn is_named_as_a_document(file: &Entry) -> bool {
    let extension = file.path().extension().unwrap_or_default();
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Takes them out of `contents`. They lie in a directory that has tables below it, and no data of its own.
pub(super) fn take_documents(root: &Path, contents: &mut Contents) -> Vec<PathBuf> {
    if !contents.files.iter().any(is_named_as_a_document) {
        return Vec::new();
    }
    let mut by_table: BTreeMap<&Path, Vec<&Entry>> = BTreeMap::new();
    for file in &contents.files {
        by_table
            .entry(table_of(root, file.path().parent().unwrap_or(root)))
            .or_default()
            .push(file);
    }
    let has_data = |files: &[&Entry]| !files.iter().all(|file| is_named_as_a_document(file));
    let with_data = by_table
        .iter()
        .filter(|(_, files)| has_data(files))
        .map(|(table, _)| *table);
    let tables = with_data.chain(contents.logs.keys().map(PathBuf::as_path));
    let above_tables: HashSet<&Path> = tables.flat_map(|table| table.ancestors().skip(1)).collect();

    // Only its first bytes tell that a file is neither Parquet nor Avro.
    let is_other_format = |file: &&Entry| {
        file.open()
            .and_then(|input| format_of(&input))
            .is_err_and(|error| !error.is_about_access())
    };
    let mut documents = Vec::new();
    for (directory, files) in &by_table {
        let lie_directly_in_it = files
            .iter()
            .all(|file| file.path().parent() == Some(directory));
        if above_tables.contains(directory)
            && lie_directly_in_it
            && !has_data(files)
            && files.iter().all(is_other_format)
        {
            documents.extend(files.iter().map(|file| file.path().to_owned()));
        }
    }
    documents.sort();
    contents.files.retain(|file| {
        documents
            .binary_search_by(|path| path.as_path().cmp(file.path()))
            .is_err()
    });
    documents
}
