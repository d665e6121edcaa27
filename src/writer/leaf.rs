//! Decides what happens to one leaf between the caller and the encoder: a change of type, then of calendar.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow::datatypes::{DataType, TimeUnit};
use parquet::basic::{self, LogicalType, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use super::fit::Decimal;
use super::options::WriterSpec;
use super::spark_2_4;
use super::stale_keys::{StaleKeys, not_rebased};
use crate::arrays::leaves::Leaf;
use crate::arrays::rule::Rule;
use crate::arrays::ticks::{self, RAW_INT96};
use crate::arrays::wall_clock::ToWallClock;
use crate::calendar::Label;
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::retype::LeafType;
use crate::footer::stored::Stored;
use crate::policy::{RebaseMode, TimestampType, WriteOptions, WriterZone};

/// The decisions about one leaf. [`super::leaf_values`] carries them out.
#[derive(Clone, Debug)]
pub(crate) struct WriteLeaf {
    pub(super) path: String,
    pub(super) conversion: Option<Conversion>,
    pub(super) rule: Option<Rule>,
    pub(super) to_wall_clock: Option<ToWallClock>,
    /// Set if the instants first become the wall clocks of this zone.
    pub(super) wall_clocks_from: Option<WriterZone>,
    /// Makes the error for an ancient value, if none may be written.
    pub(super) refuses_ancient: Option<fn(Label) -> Error>,
    /// The Arrow type that the encoder gets, if not the caller's.
    pub(super) encoded: Option<DataType>,
    /// Set if the caller's type allows nulls, and the file's does not.
    pub(super) refuses_nulls: bool,
    /// The type in the footer's Arrow schema, if not the caller's.
    pub declared: Option<DataType>,
    /// The Parquet type, if not the one that the leaf had.
    pub parquet: Option<LeafType>,
    /// Whether Spark would give the column another type than before.
    pub changes_spark_type: bool,
    /// Whether a timestamp gains or loses its zone, or a value leaves a unit or a type that Spark lacks.
    pub changes_pandas_type: bool,
    pub(super) options: Arc<WriteOptions>,
    pub(super) moved_labels: Arc<AtomicUsize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Conversion {
    Cast,
    MillisToDays,
    Instant(InstantConversion),
    /// The values stay, but go into fewer bytes, so they must have no more digits than their type allows.
    NarrowerDecimal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct InstantConversion {
    /// `None` for raw INT96.
    pub from: Option<TimeUnit>,
    pub to: TimestampType,
    /// Whether the values are wall clocks in the output zone.
    pub is_wall_clock: bool,
}

/// What all the leaves of one file share.
#[derive(Debug)]
pub(crate) struct LeafPlanner {
    options: Arc<WriteOptions>,
    /// The type for a leaf that would be INT96, unless the options name one.
    int96_becomes: TimestampType,
    pub stale_keys: StaleKeys,
    /// Whether the leaves that a calendar applies to are hybrid already.
    has_hybrid_values: bool,
    as_wall_clocks: Option<WriterZone>,
    wall_clocks_from: Option<WriterZone>,
    /// The leaves add to it.
    pub moved_labels: Arc<AtomicUsize>,
}

impl LeafPlanner {
    pub fn new(options: &WriteOptions, int96_becomes: TimestampType, spec: &WriterSpec) -> Self {
        Self {
            options: Arc::new(options.clone()),
            int96_becomes,
            stale_keys: StaleKeys::default(),
            has_hybrid_values: spec.has_hybrid_values,
            as_wall_clocks: spec.as_wall_clocks.clone(),
            wall_clocks_from: spec.wall_clocks_from.clone(),
            moved_labels: Arc::default(),
        }
    }

    /// `stored` is what the leaf would be stored as without the options.
    pub fn plan(&self, leaf: &Leaf, stored: Option<Stored>) -> Result<WriteLeaf> {
        if self.options.is_legacy() || self.options.for_spark_2_4 {
            spark_2_4::refuse_period(&leaf.field).map_err(|error| error.in_column(&leaf.path))?;
        }
        let mut plan = self.unchanged(leaf);
        match (leaf.value_type(), stored) {
            (DataType::Date32, Some(Stored::Date)) => plan.rebase_dates(),
            (DataType::Int32, Some(Stored::Date)) => {
                plan.conversion = Some(Conversion::Cast);
                plan.encoded = Some(DataType::Date32);
                plan.rebase_dates();
            }
            (DataType::Date64, _) if self.options.for_spark_2_4 || stored == Some(Stored::Date) => {
                plan.store_as_days(stored);
            }
            (
                DataType::Timestamp(unit, zone),
                None | Some(Stored::Millis | Stored::Micros | Stored::Int96),
            ) => {
                let is_zoneless = stored.is_none() && zone.as_deref().is_none_or(str::is_empty);
                let to = self
                    .timestamp_type(*unit, is_zoneless, stored)
                    .map_err(|error| error.in_column(&leaf.path))?;
                if let Some(to) = to {
                    let conversion = InstantConversion {
                        from: Some(*unit),
                        to,
                        is_wall_clock: is_zoneless,
                    };
                    plan.wall_clocks_from = self.wall_clocks_from.clone().filter(|_| !is_zoneless);
                    plan.store_as_instant(leaf, stored, conversion);
                } else if is_zoneless && self.options.datetime_rebase_mode == RebaseMode::Legacy {
                    plan.refuses_ancient = Some(spark_2_4::ancient_zoneless);
                }
            }
            (DataType::Int64, Some(kind @ (Stored::Millis | Stored::Micros)))
            | (&RAW_INT96, Some(kind @ Stored::Int96)) => {
                plan.wall_clocks_from = self.wall_clocks_from.clone();
                plan.store_as_instant(leaf, stored, self.conversion_of_numbers(kind));
            }
            (DataType::Null, _) => {}
            (other, Some(_)) => {
                let message = format!(
                    "a column of type {other} cannot be stored as the Parquet schema's date or timestamp"
                );
                let error =
                    Error::new(ErrorKind::SchemaMismatch, message).with_advice("cast it first");
                return Err(error.in_column(&leaf.path));
            }
            (other, None) if self.options.for_spark_2_4 => plan.substitute_for_spark(other),
            (_, None) => {}
        }
        if self.has_hybrid_values && stored.is_some() {
            plan.rule = None;
        }
        if self.stale_keys.covers(leaf.value_type()) {
            plan.refuses_ancient = Some(not_rebased);
        }
        if let Some(clock) = &self.as_wall_clocks {
            let instants = plan.encoded.as_ref().unwrap_or(leaf.value_type());
            if let Some(step) = ToWallClock::new(&leaf.path, instants, clock)? {
                plan.store_as_wall_clock(step);
            }
        }
        Ok(plan)
    }

    /// A plan for a shredded part of a VARIANT. Its stored type says what the value is, so only its calendar may change.
    pub fn plan_in_variant(&self, leaf: &Leaf, stored: Option<Stored>) -> Result<WriteLeaf> {
        let keeping_types = WriteOptions {
            timestamp_type: None,
            zoneless_as_wall_clock: false,
            ..self.options.as_ref().clone()
        };
        let planner = Self {
            options: Arc::new(keeping_types),
            // The specification has no INT96 in a VARIANT.
            int96_becomes: TimestampType::Micros,
            stale_keys: self.stale_keys,
            has_hybrid_values: self.has_hybrid_values,
            as_wall_clocks: None,
            wall_clocks_from: None,
            moved_labels: self.moved_labels.clone(),
        };
        let plan = planner.plan(leaf, stored);
        if plan
            .as_ref()
            .is_ok_and(|plan| stored.is_some() || plan.parquet.is_none())
        {
            return plan;
        }
        let message = format!(
            "Spark 2.4 has no {}, and a VARIANT cannot store it as another type",
            leaf.value_type()
        );
        let error = Error::new(ErrorKind::Unsupported, message);
        Err(error
            .with_advice("write the VARIANT without shredding, or as JSON text")
            .in_column(&leaf.path))
    }

    /// A plan that stores a decimal in the narrowest type, or `None` if `column` has that type or is no decimal.
    pub fn narrowed_decimal(&self, leaf: &Leaf, column: &ColumnDescriptor) -> Option<WriteLeaf> {
        let narrowest = Decimal::of(leaf.value_type())?.narrowest_like(column);
        let has_same_width = narrowest.length < 0 || narrowest.length == column.type_length();
        if narrowest.physical == column.physical_type() && has_same_width {
            return None;
        }
        let mut plan = self.unchanged(leaf);
        plan.conversion = Some(Conversion::NarrowerDecimal);
        plan.parquet = Some(narrowest);
        Some(plan)
    }

    fn unchanged(&self, leaf: &Leaf) -> WriteLeaf {
        WriteLeaf {
            path: leaf.path.clone(),
            conversion: None,
            rule: None,
            to_wall_clock: None,
            wall_clocks_from: None,
            refuses_ancient: None,
            encoded: None,
            refuses_nulls: false,
            declared: None,
            parquet: None,
            changes_spark_type: false,
            changes_pandas_type: false,
            options: self.options.clone(),
            moved_labels: self.moved_labels.clone(),
        }
    }

    /// The type that a timestamp is stored in, or `None` if it is left to `parquet` and never rebased.
    fn timestamp_type(
        &self,
        unit: TimeUnit,
        is_zoneless: bool,
        stored: Option<Stored>,
    ) -> Result<Option<TimestampType>> {
        if is_zoneless && !self.options.zoneless_as_wall_clock {
            return if self.options.for_spark_2_4 {
                Err(spark_2_4::zoneless())
            } else {
                Ok(None)
            };
        }
        let nearest = match unit {
            TimeUnit::Second | TimeUnit::Millisecond => TimestampType::Millis,
            TimeUnit::Microsecond | TimeUnit::Nanosecond => TimestampType::Micros,
        };
        let own = match stored {
            Some(kind) => Some(self.conversion_of_numbers(kind).to),
            None => (is_zoneless || self.options.for_spark_2_4).then_some(nearest),
        };
        Ok(self.options.timestamp_type.or(own))
    }

    /// For instants that come as the bare numbers or bytes of the `stored` type.
    fn conversion_of_numbers(&self, stored: Stored) -> InstantConversion {
        let (from, kept) = match stored {
            Stored::Millis => (Some(TimeUnit::Millisecond), TimestampType::Millis),
            Stored::Micros => (Some(TimeUnit::Microsecond), TimestampType::Micros),
            Stored::Int96 | Stored::Date => (None, self.int96_becomes),
        };
        InstantConversion {
            from,
            to: self.options.timestamp_type.unwrap_or(kept),
            is_wall_clock: false,
        }
    }
}

impl WriteLeaf {
    fn rebase_dates(&mut self) {
        self.rule = Rule::for_write(&self.path, Scale::Days, false, &self.options);
    }

    fn store_as_days(&mut self, was: Option<Stored>) {
        self.conversion = Some(Conversion::MillisToDays);
        self.encoded = Some(DataType::Date32);
        if self.options.for_spark_2_4 {
            self.declared = Some(DataType::Date32);
        }
        if was.is_none() {
            self.parquet = Some(LeafType::new(Physical::INT32, Some(LogicalType::Date)));
            self.changes_spark_type = true;
        }
        self.rebase_dates();
    }

    fn substitute_for_spark(&mut self, data_type: &DataType) {
        let Some((arrow, parquet)) = spark_2_4::substitute(data_type) else {
            return;
        };
        self.conversion = Some(Conversion::Cast);
        self.encoded = Some(arrow.clone());
        self.declared = Some(arrow);
        self.parquet = Some(parquet);
        self.changes_spark_type = true;
        self.changes_pandas_type = true;
    }

    fn store_as_instant(
        &mut self,
        leaf: &Leaf,
        was: Option<Stored>,
        mut conversion: InstantConversion,
    ) {
        let moves = self.wall_clocks_from.is_some();
        conversion.is_wall_clock |= moves;
        let int64 = |unit| LeafType::new(Physical::INT64, Some(LogicalType::timestamp(true, unit)));
        let int96 = LeafType::new(Physical::INT96, None);
        let has_nanos = conversion.from == Some(TimeUnit::Nanosecond);
        let (stored, unit, parquet) = match conversion.to {
            TimestampType::Millis => (
                Stored::Millis,
                TimeUnit::Millisecond,
                int64(basic::TimeUnit::MILLIS),
            ),
            TimestampType::Micros => (
                Stored::Micros,
                TimeUnit::Microsecond,
                int64(basic::TimeUnit::MICROS),
            ),
            // Declaring nanoseconds for other input would make plain readers wrap ancient values.
            TimestampType::Int96 if has_nanos => (Stored::Int96, TimeUnit::Nanosecond, int96),
            TimestampType::Int96 => (Stored::Int96, TimeUnit::Microsecond, int96),
        };
        let declared = match leaf.value_type() {
            DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => {
                DataType::Timestamp(unit, Some(zone.clone()))
            }
            _ => ticks::utc(unit),
        };
        // Without nanoseconds to keep, our encoder takes microseconds for INT96.
        let encoded = if stored == Stored::Int96 && (has_nanos || conversion.from.is_none()) {
            RAW_INT96
        } else {
            declared.clone()
        };

        // `parquet`'s reader panics on INT96 that is declared as a dictionary.
        if &encoded != leaf.value_type()
            || conversion.from.is_none()
            || stored == Stored::Int96
            || moves
        {
            self.conversion = Some(Conversion::Instant(conversion));
            self.encoded = Some(encoded);
            self.declared = Some(declared);
        }
        if was != Some(stored) || moves {
            self.parquet = Some(parquet);
        }
        self.rule = Rule::for_write(
            &self.path,
            stored.scale(),
            stored == Stored::Int96,
            &self.options,
        );
        self.changes_spark_type = was.is_none();
        self.changes_pandas_type = was.is_none();
    }

    fn store_as_wall_clock(&mut self, step: ToWallClock) {
        let logical = match step.unit() {
            // Parquet has no seconds, and stores them as bare numbers.
            TimeUnit::Second => None,
            TimeUnit::Millisecond => Some(LogicalType::timestamp(false, basic::TimeUnit::MILLIS)),
            TimeUnit::Microsecond => Some(LogicalType::timestamp(false, basic::TimeUnit::MICROS)),
            TimeUnit::Nanosecond => Some(LogicalType::timestamp(false, basic::TimeUnit::NANOS)),
        };
        self.parquet = Some(LeafType::new(Physical::INT64, logical));
        self.encoded = Some(step.output.clone());
        self.declared = Some(step.output.clone());
        self.changes_spark_type = true;
        self.changes_pandas_type = true;
        self.to_wall_clock = Some(step);
    }

    /// `None` if values go to the encoder as they are.
    pub fn into_op(self) -> Option<Self> {
        let has_work = self.conversion.is_some()
            || self.rule.is_some()
            || self.to_wall_clock.is_some()
            || self.refuses_ancient.is_some()
            || self.refuses_nulls;
        has_work.then_some(self)
    }

    /// Whether ancient values are changed or refused.
    #[cfg(feature = "dataset")]
    pub fn has_rule(&self) -> bool {
        self.rule.is_some() || self.refuses_ancient.is_some()
    }

    /// Whether the stored values may be in another order than the caller's, or may merge.
    pub fn may_reorder(&self) -> bool {
        self.is_rebased()
            || self.to_wall_clock.is_some()
            || matches!(
                self.conversion,
                Some(Conversion::Instant(_) | Conversion::MillisToDays)
            )
    }

    pub(super) fn is_rebased(&self) -> bool {
        self.rule
            .as_ref()
            .is_some_and(|rule| rule.shift().is_some())
    }
}
