//! Decodes the parts of a scan on several threads, and hands out their batches in order.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;

use crate::dataset::file::Batches;
use crate::dataset::parallel::STACK_BYTES;
use crate::error::Result;
use crate::panics::catch_own_panic;

/// Threads wait once the batches that no one has taken yet add up to this.
const DECODED_BYTES_AHEAD: usize = 256 << 20;
/// The part that is being taken from may always have this many ready, so that the others cannot starve it.
const BATCHES_OF_FIRST_PART: usize = 4;

pub(crate) struct ReadAhead {
    shared: Arc<Shared>,
    most_threads: usize,
    threads: usize,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Signalled when a thread may have something to do.
    for_threads: Condvar,
    /// Signalled when the first part has a batch or has ended.
    for_taker: Condvar,
}

#[derive(Default)]
struct State {
    parts: VecDeque<Slot>,
    /// How many parts have left `parts`. With it, a part's number gives its position.
    parts_taken: usize,
    ready_bytes: usize,
    is_dropped: bool,
}

struct Slot {
    /// `None` once a thread has taken it on.
    undecoded: Option<Batches>,
    /// Each with its size.
    ready: VecDeque<(Result<RecordBatch>, usize)>,
    is_decoded: bool,
}

impl ReadAhead {
    /// With no threads, each batch is decoded when it is asked for.
    pub fn new(most_threads: usize) -> Self {
        Self {
            shared: Arc::default(),
            most_threads,
            threads: 0,
        }
    }

    pub fn push(&mut self, batches: Batches) {
        let slot = Slot {
            undecoded: Some(batches),
            ready: VecDeque::new(),
            is_decoded: false,
        };
        self.shared.lock().parts.push_back(slot);
        self.shared.for_threads.notify_all();
        if self.threads < self.most_threads {
            let shared = self.shared.clone();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            // A system that is out of threads just gets a slower scan.
            self.threads += usize::from(thread.spawn(move || shared.decode_parts()).is_ok());
        }
    }

    /// The next batch of the first part. `None` if that has ended, and it is then removed.
    pub fn next_of_first_part(&mut self) -> Option<Result<RecordBatch>> {
        let mut state = self.shared.lock();
        loop {
            let first = state.parts.front_mut()?;
            if self.threads == 0
                && let Some(batches) = &mut first.undecoded
            {
                match next_batch(batches) {
                    Some(batch) => return Some(batch),
                    None => first.is_decoded = true,
                }
            }
            if let Some((batch, bytes)) = first.ready.pop_front() {
                let was_full = first.ready.len() + 1 == BATCHES_OF_FIRST_PART
                    || state.ready_bytes >= DECODED_BYTES_AHEAD;
                state.ready_bytes -= bytes;
                if was_full {
                    self.shared.for_threads.notify_all();
                }
                return Some(batch);
            }
            if first.is_decoded {
                state.parts.pop_front();
                state.parts_taken += 1;
                self.shared.for_threads.notify_all();
                return None;
            }
            state = self
                .shared
                .for_taker
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// The threads end at their next batch. They are not waited for, since one may be waiting for a store.
impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.shared.lock().is_dropped = true;
        self.shared.for_threads.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` once the scan is dropped.
    fn wait_until(&self, is_ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State>> {
        let waited = self
            .for_threads
            .wait_while(self.lock(), |state| !state.is_dropped && !is_ready(state));
        Some(waited.unwrap_or_else(PoisonError::into_inner)).filter(|state| !state.is_dropped)
    }

    fn decode_parts(&self) -> Option<()> {
        loop {
            let mut state =
                self.wait_until(|state| state.parts.iter().any(|part| part.undecoded.is_some()))?;
            let position = state
                .parts
                .iter()
                .position(|part| part.undecoded.is_some())?;
            let batches = state.parts[position].undecoded.take()?;
            let number = state.parts_taken + position;
            drop(state);
            self.decode_part(number, batches)?;
        }
    }

    fn decode_part(&self, number: usize, mut batches: Batches) -> Option<()> {
        let has_room = |state: &State| {
            let is_first_and_short =
                number == state.parts_taken && state.parts[0].ready.len() < BATCHES_OF_FIRST_PART;
            is_first_and_short || state.ready_bytes < DECODED_BYTES_AHEAD
        };
        loop {
            drop(self.wait_until(has_room)?);
            let batch = next_batch(&mut batches);
            let is_last = !matches!(batch, Some(Ok(_)));

            let mut state = self.lock();
            let position = number - state.parts_taken;
            if let Some(batch) = batch {
                let bytes = batch.as_ref().map_or(0, RecordBatch::get_array_memory_size);
                state.ready_bytes += bytes;
                state.parts[position].ready.push_back((batch, bytes));
            }
            state.parts[position].is_decoded = is_last;
            if position == 0 {
                self.for_taker.notify_one();
            }
            if is_last {
                return Some(());
            }
        }
    }
}

fn next_batch(batches: &mut Batches) -> Option<Result<RecordBatch>> {
    catch_own_panic(|| batches.next().transpose()).transpose()
}
