//! Counts the ancient values of one leaf, which it sees as they are stored.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::calendar::kernel::{self, Lane};
use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Date32Type;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};

use super::sample::Sample;
use super::stored_values::{END_OF_NANOS, MICROS_PER_SECOND, StoredValues, is_wrapped_sentinel};
use crate::arrays::LeafOp;
use crate::arrays::rule::Rule;
use crate::arrays::ticks::ticks;
use crate::arrays::walk::Visibility;
use crate::calendar::shift::Scale;
use crate::dataset::file::Hint;
use crate::error::Result;
use crate::footer::bounds::Trust;
use crate::footer::stored::Stored;
use crate::policy::sentinels::{ColumnKind, Sightings};
use crate::policy::{Decision, RebaseMode};

/// 0001-01-01 and 10000-01-01 in the proleptic calendar, and how much earlier the first is in the hybrid one.
const FIRST_DAY: i64 = -719_162;
const END_DAY: i64 = 2_932_897;
const HYBRID_LAG_DAYS: i64 = 2;

pub(crate) struct Tally {
    pub path: String,
    pub stored: Stored,
    /// Such a column is never rebased, and is read only for its hints.
    pub is_zoneless: bool,
    /// Such a column is never rebased either. It is counted as microseconds, and read only for what a copy has destroyed.
    is_nanos: bool,
    pub takes_sample: bool,
    rule: Option<Rule>,
    pub found: Mutex<Counts>,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub ancient: u64,
    pub misread: u64,
    pub leap_days: u64,
    pub range: Option<(i64, i64)>,
    pub hints: BTreeSet<Hint>,
    pub seen: Sightings,
    /// Whether an instant does, in UTC.
    pub leaves_years_1_to_9999: bool,
    /// The least and the greatest ancient value as it is stored.
    stored_range: Option<(i64, i64)>,
    times_of_least: u64,
    /// The greatest stored instant, if it is not before the end of nanoseconds.
    greatest: Option<i64>,
    wrapped: u64,
    is_clamped: bool,
    sample: Sample,
    pub was_decoded: bool,
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.ancient += other.ancient;
        self.misread += other.misread;
        self.leap_days += other.leap_days;
        self.hints.extend(other.hints);
        self.seen.merge(&other.seen);
        self.leaves_years_1_to_9999 |= other.leaves_years_1_to_9999;
        if let Some((earliest, latest)) = other.range {
            self.widen(earliest, latest);
        }
        if let Some((least, greatest)) = other.stored_range {
            self.widen_stored(least, other.times_of_least, greatest);
        }
        self.greatest = self.greatest.max(other.greatest);
        self.wrapped += other.wrapped;
        self.is_clamped |= other.is_clamped;
        self.sample.merge(other.sample);
        self.was_decoded = true;
    }

    fn widen_stored(&mut self, least: i64, times: u64, greatest: i64) {
        let (own_least, own_greatest) = self.stored_range.unwrap_or((least, greatest));
        match least.cmp(&own_least) {
            Ordering::Less => self.times_of_least = times,
            Ordering::Equal => self.times_of_least += times,
            Ordering::Greater => {}
        }
        self.stored_range = Some((own_least.min(least), own_greatest.max(greatest)));
    }

    fn widen(&mut self, earliest: i64, latest: i64) {
        let (own_earliest, own_latest) = self.range.unwrap_or((earliest, latest));
        self.range = Some((own_earliest.min(earliest), own_latest.max(latest)));
    }
}

impl Tally {
    pub fn new(path: String, stored: Stored, decision: &Decision) -> Self {
        let rule = Rule::for_read(&path, stored.scale(), stored == Stored::Int96, decision);
        Self {
            path,
            stored,
            is_zoneless: false,
            is_nanos: false,
            takes_sample: false,
            rule,
            found: Mutex::default(),
        }
    }

    pub fn zoneless(path: String, stored: Stored) -> Self {
        Self {
            path,
            stored,
            is_zoneless: true,
            is_nanos: false,
            takes_sample: false,
            rule: None,
            found: Mutex::default(),
        }
    }

