//! Counts the ancient values of one leaf, which it sees as they are stored.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::calendar::kernel::{self, Lane};
use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Date32Type;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};

use crate::arrays::LeafOp;
use crate::arrays::rule::Rule;
use crate::arrays::ticks::ticks;
use crate::arrays::walk::Visibility;
use crate::dataset::file::Hint;
use crate::error::Result;
use crate::footer::bounds::Trust;
use crate::footer::stored::Stored;
use crate::policy::Decision;
use crate::policy::sentinels::{ColumnKind, Sightings};

/// 0001-01-01 and 10000-01-01 in the proleptic calendar, and how much earlier the first is in the hybrid one.
const FIRST_DAY: i64 = -719_162;
const END_DAY: i64 = 2_932_897;
const HYBRID_LAG_DAYS: i64 = 2;

pub(crate) struct Tally {
    pub path: String,
    pub stored: Stored,
    /// Such a column is never rebased, and is read only for its hints.
    pub is_zoneless: bool,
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
            rule,
            found: Mutex::default(),
        }
    }

    pub fn zoneless(path: String, stored: Stored) -> Self {
        Self {
            path,
            stored,
            is_zoneless: true,
            rule: None,
            found: Mutex::default(),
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
        found.seen.add(stored, self.stored.scale());
        found.hints.extend(Hint::of(stored, self.stored.scale()));
    }

    fn is_past_9999(&self, value: i64) -> bool {
        self.stored != Stored::Date && value >= END_DAY * self.stored.scale().ticks_per_day()
    }

    /// Takes the latest value from the statistics, since the chunk may never be decoded.
    pub fn note_latest(&self, chunk: &ColumnChunkMetaData, file: &FileMetaData, leaf: usize) {
        let bounds = chunk
            .statistics()
            .and_then(|statistics| Trust::new(file, leaf).integer_bounds(statistics));
        if bounds.is_some_and(|(_, latest)| self.is_past_9999(latest)) {
            self.found
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .leaves_years_1_to_9999 = true;
        }
    }

    /// Whether statistics show that the chunk need not be decoded.
    pub fn is_cleared(
        &self,
        chunk: &ColumnChunkMetaData,
        file: &FileMetaData,
        leaf: usize,
    ) -> bool {
        Trust::new(file, leaf).proves_modern(chunk)
    }
}

impl LeafOp for &Tally {
    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        // Other threads count other rows of this leaf meanwhile.
        let found = match array.as_primitive_opt::<Date32Type>() {
            Some(days) => self.count(days.values(), array.nulls(), visibility),
            None => self.count(&ticks(&array), array.nulls(), visibility),
        };
        self.found
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .add(found);
        Ok(array)
    }
}

impl Tally {
    fn count<T: Lane>(
        &self,
        values: &[T],
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
    ) -> Counts {
        let scale = self.stored.scale();
        let end = if self.stored == Stored::Date {
            i64::MAX
        } else {
            END_DAY * scale.ticks_per_day()
        };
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
                    found.leaves_years_1_to_9999 |= shown > 0;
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
