//! What a repair and a restore share, since both change tables where they are.

use std::sync::Arc;

use crate::dataset::executor::Executor;
use crate::dataset::parallel;
use crate::dataset::publish::refusal;
use crate::dataset::run::{LockGuard, Reporter, lock_all};
use crate::dataset::table::{Journal, TableRoot, originals_among, refuse_logged};
use crate::error::Result;

/// The files of so many roots share the workers. Each root holds an open file or a thread for its lock meanwhile.
pub(super) const ROOTS_PER_PASS: usize = 64;

/// Fails if the files of `root` belong to a log above it, or are the originals in a backup.
pub(super) fn check_can_change(root: &TableRoot) -> Result<()> {
    let path = root.entry.path();
    if root.request.table_version.is_some() {
        return Err(refusal(
            "only the latest version of a table can be repaired",
            "leave `table_version` out",
            path,
        ));
    }
    if root
        .listing
        .logged_tables
        .iter()
        .any(|table| table.is_root())
    {
        return Ok(());
    }
    refuse_logged(&root.directory()?, &root.request.probes)?;
    if holds_originals(root, &journals_around(root)?)? {
        let advice = "name the table that it was made from, or convert it into a new directory";
        return Err(refusal(
            "this is the backup of a repair, whose originals are never changed",
            advice,
            path,
        ));
    }
    Ok(())
}

pub(super) fn journals_around(root: &TableRoot) -> Result<Vec<Journal>> {
    Journal::around(
        &root.directory()?,
        &root.listing.hidden_directories,
        &root.request.probes,
    )
}

pub(super) fn holds_originals(root: &TableRoot, journals: &[Journal]) -> Result<bool> {
    let files: Vec<_> = root.listing.files.iter().map(|file| &file.entry).collect();
    Ok(!originals_among(journals, &files)?.is_empty())
}

/// Checks and locks each root, and returns what `prepare` makes of its work. A root that fails is reported and left out.
///
/// `held` is a lock that the run has already.
pub(super) fn lock_and_prepare<'a, W: Sync, R: Send>(
    roots: &'a [(&'a TableRoot, W)],
    held: Option<&Arc<LockGuard>>,
    executor: &Executor,
    reporter: &mut Reporter,
    prepare: impl Fn(&'a TableRoot, &'a W, Option<Arc<LockGuard>>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    executor.options.check_not_cancelled()?;
    let wanted: Vec<_> = roots
        .iter()
        .map(|(root, _)| (&root.entry.location, root.is_directory()))
        .collect();
    let locks = lock_all(&wanted, held, executor.options, reporter)?;
    let results = parallel::try_map(
        roots.iter().zip(locks).collect(),
        executor.threads(),
        |((root, work), lock)| Ok(check_can_change(root).and_then(|()| prepare(root, work, lock?))),
    )?;
    let mut prepared = Vec::new();
    for ((root, _), result) in roots.iter().zip(results) {
        match result {
            Ok(result) => prepared.push(result),
            Err(error) => reporter.fail_root(root.entry.path(), error)?,
        }
    }
    Ok(prepared)
}
