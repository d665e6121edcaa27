//! Lists a path, and asks each table under it for its live files. This is the one place that knows every kind of table.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::data_file::{DataFile, Table};
use super::directory::live_files;
use super::documents::take_documents;
use super::journal::{JOURNAL, Journal};
use super::listing::{Listing, Refusal, is_wanted};
use super::logs::LogKind;
use super::names::{below, is_data};
use super::owner::{owner_of, refuse_logged};
use super::probes::Probes;
use super::selection::Selection;
use super::stream;
use super::walk::Contents;
use crate::dataset::file::format_of;
use crate::dataset::store::{Entry, Kind, Location, StorageOptions};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

/// What a caller wants of a listing.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListOptions {
    /// A log may name files in other stores.
    pub storage: StorageOptions,
    pub selection: Selection,
    /// Of the table that the path itself is.
    pub table_version: Option<u64>,
    /// Each opening starts with its own.
    pub probes: Probes,
}

/// A `root` that is a file is taken whatever its name, and wherever it lies.
pub(crate) fn list(root: &Entry, request: &ListOptions) -> Result<Listing> {
    let mut contents = Contents::default();
    if root.kind() == Kind::Directory {
        contents = Contents::under(root.path(), &root.location, &request.selection)?;
    }
    if request.table_version.is_some() && contents.logs.get(root.path()) != Some(&LogKind::Delta) {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "this is not a Delta table, so it has no versions",
        );
        return Err(error
            .with_advice("leave `table_version` out")
            .in_file(root.path()));
    }
    if root.kind() != Kind::Directory {
        let table = Arc::new(Table::plain(&root.location, Path::new("")));
        return Ok(Listing {
            files: vec![DataFile::new(root.clone(), PathBuf::new(), &table)],
            ..Listing::default()
        });
    }
    if !contents.logs.contains_key(root.path()) {
        // The listing has answered these questions already.
        let real = root.location.with_path(root.location.real_path()?);
        for name in LogKind::ALL
            .map(LogKind::directory)
            .into_iter()
            .chain([JOURNAL])
        {
            let is_listed = contents
                .hidden_directories
                .contains(&root.path().join(name));
            request
                .probes
                .note(&real.join(name), is_listed && name == JOURNAL);
        }
        refuse_part_of_a_table(&root.location, &request.probes)?;
    }
    list_tables(&root.location, contents, request)
}

fn list_tables(root: &Location, mut contents: Contents, request: &ListOptions) -> Result<Listing> {
    let selection = &request.selection;
    let unused_patterns = warn_of_unused_patterns(root.path(), &contents, selection);
    let documents = take_documents(root.path(), &mut contents);
    let logged = take_logged_tables(&mut contents);
    let backups = take_backups(root, &mut contents, logged.is_empty())?;
    let behind_links = take_links_into_tables(root, &mut contents, &request.probes)?;

    let mut listing = live_files::list(root, contents, selection)?;
    listing
        .hidden_tables
        .retain(|hidden| may_hold_a_table(&root.with_path(&hidden.table)));
    for (refusal, files) in behind_links {
        listing.refuse_if_wanted(refusal, root.path(), &files, selection);
    }
    for (directory, kind, found) in logged {
        if is_wanted(&directory, root.path(), &found, selection)
            && let Err(error) = add_logged_table(
                root,
                below(root.path(), &directory),
                kind,
                found,
                request,
                &mut listing,
            )
        {
            listing
                .refusals
                .push(Refusal::new(&directory, error.in_file(&directory)));
        }
    }
    if !listing.logged_tables.is_empty() {
        listing
            .files
            .sort_by(|left, right| left.relative.cmp(&right.relative));
    }
    listing
        .refusals
        .sort_by(|left, right| left.table.cmp(&right.table));

    let documents: Vec<PathBuf> = documents
        .into_iter()
        .filter(|path| selection.selects(below(root.path(), path)))
        .collect();
    let skipped = [
        (
            WarningKind::NoData,
            &documents,
            "this file is no data and lies in no table, so it is skipped",
        ),
        (
            WarningKind::EmptyFiles,
            &listing.empty_files,
            "this file is empty, and is skipped",
        ),
        (
            WarningKind::DeadFiles,
            &listing.dead_files,
            "this file was superseded or never committed, and is skipped",
        ),
    ];
    let of_skipped = skipped.map(|(kind, files, message)| Warning::for_files(kind, files, message));
    listing
        .warnings
        .splice(..0, of_skipped.into_iter().flatten());
    listing.warnings.extend(unused_patterns);
    for backup in backups
        .iter()
        .filter(|backup| selection.selects(below(root.path(), backup)))
    {
        let message = "this is the backup of a repair, and its originals are skipped";
        listing
            .warnings
            .push(Warning::new(WarningKind::Backup, backup, message));
    }
    Ok(listing)
}