    pub fn nanos(path: String) -> Self {
        Self {
            is_nanos: true,
            ..Self::zoneless(path, Stored::Micros)
        }
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn micros_per_tick(&self) -> i64 {
        Scale::Micros.ticks_per_day() / self.stored.scale().ticks_per_day()
    }

    pub fn stored_values(&self, decision: &Decision) -> StoredValues {
        let found = self.counts();
        let in_micros = |stored: i64| stored.saturating_mul(self.micros_per_tick());
        let type_name = match self.stored {
            _ if self.is_nanos => "nanos",
            _ if self.is_zoneless => "without a zone",
            Stored::Date => "date",
            Stored::Millis => "millis",
            Stored::Micros => "micros",
            Stored::Int96 => "int96",
        };
        let (mode, reason) = decision.of(self.stored == Stored::Int96);
        // Milliseconds have too few digits for one wrapped value to prove anything.
        let least_wrapped = if self.stored == Stored::Millis {
            found.ancient.div_ceil(10)
        } else {
            0
        };
        StoredValues {
            path: self.path.clone(),
            kind: self.kind(),
            type_name,
            mode: (
                if self.is_zoneless {
                    RebaseMode::Corrected
                } else {
                    mode
                },
                reason,
            ),
            ancient: found.ancient,
            ancient_range: found
                .stored_range
                .map(|(least, greatest)| (in_micros(least), in_micros(greatest))),
            times_of_least: found.times_of_least,
            greatest: found.greatest.map(in_micros),
            writer_offset: found
                .seen
                .writer_offset()
                .filter(|_| self.stored != Stored::Date),
            is_destroyed: found.is_clamped || found.wrapped >= least_wrapped.max(1),
            sample: found.sample.clone(),
        }
    }

    pub fn kind(&self) -> ColumnKind {
        match self.stored {
            _ if self.is_zoneless => ColumnKind::Zoneless,
            Stored::Date => ColumnKind::Date,
            Stored::Int96 => ColumnKind::Int96,
            Stored::Millis | Stored::Micros => ColumnKind::Instant,
        }
    }

    /// Adds a value that rows show this many `times`.
    fn count_ancient(&self, stored: i64, times: u64, found: &mut Counts) {
        if times == 0 {
            return;
        }
        // `None` if the value is refused, so that any reader may get it wrong.
        let shift = match &self.rule {
            Some(rule) => rule.amount(stored),
            None => Some(0),
        };
        found.ancient += times;
        if shift != Some(0) {
            found.misread += times;
        }
        if let Some(shift) = self.rule.as_ref().and_then(Rule::shift)
            && shift.moves_leap_day(stored)
        {
            found.leap_days += times;
        }
        let read = stored + shift.unwrap_or(0);
        let day = self.stored.scale().ticks_per_day();
        let first_day = if shift.is_some() {
            FIRST_DAY
        } else {
            FIRST_DAY - HYBRID_LAG_DAYS
        };
        found.leaves_years_1_to_9999 |= self.stored != Stored::Date && read < first_day * day;
        found.widen(read, read);
        found.widen_stored(stored, times, stored);
        let tick = self.micros_per_tick();
        if self.stored != Stored::Date && is_wrapped_sentinel(stored.saturating_mul(tick), tick) {
            found.wrapped += times;
        }
        found.seen.add(stored, self.stored.scale());
        found.hints.extend(Hint::of(stored, self.stored.scale()));
    }

    /// The first stored value from which on one is worth a look.
    fn first_late_value(&self) -> i64 {
        match self.stored {
            Stored::Date => i64::MAX,
            _ => END_OF_NANOS / self.micros_per_tick(),
        }
    }

    fn note_late(&self, value: i64, found: &mut Counts) {
        found.greatest = found.greatest.max(Some(value));
        found.is_clamped |= value == self.first_late_value();
        found.leaves_years_1_to_9999 |= value >= END_DAY * self.stored.scale().ticks_per_day();
    }

    fn bounds(
        &self,
        chunk: &ColumnChunkMetaData,
        file: &FileMetaData,
        leaf: usize,
    ) -> Option<(i64, i64)> {
        let (least, greatest) = Trust::new(file, leaf).integer_bounds(chunk.statistics()?)?;
        let per_tick = if self.is_nanos { 1000 } else { 1 };
        Some((least.div_euclid(per_tick), greatest.div_euclid(per_tick)))
    }

    /// Takes the latest value from the statistics, since the chunk may never be decoded.
    pub fn note_latest(&self, chunk: &ColumnChunkMetaData, file: &FileMetaData, leaf: usize) {
        if let Some((_, latest)) = self.bounds(chunk, file, leaf)
            && latest >= self.first_late_value()
        {
            self.note_late(latest, &mut self.counts());
        }
    }

    /// Whether statistics show that the chunk need not be decoded.
    pub fn is_cleared(
        &self,
        chunk: &ColumnChunkMetaData,
        file: &FileMetaData,
        leaf: usize,
    ) -> bool {
        if self.is_nanos {
            return self
                .bounds(chunk, file, leaf)
                .is_some_and(|(least, _)| least >= Scale::Micros.first_modern());
        }
        Trust::new(file, leaf).proves_modern(chunk)
    }
}

impl LeafOp for &Tally {
    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        // Other threads count other rows of this leaf meanwhile.
        let found = match array.as_primitive_opt::<Date32Type>() {
            Some(days) => self.count(days.values(), array.nulls(), visibility),
            None if self.is_nanos => {
                let micros: Vec<i64> = ticks(&array)
                    .iter()
                    .map(|nanos| nanos.div_euclid(1000))
                    .collect();
                self.count(&micros, array.nulls(), visibility)
            }
            None => {
                let values = ticks(&array);
                Counts {
                    sample: self.sample(&values, array.nulls()),
                    ..self.count(&values, array.nulls(), visibility)
                }
            }
        };
        self.counts().add(found);
        Ok(array)
    }
}

