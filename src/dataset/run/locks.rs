//! Keeps other runs out of the directories that a run writes to, and out of those above and below them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::ConvertOptions;
use super::reporter::Reporter;
use crate::dataset::parallel;
use crate::dataset::store::{Location, Lock};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

/// A lock on a file, or on a directory with all below it. Dropping the guard releases the lock.
pub(crate) struct LockGuard {
    pub location: Location,
    pub is_directory: bool,
    real_path: PathBuf,
    lock: Box<dyn Lock>,
    /// The shared locks on the directories above.
    _above: Vec<Arc<dyn Lock>>,
}

impl LockGuard {
    /// `None` in a dry run. If the lock that is `held` covers `location`, that lock is returned.
    pub fn take(
        location: &Location,
        is_directory: bool,
        held: Option<&Arc<Self>>,
        options: &ConvertOptions,
        reporter: &mut Reporter,
    ) -> Result<Option<Arc<Self>>> {
        lock_all(&[(location, is_directory)], held, options, reporter)?.remove(0)
    }
}

impl Lock for LockGuard {
    fn check(&self) -> Result<()> {
        self.lock
            .check()
            .map_err(|error| error.in_file(self.location.path()))
    }
}

/// As [`LockGuard::take`] for several locations at once. A location inside another shares the outer one's lock.
pub(crate) fn lock_all(
    wanted: &[(&Location, bool)],
    held: Option<&Arc<LockGuard>>,
    options: &ConvertOptions,
    reporter: &mut Reporter,
) -> Result<Vec<Result<Option<Arc<LockGuard>>>>> {
    if options.dry_run {
        return Ok(vec![Ok(None); wanted.len()]);
    }
    let real_paths: Vec<PathBuf> = wanted
        .iter()
        .map(|(location, _)| location.real_path())
        .collect::<Result<_>>()?;
    let covering = |path: &Path| {
        held.filter(|held| path.starts_with(&held.real_path))
            .cloned()
    };
    let outermost = |path: &Path| {
        real_paths
            .iter()
            .filter(|other| path.starts_with(other))
            .min()
    };
    let mut needed = BTreeMap::new();
    for (path, wanted) in real_paths.iter().zip(wanted) {
        if covering(path).is_none() && outermost(path) == Some(path) {
            needed.insert(path.as_path(), *wanted);
        }
    }
    let guards = take_each(needed)?;
    for guard in guards
        .values()
        .flatten()
        .filter(|guard| !guard.lock.keeps_others_out())
    {
        let message =
            "this file system has no locks, so see to it that no other conversion writes here";
        reporter.warn(Warning::new(
            WarningKind::NoLock,
            guard.location.path(),
            message,
        ));
    }
    let guard_for = |path: &PathBuf| {
        covering(path)
            .map(Ok)
            .or_else(|| guards.get(outermost(path)?.as_path()).cloned())
    };
    Ok(real_paths
        .iter()
        .map(|path| guard_for(path).transpose())
        .collect())
}

/// Locks the locations with these real paths, of which none lies inside another.
fn take_each<'a>(
    needed: BTreeMap<&'a Path, (&Location, bool)>,
) -> Result<BTreeMap<&'a Path, Result<Arc<LockGuard>>>> {
    let threads = needed
        .values()
        .filter_map(|(location, _)| location.concurrent_requests())
        .max()
        .unwrap_or(1);
    // Each run takes its own lock before it looks for those of others. So of two runs, at least one sees the other.
    let own = parallel::try_map(
        needed.values().collect(),
        threads,
        |(location, is_directory)| Ok(location.lock(*is_directory)),
    )?;

    let above = |path: &Path, (location, is_directory): (&Location, bool)| {
        std::iter::successors(
            location.with_path(path).parent().filter(|_| is_directory),
            Location::parent,
        )
    };
    let parents = needed
        .iter()
        .flat_map(|(path, wanted)| above(path, *wanted));
    let parents: BTreeMap<PathBuf, Location> = parents
        .map(|parent| (parent.path().to_owned(), parent))
        .collect();
    let shared = parallel::try_map(parents.into_iter().collect(), threads, |(path, parent)| {
        Ok((path, parent.lock_shared()))
    })?;
    let shared = BTreeMap::from_iter(shared);

    let guard =
        |path: &Path, wanted @ (location, is_directory): (&Location, bool), lock: Result<_>| {
            let lock = lock?;
            let _above = above(path, wanted)
                .map(|parent| shared[parent.path()].clone())
                .collect::<Result<_>>()?;
            if is_directory {
                location.remove_temporary_files()?;
            }
            Ok(Arc::new(LockGuard {
                location: location.clone(),
                is_directory,
                real_path: path.to_owned(),
                lock,
                _above,
            }))
        };
    let guards = parallel::try_map(
        needed.into_iter().zip(own).collect(),
        threads,
        |((path, wanted), lock)| Ok((path, guard(path, wanted, lock))),
    )?;
    Ok(guards.into_iter().collect())
}
