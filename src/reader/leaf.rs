//! What happens to one Parquet leaf between `parquet`'s decoder and the caller.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};

use crate::arrays::LeafOp;
use crate::arrays::ancient::refuse_ancient;
use crate::arrays::interval::ToInterval;
use crate::arrays::leaves::value_type;
use crate::arrays::rule::{Rule, check_sentinels};
use crate::arrays::text::ToText;
use crate::arrays::ticks::{self, RAW_INT96};
use crate::arrays::walk::Visibility;
use crate::calendar::Label;
use crate::calendar::kernel;
use crate::calendar::shift::Scale;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WallClockZone;
use crate::policy::sentinels::{ColumnKind, SentinelCheck};

const MICROS_PER_SECOND: i64 = 1_000_000;

#[derive(Clone, Debug)]
pub(crate) enum ReadLeaf {
    Temporal(Box<TemporalLeaf>),
    Text(Box<ToText>),
    Interval(Box<ToInterval>),
}

/// The steps for a date or a timestamp, in their order. Each may be absent.
#[derive(Clone, Debug)]
pub(crate) struct TemporalLeaf {
    pub path: String,
    /// Set if no rule applies, though the values may be hybrid.
    pub doubt: Option<Doubt>,
    pub rule: Option<Rule>,
    /// Set if the values are wall clocks that are to become instants.
    pub wall_clocks: Option<WallClockZone>,
    /// The type that an INT96 leaf gets, if it cannot be decoded as that.
    pub output: Option<DataType>,
}

/// Why values that are never rebased have to be looked at.
#[derive(Clone, Debug)]
pub(crate) enum Doubt {
    /// They may hold a sentinel, or another column's may have disproved that they are right.
    Sentinels(Arc<SentinelCheck>, ColumnKind, Scale),
    /// They are a copy in nanoseconds, which has wrapped or clamped the ancient values that did not fit.
    CopiedAsNanos,
    /// Their pages have been rebased already, and may have disproved the rule.
    RebasedInPages(Box<PageRule>),
}

/// A rule that is applied to pages. Those hold values that no row of the read may show, so only a batch can fail.
#[derive(Clone, Debug)]
pub(crate) struct PageRule {
    rule: Rule,
    disproof: Arc<OnceLock<Error>>,
}

impl PageRule {
    pub fn apply<T: kernel::Lane>(&self, values: &mut [T]) {
        if let Some(error) = self.rule.rebase_numbers(values) {
            self.disproof.get_or_init(|| error);
        }
    }
}

impl Doubt {
    fn is_idle(&self) -> bool {
        matches!(self, Self::RebasedInPages(pages) if pages.disproof.get().is_none())
    }

    fn check(&self, path: &str, array: &ArrayRef, visibility: &Visibility) -> Result<()> {
        if let Self::RebasedInPages(pages) = self {
            return pages.disproof.get().map_or(Ok(()), |error| {
                pages.rule.refuse_rebased(array, visibility, error)
            });
        }
        let Self::Sentinels(check, kind, scale) = self else {
            return refuse_ancient(array, visibility, |label| {
                let message = format!(
                    "{label} was copied as nanoseconds, in which the years before 1677 and after 2262 turn into others"
                );
                Error::new(ErrorKind::Lossy, message)
                    .with_advice("convert the original in place of the copy")
            });
        };
        let numbers = match array.as_primitive_opt::<Date32Type>() {
            Some(days) if !kernel::any_below(days.values(), scale.first_modern()) => return Ok(()),
            Some(days) => days.unary(i64::from),
            None => Int64Array::new(ticks::ticks(array), array.nulls().cloned()),
        };
        if !kernel::any_below(numbers.values(), scale.first_modern()) {
            return Ok(());
        }
        check_sentinels(check, path, *kind, *scale, &numbers, visibility)
    }
}

impl ReadLeaf {
    /// Whether it may fail at a date or a timestamp, whose row the error then tells.
    pub fn can_refuse(&self) -> bool {
        let Self::Temporal(steps) = self else {
            return false;
        };
        steps.doubt.is_some()
            || steps.output.is_some()
            || steps
                .rule
                .as_ref()
                .is_some_and(|rule| rule.is_assumed() || !rule.is_infallible())
    }

    /// Takes the rule out of `leaf`, unless it can refuse a value.
    pub fn take_rule_for_pages(leaf: &mut Option<Self>) -> Option<PageRule> {
        let Some(Self::Temporal(steps)) = leaf else {
            return None;
        };
        let pages = PageRule {
            rule: steps.rule.take_if(|rule| rule.is_infallible())?,
            disproof: Arc::default(),
        };
        let doubt = pages
            .rule
            .is_assumed()
            .then(|| Doubt::RebasedInPages(Box::new(pages.clone())));
        *leaf = TemporalLeaf {
            doubt,
            ..steps.as_ref().clone()
        }
        .into_op();
        Some(pages)
    }

    /// What remains to do for values that are known to be modern.
    pub fn without_rule(self) -> Option<Self> {
        match self {
            Self::Temporal(steps) => TemporalLeaf {
                doubt: None,
                rule: None,
                ..*steps
            }
            .into_op(),
            other => Some(other),
        }
    }
}