/// Whether `directory` has Parquet or Avro that is no backup, or cannot be read.
fn may_hold_a_table(directory: &Location) -> bool {
    const MOST_OPENED: usize = 20;
    let Ok(contents) = Contents::under(directory.path(), directory, &Selection::default()) else {
        return true;
    };
    let is_backup = contents
        .hidden_directories
        .iter()
        .any(|hidden| hidden.ends_with(JOURNAL));
    let is_data_file = |file: &Entry| match file.open().and_then(|input| format_of(&input)) {
        Ok(_) => true,
        Err(error) => error.is_about_access(),
    };
    !is_backup && contents.files.iter().take(MOST_OPENED).any(is_data_file)
}

/// `found` are the files that lie in the table's directory. If this fails, it has added nothing.
fn add_logged_table(
    root: &Location,
    relative: &Path,
    kind: LogKind,
    found: Vec<Entry>,
    request: &ListOptions,
    listing: &mut Listing,
) -> Result<()> {
    let (table, files) = match kind {
        LogKind::Delta => {
            let version = request
                .table_version
                .filter(|_| relative.as_os_str().is_empty());
            let table = open_at_version(root, relative, version, &request.storage)?;
            let files = table.files_of_log(found)?;
            (table, files)
        }
        LogKind::Stream => {
            let (table, files, dead_files) = stream::open(root, relative, found)?;
            listing.dead_files.extend(dead_files);
            (table, files)
        }
        LogKind::Hudi | LogKind::Iceberg => {
            let advice = "use an engine that reads the log, name single files, or leave the table out with `exclude`";
            return Err(kind.refusal(root.join(relative).path(), advice));
        }
    };
    for file in files {
        listing.add(file, &request.selection);
    }
    listing.logged_tables.push(table);
    Ok(())
}

/// The table at `relative` below `root`, as it was at `version` or else as it is. Only Delta tables have versions.
#[cfg(feature = "delta")]
pub(crate) fn open_at_version(
    root: &Location,
    relative: &Path,
    version: Option<u64>,
    storage: &StorageOptions,
) -> Result<Arc<Table>> {
    super::delta::open(root, relative, version, storage).map(Arc::new)
}

#[cfg(not(feature = "delta"))]
pub(crate) fn open_at_version(
    root: &Location,
    relative: &Path,
    _: Option<u64>,
    _: &StorageOptions,
) -> Result<Arc<Table>> {
    let advice = "build with the feature \"delta\", or leave the table out with `exclude`";
    Err(LogKind::Delta.refusal(root.join(relative).path(), advice))
}

/// The files of the Delta table at `relative` below `root`, as it was at `version`.
pub(crate) fn files_at_version(
    root: &Location,
    relative: &Path,
    version: u64,
    storage: &StorageOptions,
) -> Result<Vec<DataFile>> {
    open_at_version(root, relative, Some(version), storage)?.files_of_log(Vec::new())
}

/// The selected live files in `start` that no log owns. `start` is `root` or a directory below it.
pub(crate) fn list_plain_files(
    root: &Location,
    start: &Location,
    request: &ListOptions,
) -> Result<Vec<DataFile>> {
    let selection = &request.selection;
    let mut contents = Contents::under(root.path(), start, selection)?;
    take_documents(root.path(), &mut contents);
    let logged = take_logged_tables(&mut contents);
    take_backups(
        root,
        &mut contents,
        start.path() == root.path() && logged.is_empty(),
    )?;
    take_links_into_tables(root, &mut contents, &request.probes)?;
    Ok(live_files::list(root, contents, selection)?.files)
}

/// Every file in a backup, whatever the names of its directories say about which are live.
pub(crate) fn list_backup(root: &Entry) -> Result<Listing> {
    if root.kind() != Kind::Directory {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "this is a file, and a backup is a directory",
        );
        return Err(error
            .with_advice("name the directory that the repair was given")
            .in_file(root.path()));
    }
    let table = Arc::new(Table::plain(&root.location, Path::new("")));
    let mut listing = Listing::default();
    let contents = Contents::under(root.path(), &root.location, &Selection::default())?;
    for entry in contents.files {
        let relative = below(root.path(), entry.path()).to_owned();
        listing.files.push(DataFile::new(entry, relative, &table));
    }
    listing.hidden_files = contents.hidden_files;
    listing.hidden_directories = contents.hidden_directories;
    Ok(listing)
}

