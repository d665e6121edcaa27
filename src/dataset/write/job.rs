//! Makes one write into a table all or nothing.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use bytes::Bytes;

use super::TableWriter;
use super::append::check_fits;
use crate::dataset::store::{Location, Lock, create_unless_there};
use crate::dataset::table::names::{SUCCESS, name_of};
use crate::dataset::table::{list_output, refuse_logged};
use crate::error::{Error, ErrorKind, Result};

/// The span in which [`TableWriter`]s add files to a table. See there for an example.
///
/// The table has no `_SUCCESS` meanwhile. If the job is dropped before it is complete, its files are removed, and an earlier
/// `_SUCCESS` comes back.
pub struct TableJob {
    table: Location,
    id: String,
    /// The contents of the `_SUCCESS` that the job has removed.
    old_marker: Option<Bytes>,
    /// The directories that the table had before, its own included.
    old_directories: HashSet<PathBuf>,
    is_complete: bool,
    /// Held while a table is created, so that a second writer cannot take it for empty too.
    lock: Option<Box<dyn Lock>>,
}

impl TableJob {
    /// Checks that the table of `writer` can take its rows. `id` has to be in the name of each writer of this job, and of no
    /// other file.
    ///
    /// # Errors
    /// If the table is a file, a log owns it, or another job is creating it. Also if it holds data, unless `append` is set and
    /// the rows fit its calendar, zone, columns and partition columns.
    pub fn begin(id: &str, writer: &TableWriter, append: bool) -> Result<Self> {
        let table = writer.storage.locate(&writer.table)?;
        let refusal = |message, advice| {
            Error::new(ErrorKind::InvalidOption, message)
                .with_advice(advice)
                .in_file(table.path())
        };
        let had_directory = table.is_directory()?;
        if !had_directory && table.head()?.is_some_and(|entry| entry.size() > 0) {
            return Err(refusal(
                "this is a file, and a table needs a directory",
                "choose another place",
            ));
        }
        refuse_logged(&table, &Default::default())?;

        let mut lock = None;
        let before = list_output(&table, &Default::default())?;
        let mut old_directories = HashSet::from_iter(before.directories);
        old_directories.extend(had_directory.then(|| table.path().to_owned()));
        let mut files = before.files;
        if files.is_empty() {
            table.create_plain_directory()?;
            lock = Some(table.lock(true)?);
            table.remove_temporary_files()?;
            files = list_output(&table, &Default::default())?.files;
        }
        if !files.is_empty() && !append {
            return Err(refusal(
                "this directory holds data, which is never replaced",
                "choose an empty one, or set `append` to add to it",
            ));
        }
        if id.is_empty() || files.iter().any(|file| name_of(file.path()).contains(id)) {
            return Err(refusal(
                "the job's id is empty, or in the name of an existing file",
                "choose a new one",
            ));
        }
        check_fits(writer, &table, &files)?;

        let marker = table.join(SUCCESS);
        let old_marker = marker.head()?.map(|found| found.read_whole()).transpose()?;
        marker.remove()?;
        Ok(Self {
            table,
            id: id.to_owned(),
            old_marker,
            old_directories,
            is_complete: false,
            lock,
        })
    }

    /// Writes the table's `_SUCCESS`. Call it once every writer has finished.
    ///
    /// # Errors
    /// If the store refuses.
    pub fn complete(mut self) -> Result<()> {
        if let Some(lock) = &self.lock {
            lock.check()?;
        }
        create_unless_there(&self.table.join(SUCCESS), b"")?;
        self.is_complete = true;
        Ok(())
    }

    fn roll_back(&mut self) -> Result<()> {
        let contents = list_output(&self.table, &Default::default())?;
        for file in contents.files {
            if name_of(file.path()).contains(&self.id) {
                file.location.remove()?;
            }
        }
        if let Some(contents) = &self.old_marker {
            create_unless_there(&self.table.join(SUCCESS), contents)?;
        }
        self.lock = None;
        let innermost_first = contents
            .directories
            .into_iter()
            .rev()
            .chain([self.table.path().to_owned()]);
        for directory in
            innermost_first.filter(|directory| !self.old_directories.contains(directory))
        {
            self.table.with_path(directory).remove_empty_directory();
        }
        Ok(())
    }
}

impl Drop for TableJob {
    fn drop(&mut self) {
        if !self.is_complete {
            // If this fails too, the missing _SUCCESS shows that the table is not whole.
            _ = self.roll_back();
        }
    }
}

impl fmt::Debug for TableJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableJob").field(&self.table.path()).finish()
    }
}