impl TemporalLeaf {
    /// `None` if the decoded values are final.
    pub fn into_op(self) -> Option<ReadLeaf> {
        let has_steps = self.doubt.is_some()
            || self.rule.is_some()
            || self.wall_clocks.is_some()
            || self.output.is_some();
        has_steps.then(|| ReadLeaf::Temporal(Box::new(self)))
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        let is_raw = array.data_type() == &RAW_INT96;
        let (mut array, extra_nanos) = if is_raw {
            ticks::split_int96(&array)
        } else {
            (array, Vec::new())
        };
        if let Some(doubt) = &self.doubt {
            doubt.check(&self.path, &array, visibility)?;
        }
        if let Some(rule) = &self.rule {
            array = rule.apply(array, visibility)?;
        }
        if let Some(zone) = &self.wall_clocks {
            array = wall_clocks_to_instants(&array, zone)?;
        }

        if self.output.as_ref() == Some(array.data_type()) {
            return Ok(array);
        }
        if let Some(output) = &self.output
            && let plain @ DataType::Timestamp(unit, _) = value_type(output)
        {
            let values = in_unit(&array, &extra_nanos, *unit, visibility)?;
            let converted = ticks::from_ticks(values.into(), array.nulls().cloned(), plain)?;
            return Ok(arrow::compute::cast(&converted, output)?);
        }
        if is_raw {
            return ticks::join_int96(&array, &extra_nanos);
        }
        Ok(array)
    }
}

fn wall_clocks_to_instants(micros: &dyn Array, zone: &WallClockZone) -> Result<ArrayRef> {
    let mut values = ticks::ticks(micros).to_vec();
    if micros.null_count() < micros.len() {
        let zone = known_zone(zone)?;
        for (index, value) in values.iter_mut().enumerate() {
            if micros.is_valid(index) {
                *value = instant_of(*value, zone)?;
            }
        }
    }
    ticks::from_ticks(values.into(), micros.nulls().cloned(), micros.data_type())
}

fn known_zone(zone: &WallClockZone) -> Result<&TimeZone> {
    match zone {
        WallClockZone::Stated(zone) => Ok(zone),
        WallClockZone::Guessed(fallback) => {
            (fallback.on_use)();
            Ok(&fallback.zone)
        }
        WallClockZone::Unknown => Err(Error::new(
            ErrorKind::MissingTimeZone,
            "its wall clocks need a time zone",
        )
        .with_advice("set `time_zone` to the one that they were meant in")),
    }
}

fn instant_of(wall_micros: i64, zone: &TimeZone) -> Result<i64> {
    let offset = zone.offset_across_gaps(wall_micros.div_euclid(MICROS_PER_SECOND))?;
    wall_micros
        .checked_sub(offset * MICROS_PER_SECOND)
        .ok_or_else(|| {
            let message = format!(
                "{} is too far from 1970 to be an instant",
                Label::wall_clock(i128::from(wall_micros) * 1000)
            );
            Error::new(ErrorKind::Overflow, message)
                .with_advice("turn `int96_timestamp_conversion` off")
        })
}

/// The instants in `unit`. `extra_nanos` holds each one's digits below a microsecond, or is empty.
fn in_unit(
    micros: &dyn Array,
    extra_nanos: &[i16],
    unit: TimeUnit,
    visibility: &Visibility,
) -> Result<Vec<i64>> {
    let values = ticks::ticks(micros);
    if unit != TimeUnit::Nanosecond {
        let micros_per_tick = ticks::nanos_per_tick(unit) / 1000;
        return Ok(values
            .iter()
            .map(|value| value.div_euclid(micros_per_tick))
            .collect());
    }

    let mut nanos = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        let exact =
            i128::from(*value) * 1000 + i128::from(extra_nanos.get(index).copied().unwrap_or(0));
        match i64::try_from(exact) {
            Ok(fitting) => nanos.push(fitting),
            Err(_) if visibility.of_value(micros, index) == 0 => nanos.push(0),
            Err(_) => {
                let message = format!(
                    "{} does not fit nanoseconds, which span 1677 to 2262",
                    Label::instant(exact)
                );
                let advice = "set `int96_unit` to micros, which also holds beside files that store nanoseconds, and ask for no nanoseconds in a schema";
                return Err(Error::new(ErrorKind::Overflow, message)
                    .with_advice(advice)
                    .at_value(*value, Some(index)));
            }
        }
    }
    Ok(nanos)
}

impl LeafOp for ReadLeaf {
    fn output_type(&self) -> Option<&DataType> {
        match self {
            Self::Temporal(steps) => steps.output.as_ref(),
            Self::Text(text) => text.output_type(),
            Self::Interval(interval) => interval.output_type(),
        }
    }

    fn leaves_alone(&self, array: &dyn Array) -> bool {
        let Self::Temporal(steps) = self else {
            return false;
        };
        steps.output.is_none()
            && steps.doubt.as_ref().is_none_or(Doubt::is_idle)
            && steps.wall_clocks.is_none()
            && steps
                .rule
                .as_ref()
                .is_none_or(|rule| rule.leaves_alone(array))
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        match self {
            Self::Temporal(steps) => steps
                .apply(array, visibility)
                .map_err(|error| error.in_column(&steps.path)),
            Self::Text(text) => text.apply(array, visibility),
            Self::Interval(interval) => interval.apply(array, visibility),
        }
    }
}
