//! Keeps two runs out of one place, on a store that has no locks.
//!
//! Each run writes an object of its own into a hidden directory, and writes it anew every few seconds. A run proceeds only
//! once it lists no other object there, so of two runs at least one sees the other. An object that has not changed for
//! the time of a lease is a dead run's, and is removed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use futures::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::objects::Objects;
use crate::dataset::store::{Lock, locked_by_another};
use crate::error::{Error, ErrorKind, Result};

const BEATS_PER_LEASE: u32 = 5;
const LOOKS_PER_LEASE: u32 = 30;

pub(super) struct Lease {
    lock: Arc<LeaseObject>,
    /// Dropping the sender ends the thread.
    heartbeat: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

/// This run's object.
struct LeaseObject {
    objects: Objects,
    /// How long after its last sign of life a run is taken for dead.
    lease: Duration,
    directory: Key,
    /// Whether `directory` would outlast its objects.
    is_real_directory: bool,
    key: Key,
    /// When the last write of the object began, by a clock that goes on while the machine sleeps. An error once it is lost.
    renewed: Mutex<Result<SystemTime>>,
}

impl Lease {
    pub fn take(
        objects: &Objects,
        directory: Key,
        lease: Duration,
        is_real_directory: bool,
    ) -> Result<Self> {
        // Of two runs that wait for each other, the one with the earlier name goes first.
        let name = format!("{:032x}-{:016x}", nanos_now(), fastrand::u64(..));
        let lock = Arc::new(LeaseObject {
            objects: Objects {
                client: objects.client.with_own_turns(),
                ..objects.clone()
            },
            lease,
            is_real_directory,
            key: directory.clone().join(name),
            directory,
            renewed: Mutex::new(Ok(SystemTime::now())),
        });
        let mut taken = Self {
            lock: lock.clone(),
            heartbeat: None,
        };
        lock.write()?;

        let (stop, stopped) = mpsc::channel();
        let beat = move || {
            let pause = lock.lease / BEATS_PER_LEASE;
            while stopped.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout) {
                // Before the run changes anything, its check notices the beats that have failed.
                _ = lock.renew(Duration::ZERO);
            }
        };
        taken.heartbeat = Some((stop, std::thread::Builder::new().spawn(beat)?));
        let own = &taken.lock;
        wait_until_free(&own.objects, &own.directory, own.lease, Some(&own.key))?;
        Ok(taken)
    }
}

impl Lock for Lease {
    fn check(&self) -> Result<()> {
        self.lock.renew(self.lock.lease / 2)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.heartbeat.take() {
            drop(stop);
            _ = thread.join();
        }
        // If this fails, the next run waits for the lease to end.
        let objects = &self.lock.objects;
        _ = objects.delete(&self.lock.key);
        if self.lock.is_real_directory {
            // It stays if another run's object is in it.
            _ = objects.delete(&self.lock.directory);
        }
    }
}

impl LeaseObject {
    fn write(&self) -> Result<()> {
        let key = self.key.clone();
        // Other contents give another ETag, by which others see that this run lives.
        let contents = nanos_now().to_string();
        self.objects
            .client
            .send(|store| async move { store.put(&key, contents.into()).await })
            .wait()?;
        Ok(())
    }

    /// Writes the object anew, unless that was done less than `fresh` ago.
    fn renew(&self, fresh: Duration) -> Result<()> {
        let mut renewed = self.renewed.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let age = renewed.clone()?.elapsed().unwrap_or(Duration::MAX);
            if age < fresh {
                return Ok(());
            }
            let began = SystemTime::now();
            // After so long a silence, another run may have taken this one for dead.
            if age >= self.lease / 2
                && !matches!(list(&self.objects, &self.directory, Some(&self.key))?, (Some(_), others) if others.is_empty())
            {
                let error = Error::new(
                    ErrorKind::Io,
                    "this run was silent for so long that another may have taken over",
                );
                *renewed = Err(error.with_advice("run the conversion again"));
                continue;
            }
            self.write()?;
            // A slow write proves nothing about the time in which it was under way.
            if began.elapsed().is_ok_and(|taken| taken >= self.lease / 2) {
                return Err(Error::new(
                    ErrorKind::Unreachable,
                    "the store is too slow to keep the lock",
                )
                .with_advice("raise `storage_option` lock_seconds"));
            }
            *renewed = Ok(began);
            return Ok(());
        }
    }
}

/// The object with the key `own`, and those of other runs.
fn list(
    objects: &Objects,
    directory: &Key,
    own: Option<&Key>,
) -> Result<(Option<ObjectMeta>, Vec<ObjectMeta>)> {
    let directory = directory.clone();
    let listing = objects
        .client
        .send(|store| async move { store.list(Some(&directory)).try_collect().await });
    let mut others: Vec<ObjectMeta> = match listing.wait() {
        // HDFS has real directories, and this one exists only while it is in use.
        Err(error) if error.kind() == ErrorKind::NotFound && own.is_none() => Vec::new(),
        others => others?,
    };
    // A store may mark the directory by an empty object, and write an object under a hidden name first.
    others.retain(|object| {
        object.size > 0
            && object
                .location
                .filename()
                .is_some_and(|name| !name.starts_with('.'))
    });
    let position = others
        .iter()
        .position(|object| Some(&object.location) == own);
    Ok((
        position.map(|position| others.swap_remove(position)),
        others,
    ))
}

/// Returns once `directory` has no object but `own`, and fails if another run is alive there and goes first.
pub(super) fn wait_until_free(
    objects: &Objects,
    directory: &Key,
    lease: Duration,
    own: Option<&Key>,
) -> Result<()> {
    let mut first_seen = HashMap::new();
    loop {
        let (own_object, others) = list(objects, directory, own)?;
        if own.is_some() && own_object.is_none() {
            return Err(locked_by_another());
        }
        if others.is_empty() {
            return Ok(());
        }
        for other in others {
            let version = (other.e_tag.clone(), other.last_modified);
            let (first_version, since) = first_seen
                .entry(other.location.clone())
                .or_insert((version.clone(), Instant::now()));
            let is_alive = *first_version != version;
            let is_overdue = since.elapsed() > lease;
            // By the store's own clock, which counts whole seconds.
            let silence = own_object
                .as_ref()
                .and_then(|own| (own.last_modified - other.last_modified).to_std().ok());
            if is_alive && (own.is_none_or(|own| other.location < *own) || is_overdue) {
                return Err(locked_by_another());
            }
            if !is_alive && (is_overdue || silence > Some(lease + Duration::from_secs(1))) {
                objects.delete(&other.location)?;
            }
        }
        std::thread::sleep(lease / LOOKS_PER_LEASE);
    }
}

fn nanos_now() -> u128 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos()
}
