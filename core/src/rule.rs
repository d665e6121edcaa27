//! The rules that rebase one column, as it is read and as it is written.

use crate::decision::Decision;
use crate::error::Error;
use crate::internal::action::{Action, Effect, Refusal};
use crate::internal::int96;
use crate::internal::kernel::{self, Incident, Lane};
use crate::internal::keys::{self, OutputCalendars};
use crate::internal::shift::{Direction, Scale, Shift};
use crate::validity::Validity;
use crate::zone::TimeZone;

/// The Parquet types that a calendar applies to. Nanoseconds, and timestamps that are not adjusted to UTC, are never rebased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColumnType {
    /// DATE, in days since 1970.
    Date,
    /// TIMESTAMP_MILLIS.
    Millis,
    /// TIMESTAMP_MICROS.
    Micros,
    /// INT96. As numbers, its values are microseconds since 1970.
    Int96,
}

impl ColumnType {
    fn scale(self) -> Scale {
        match self {
            Self::Date => Scale::Days,
            Self::Millis => Scale::Millis,
            Self::Micros | Self::Int96 => Scale::Micros,
        }
    }

    fn require(self, fitting: &[Self]) -> Result<(), Error> {
        if !fitting.contains(&self) {
            return Err(Error::Misuse("the rule is for a column of another type"));
        }
        Ok(())
    }
}

const TIMESTAMPS: [ColumnType; 3] = [ColumnType::Millis, ColumnType::Micros, ColumnType::Int96];

/// Gives the stored values of one column the proleptic calendar. It fails where it would have to guess.
#[derive(Clone, Debug)]
pub struct ReadRule {
    column: ColumnType,
    action: Option<Action>,
}

impl ReadRule {
    /// The rule for a column of the file that `decision` is about.
    pub fn new(decision: &Decision, column: ColumnType) -> Self {
        let action = Action::for_read(column.scale(), column == ColumnType::Int96, decision);
        Self { column, action }
    }

    /// Whether every stored value is right as it is, so that the rule need not be applied.
    pub fn changes_nothing(&self) -> bool {
        self.action.is_none()
    }

    /// Rebases the days of a DATE column in place.
    ///
    /// # Errors
    /// For an ancient value whose calendar is unknown. No value has changed then.
    pub fn rebase_days(&self, days: &mut [i32], validity: Validity) -> Result<(), Error> {
        self.column.require(&[ColumnType::Date])?;
        self.rebase(days, validity)
    }

    /// Rebases timestamps in place. Those of INT96 must have been decoded as microseconds, since nanoseconds wrap.
    ///
    /// # Errors
    /// For an ancient value whose calendar or zone is unknown. No value has changed then.
    pub fn rebase_timestamps(
        &self,
        timestamps: &mut [i64],
        validity: Validity,
    ) -> Result<(), Error> {
        self.column.require(&TIMESTAMPS)?;
        self.rebase(timestamps, validity)
    }

    /// The stored bytes of INT96 as proleptic microseconds. Like Spark, it drops the digits beyond those.
    ///
    /// # Errors
    /// As for [`Self::rebase_timestamps`].
    pub fn decode_int96(&self, stored: &[[u8; 12]], validity: Validity) -> Result<Vec<i64>, Error> {
        self.column.require(&[ColumnType::Int96])?;
        let mut micros = vec![0; stored.len()];
        int96::decode_micros(stored, &mut micros);
        self.rebase(&mut micros, validity)?;
        Ok(micros)
    }

    /// The least and the greatest value that a page can read as, if its statistics say `min` and `max`.
    ///
    /// Rebasing the two alone would lose rows, because it does not keep the order of values. The bounds of a value that
    /// is refused cover every calendar and zone, so that pruning does not hide its error.
    pub fn bounds(&self, min: i64, max: i64) -> (i64, i64) {
        match &self.action {
            Some(action) => action.bounds(min, max),
            None => (min, max),
        }
    }

