//! The errors for the ancient values that a rule refuses.

use parquet_rebase_core::internal::action::Refusal;

use crate::calendar::Label;
use crate::calendar::shift::{Direction, Scale, Shift};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind};
use crate::policy::Reason;

#[cold]
pub(super) fn error(refusal: &Refusal, value: i64, scale: Scale) -> Error {
    match refusal {
        Refusal::Ambiguous {
            reason,
            is_int96,
            zone,
            ..
        } => {
            let zone = zone.clone().map_or(TimeZone::UTC, TimeZone);
            ambiguous(value, scale, &zone, *reason, *is_int96)
        }
        Refusal::NeedsZone { unknown_id } => needs_zone(value, scale, unknown_id.as_deref()),
        Refusal::Write { is_int96 } => not_written(value, scale, *is_int96),
    }
}

fn ambiguous(value: i64, scale: Scale, zone: &TimeZone, reason: Reason, is_int96: bool) -> Error {
    let shift = Shift::new(Direction::ToProleptic, scale, zone);
    let label = Label::of(value, scale);
    let rebased = Label::of(value + shift.amount(value), scale);
    let written_in = if scale.is_date() {
        String::new()
    } else {
        format!(", written in {zone}")
    };
    let message = format!(
        "an ancient value is {label} in the proleptic calendar but {rebased} in the hybrid \
         one{written_in}, and the mode is exception because {reason}"
    );
    let advice = match (reason, is_int96) {
        (Reason::Unmarked, _) => {
            "set `unknown_calendar` to legacy for a file from Spark 2 or Hive 2, else to corrected; \
             that is safer than `datetime_rebase_mode`, which also covers files whose writer is known"
        }
        (_, true) => {
            "set `int96_rebase_mode` to legacy for a file from Spark 2 or Hive 2, else to corrected"
        }
        (_, false) => {
            "set `datetime_rebase_mode` to legacy for a file from Spark 2 or Hive 2, else to corrected"
        }
    };
    Error::new(ErrorKind::AncientValue, message).with_advice(advice)
}

fn needs_zone(value: i64, scale: Scale, unknown_id: Option<&str>) -> Error {
    let label = Label::of(value, scale);
    let recorded = match unknown_id {
        Some(id) => format!("the unknown zone {id:?}"),
        None => "none".to_owned(),
    };
    let message = format!(
        "the timestamp stored as {label} needs the writer's time zone, and the file records {recorded}"
    );
    let advice = "set `time_zone` to the zone that the writer ran in, such as Europe/Paris; the zone \"system\" is this process's, which Spark would assume";
    Error::new(ErrorKind::MissingTimeZone, message).with_advice(advice)
}

fn not_written(value: i64, scale: Scale, is_int96: bool) -> Error {
    let label = Label::of(value, scale);
    let message = format!("{label} is ancient and the mode is exception");
    let advice = if is_int96 {
        "set `int96_rebase_mode` to legacy for Spark 2, else to corrected"
    } else {
        "set `datetime_rebase_mode` to legacy for Spark 2, else to corrected"
    };
    Error::new(ErrorKind::AncientValue, message).with_advice(advice)
}

pub(super) fn moved_label(value: i64, scale: Scale) -> Error {
    let label = Label::of(value, scale);
    let message =
        format!("{label} falls between 1582-10-05 and 1582-10-14, which the hybrid calendar lacks");
    let advice = "set `allow_moved_labels` to store it as 1582-10-15";
    Error::new(ErrorKind::Lossy, message).with_advice(advice)
}
