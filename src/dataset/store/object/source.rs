//! Reads one version of an object: its end at once, and the rest as it is expected or asked for.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use object_store::GetOptions;
use object_store::path::Path as Key;

use super::errors;
use super::objects::{status_of, version_of};
use super::requests::{Client, Pending};
use super::segments::Segments;
use crate::dataset::store::{Order, Source, Status};
use crate::error::{Error, ErrorKind, Result};

/// Most footers fit into this, and so take one request.
const TAIL_BYTES: u64 = 64 << 10;
/// A request for fewer bytes takes no less time.
const SMALLEST_READ: u64 = 16 << 10;

#[derive(Clone)]
struct Object {
    client: Client,
    key: Key,
    /// As it was listed. Bytes of any other version are an error.
    status: Status,
}

/// Some bytes of an object, which may still be on their way.
struct Fetch {
    range: Range<u64>,
    request: Mutex<Option<Pending<Option<Bytes>>>>,
    answer: OnceLock<Result<Bytes>>,
}

pub(in crate::dataset::store) struct OpenObject {
    object: Object,
    tail: Arc<Mutex<Arc<Fetch>>>,
    expected: Segments,
    /// By their position in `expected`.
    fetched: Mutex<BTreeMap<usize, Arc<Fetch>>>,
}

impl Object {
    fn fetch(&self, range: Range<u64>) -> Arc<Fetch> {
        if range.is_empty() {
            return Fetch::done(range.start, Bytes::new());
        }
        let key = self.key.clone();
        let version = version_of(&self.status);
        let options = GetOptions::new()
            .with_range(Some(range.clone()))
            .with_if_match(self.status.e_tag.clone());
        let request = self.client.send(|store| async move {
            let answer = store.get_opts(&key, options).await?;
            // Not every store heeds the condition.
            if version_of(&status_of(&answer.meta)) != version {
                return Ok(None);
            }
            answer.bytes().await.map(Some)
        });
        Arc::new(Fetch {
            range,
            request: Mutex::new(Some(request)),
            answer: OnceLock::new(),
        })
    }
}

impl Fetch {
    fn done(start: u64, bytes: Bytes) -> Arc<Self> {
        Arc::new(Self {
            range: start..start + bytes.len() as u64,
            request: Mutex::new(None),
            answer: OnceLock::from(Ok(bytes)),
        })
    }

    /// Waits for the bytes, and returns those from `position` in the object on.
    fn bytes_from(&self, position: u64) -> Result<Bytes> {
        let bytes = self.answer.get_or_init(|| self.wait()).clone()?;
        Ok(bytes.slice((position - self.range.start) as usize..))
    }

    fn wait(&self) -> Result<Bytes> {
        let request = locked(&self.request).take();
        match request.map_or(Ok(None), Pending::wait) {
            Ok(Some(bytes)) if bytes.len() as u64 == self.range.end - self.range.start => Ok(bytes),
            Ok(Some(_)) => {
                let error = Error::new(ErrorKind::Unreachable, "the store's answer broke off");
                Err(error.with_advice("try again"))
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Err(errors::changed()),
        }
    }
}

impl OpenObject {
    pub fn new(client: Client, key: Key, status: Status) -> Self {
        let tail = status.size.saturating_sub(TAIL_BYTES)..status.size;
        let object = Object {
            client,
            key,
            status,
        };
        let tail = object.fetch(tail);
        Self::with_tail(object, tail)
    }

    fn with_tail(object: Object, tail: Arc<Fetch>) -> Self {
        Self {
            object,
            tail: Arc::new(Mutex::new(tail)),
            expected: Segments::new(Vec::new(), Order::InTurn),
            fetched: Mutex::default(),
        }
    }

    fn tail(&self) -> Arc<Fetch> {
        locked(&self.tail).clone()
    }

    /// Bytes from `position` on. If they are neither at hand nor expected, it fetches those up to `end`.
    fn piece_at(&self, position: u64, end: u64) -> Result<Bytes> {
        let tail = self.tail();
        let fetch = if position >= tail.range.start {
            tail
        } else if let Some(index) = self.expected.holding(position) {
            self.segment(index)
        } else {
            self.object.fetch(position..end.min(tail.range.start))
        };
        fetch.bytes_from(position)
    }

    /// The segment at `index`. Those that follow are asked for, and those that are passed are dropped.
    fn segment(&self, index: usize) -> Arc<Fetch> {
        let segment = self.ask_for(index);
        for later in self.expected.following(index) {
            self.ask_for(later);
        }
        let mut fetched = locked(&self.fetched);
        let held_bytes = fetched
            .values()
            .map(|fetch| fetch.range.end - fetch.range.start)
            .sum();
        fetched.retain(|held, _| !self.expected.is_passed(*held, index, held_bytes));
        segment
    }

    fn ask_for(&self, index: usize) -> Arc<Fetch> {
        let send = || self.object.fetch(self.expected.all[index].range.clone());
        locked(&self.fetched)
            .entry(index)
            .or_insert_with(send)
            .clone()
    }
}

impl Source for OpenObject {
    fn len(&self) -> u64 {
        self.object.status.size
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let length = (range.end - range.start) as usize;
        let first = self.piece_at(range.start, range.end)?;
        if first.len() >= length {
            return Ok(first.slice(..length));
        }
        let mut joined = Vec::with_capacity(length);
        joined.extend_from_slice(&first);
        while joined.len() < length {
            let piece = self.piece_at(range.start + joined.len() as u64, range.end)?;
            joined.extend_from_slice(&piece[..piece.len().min(length - joined.len())]);
        }
        Ok(joined.into())
    }

    fn read_about(&self, range: Range<u64>) -> Result<Bytes> {
        self.piece_at(range.start, range.end.max(range.start + SMALLEST_READ))
    }

    fn is_at_hand(&self, range: Range<u64>) -> bool {
        range.start >= self.tail().range.start
    }

    fn hold_from(&self, start: u64) -> Result<()> {
        if start < self.tail().range.start {
            let longer = Fetch::done(start, self.read(start..self.len())?);
            *locked(&self.tail) = longer;
        }
        Ok(())
    }

    fn expecting(&self, mut ranges: Vec<Range<u64>>, order: Order) -> Option<Arc<dyn Source>> {
        let tail_start = self.tail().range.start;
        for range in &mut ranges {
            range.end = range.end.min(tail_start);
        }
        let expecting = Self {
            object: self.object.clone(),
            tail: self.tail.clone(),
            expected: Segments::new(ranges, order),
            fetched: Mutex::default(),
        };
        for index in expecting.expected.first() {
            expecting.ask_for(index);
        }
        Some(Arc::new(expecting))
    }

    fn remembering(&self, start: u64) -> Option<(Arc<dyn Source>, usize)> {
        let tail = self.tail();
        // A small file stays whole, and is then read without another request.
        let start = match tail.range.start {
            0 => 0,
            tail_start => start.clamp(tail_start, self.len()),
        };
        // A slice would keep all of the tail in memory.
        let bytes = Bytes::copy_from_slice(&tail.bytes_from(start).ok()?);
        let length = bytes.len();
        Some((
            Arc::new(Self::with_tail(
                self.object.clone(),
                Fetch::done(start, bytes),
            )),
            length,
        ))
    }
}

impl fmt::Debug for OpenObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OpenObject").field(&self.object.key).finish()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