impl Tally {
    fn sample(&self, values: &[i64], nulls: Option<&NullBuffer>) -> Sample {
        const MOST_OF_A_BATCH: usize = 512;
        let mut sample = Sample::default();
        if self.takes_sample {
            // An odd step does not miss every other row for good.
            for index in (0..values.len()).step_by((values.len() / MOST_OF_A_BATCH) | 1) {
                if nulls.is_none_or(|nulls| nulls.is_valid(index)) {
                    sample.offer(
                        values[index].saturating_mul(self.micros_per_tick()) / MICROS_PER_SECOND,
                    );
                }
            }
        }
        sample
    }

    fn count<T: Lane>(
        &self,
        values: &[T],
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
    ) -> Counts {
        let scale = self.stored.scale();
        let end = self.first_late_value();
        let mut found = Counts::default();
        // An ancient value is mostly the same sentinel as the last, so it is only counted until another comes.
        let (mut last, mut times) = (0, 0);
        let validity = nulls.map(|nulls| nulls.inner().bit_chunks());
        let mut valid_words = validity.as_ref().map(|words| words.iter_padded());
        for (block, values) in values.chunks(u64::BITS as usize).enumerate() {
            let mut unusual = kernel::outside(values, scale.first_modern(), end);
            unusual &= valid_words
                .as_mut()
                .and_then(Iterator::next)
                .unwrap_or(u64::MAX);
            while unusual != 0 {
                let position = unusual.trailing_zeros() as usize;
                unusual &= unusual - 1;
                let (value, shown) = (
                    values[position].into(),
                    visibility.of_slot(block * u64::BITS as usize + position) as u64,
                );
                if value >= end {
                    if shown > 0 && found.greatest != Some(value) {
                        self.note_late(value, &mut found);
                    }
                } else if value == last {
                    times += shown;
                } else {
                    self.count_ancient(last, times, &mut found);
                    (last, times) = (value, shown);
                }
            }
        }
        self.count_ancient(last, times, &mut found);
        found
    }
}