/// What lies in a directory that is to be written to. It fails if a log owns any of that.
pub(crate) fn list_output(output: &Location, request: &ListOptions) -> Result<Contents> {
    let selection = &request.selection;
    if !output.is_directory()? {
        return Ok(Contents::default());
    }
    let selection = Selection {
        scope: Arc::new(selection.scope.for_output()),
        ..selection.clone()
    };
    let contents = Contents::under(output.path(), output, &selection)?;
    for directory in contents.logs.keys().chain(&contents.directories) {
        let directory = output.with_path(directory);
        if contents.logs.contains_key(directory.path()) || directory.is_link()? {
            refuse_logged(&directory, &Probes::default())?;
        }
    }
    Ok(contents)
}

/// A table within another keeps its own files.
fn take_logged_tables(contents: &mut Contents) -> Vec<(PathBuf, LogKind, Vec<Entry>)> {
    let mut tables = Vec::new();
    while let Some((directory, kind)) = contents.logs.pop_last() {
        let files = contents.take_table(&directory);
        tables.push((directory, kind, files));
    }
    tables.reverse();
    tables
}

/// Takes out the originals in backups below `root`, and returns the directories of those.
///
/// A directory of nothing but backups was named on purpose, and stays whole if `contents` `is_everything` in it.
fn take_backups(
    root: &Location,
    contents: &mut Contents,
    is_everything: bool,
) -> Result<Vec<PathBuf>> {
    let mut backups = Vec::new();
    let mut originals = HashSet::new();
    let journals = contents
        .hidden_directories
        .iter()
        .filter(|directory| directory.ends_with(JOURNAL));
    for directory in journals
        .filter_map(|journal| journal.parent())
        .filter(|directory| *directory != root.path())
    {
        let from_first = &contents.files[contents
            .files
            .partition_point(|file| file.path() < directory)..];
        let files: Vec<&Entry> = from_first
            .iter()
            .take_while(|file| file.path().starts_with(directory))
            .collect();
        let found = Journal::of(&root.with_path(directory))?.originals(&files)?;
        if !found.is_empty() {
            backups.push((directory.to_owned(), found.len() == files.len()));
        }
        originals.extend(found.into_iter().map(Path::to_owned));
    }
    if is_everything && originals.len() == contents.files.len() {
        return Ok(Vec::new());
    }
    contents
        .files
        .retain(|file| !originals.contains(file.path()));
    // From the end, little has to move up.
    for (directory, _) in backups
        .iter()
        .rev()
        .filter(|(_, has_nothing_else)| *has_nothing_else)
    {
        contents.take_table(directory);
    }
    Ok(backups
        .into_iter()
        .map(|(directory, _)| directory)
        .collect())
}

fn take_links_into_tables(
    root: &Location,
    contents: &mut Contents,
    probes: &Probes,
) -> Result<Vec<(Refusal, Vec<Entry>)>> {
    let mut refused = Vec::new();
    for directory in contents.directories.clone() {
        let location = root.with_path(&directory);
        if location.is_link()?
            && let Err(error) = refuse_part_of_a_table(&location, probes)
        {
            refused.push((
                Refusal::new(&directory, error),
                contents.take_table(&directory),
            ));
        }
    }
    Ok(refused)
}

/// A part of a table with a log has dead files too. What the table hides, such as its log, may be read as any directory.
fn refuse_part_of_a_table(directory: &Location, probes: &Probes) -> Result<()> {
    let owner = owner_of(directory, probes)?;
    let Some(kind) = owner.log else {
        return Ok(());
    };
    let real = directory.real_path()?;
    let is_hidden = real
        .strip_prefix(owner.directory.path())
        .is_ok_and(|within| {
            within
                .iter()
                .any(|name| !is_data(&name.to_string_lossy(), true))
        });
    if is_hidden {
        return Ok(());
    }
    Err(kind.refusal(
        owner.directory.path(),
        "name the table's own directory as the input, or single files",
    ))
}

/// A pattern with a slip in it would let a run take files that it was to leave alone.
fn warn_of_unused_patterns(
    root: &Path,
    contents: &Contents,
    selection: &Selection,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let included = selection
        .included
        .iter()
        .map(|pattern| (pattern, WarningKind::UnusedInclude));
    let excluded = selection
        .excluded
        .iter()
        .map(|pattern| (pattern, WarningKind::UnusedPattern));
    for (pattern, kind) in included.chain(excluded) {
        let files = contents
            .files
            .iter()
            .chain(&contents.hidden_files)
            .map(Entry::path);
        let others = [
            &contents.directories,
            &contents.hidden_directories,
            &contents.empty_files,
        ];
        let mut paths = others
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
            .chain(files);
        if !paths.any(|path| pattern.covers(below(root, path))) {
            warnings.push(Warning::new(kind, root, pattern.message_if_unused()));
        }
    }
    warnings
}