    /// Every stored value that reads as `literal`, to look for in a bloom filter or a dictionary. There may be none, or several.
    ///
    /// `None` if they cannot be known. Nothing may be skipped then.
    pub fn stored_values(&self, literal: i64) -> Option<Vec<i64>> {
        let Some(action) = &self.action else {
            return Some(vec![literal]);
        };
        let mut values = action.preimages(literal)?;
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    fn rebase<T: Lane>(&self, values: &mut [T], validity: Validity) -> Result<(), Error> {
        validity.check_length(values.len())?;
        let Some(action) = &self.action else {
            return Ok(());
        };
        if !kernel::any_below(values, action.scale.first_modern()) {
            return Ok(());
        }
        let refusal = match &action.effect {
            Effect::Shift(shift) => {
                // Towards the proleptic calendar, every result fits and every label exists.
                kernel::rebase(values, shift);
                return Ok(());
            }
            Effect::Refuse(refusal) => refusal,
        };
        for (index, value) in values.iter().enumerate() {
            if action.amount((*value).into()).is_none() && validity.is_valid(index) {
                return Err(match *refusal {
                    Refusal::Ambiguous { reason, .. } => Error::AncientValue { index, reason },
                    _ => Error::MissingTimeZone { index },
                });
            }
        }
        Ok(())
    }
}

/// Gives proleptic values the hybrid calendar, for a file that Spark 2.4 is to read. The file needs [`legacy_keys`].
///
/// The ten days from 1582-10-05 to 1582-10-14 become 1582-10-15, as in Spark. Each method counts the values that moved so.
#[derive(Clone, Debug)]
pub struct WriteRule {
    column: ColumnType,
    shift: Shift,
}

impl WriteRule {
    /// `zone` is the one in which the file will be read. It does not matter for dates.
    pub fn new(column: ColumnType, zone: &TimeZone) -> Self {
        let shift = Shift::new(Direction::ToHybrid, column.scale(), zone);
        Self { column, shift }
    }

    /// Rebases the days of a DATE column in place.
    ///
    /// # Errors
    /// If a result does not fit. Other values may have changed then.
    pub fn rebase_days(&self, days: &mut [i32], validity: Validity) -> Result<usize, Error> {
        self.column.require(&[ColumnType::Date])?;
        self.rebase(days, validity)
    }

    /// Rebases timestamps in place.
    ///
    /// # Errors
    /// As for [`Self::rebase_days`].
    pub fn rebase_timestamps(
        &self,
        timestamps: &mut [i64],
        validity: Validity,
    ) -> Result<usize, Error> {
        self.column.require(&TIMESTAMPS)?;
        self.rebase(timestamps, validity)
    }

    /// The bytes that INT96 stores for proleptic microseconds, and the count of those that moved.
    ///
    /// # Errors
    /// If a result does not fit.
    pub fn encode_int96(
        &self,
        micros: &[i64],
        validity: Validity,
    ) -> Result<(Vec<[u8; 12]>, usize), Error> {
        self.column.require(&[ColumnType::Int96])?;
        let mut hybrid = micros.to_vec();
        let moved = self.rebase(&mut hybrid, validity)?;
        Ok((int96::encode_micros(&hybrid), moved))
    }

    fn rebase<T: Lane>(&self, values: &mut [T], validity: Validity) -> Result<usize, Error> {
        validity.check_length(values.len())?;
        let mut moved = 0;
        for incident in kernel::rebase(values, &self.shift) {
            match incident {
                Incident::Overflow { index, .. } if validity.is_valid(index) => {
                    return Err(Error::Overflow { index });
                }
                Incident::MovedLabel { index, .. } if validity.is_valid(index) => moved += 1,
                _ => {}
            }
        }
        Ok(moved)
    }
}

/// The footer keys of a Parquet file whose dates and timestamps all went through a [`WriteRule`] for `zone`.
///
/// With them, Spark 3 and later rebase the values back. Leave out the keys of your input that [`is_calendar_key`] names.
pub fn legacy_keys(zone: &TimeZone) -> Vec<(&'static str, String)> {
    let calendars = OutputCalendars {
        has_hybrid_dates: true,
        has_hybrid_int96: true,
        zone: Some(zone),
    };
    calendars.keys(keys::HIVE_PROLEPTIC)
}

/// The footer keys of a Parquet file with proleptic values. Without them, Spark 3 refuses its ancient ones.
pub fn corrected_keys() -> Vec<(&'static str, String)> {
    let calendars = OutputCalendars {
        has_hybrid_dates: false,
        has_hybrid_int96: false,
        zone: None,
    };
    calendars.keys(keys::HIVE_PROLEPTIC)
}

/// Whether a footer key describes the stored values of one file. It must not be copied to another.
pub fn is_calendar_key(key: &str) -> bool {
    keys::is_calendar_key(key)
}
