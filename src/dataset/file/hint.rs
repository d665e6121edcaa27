//! What the usual stand-in for "no date", 0001-01-01, gives away about a file.

use std::fmt;
use std::path::Path;

use crate::calendar::shift::Scale;

/// 0001-01-01 in each calendar.
const HYBRID_SENTINEL: i64 = -719_164;
const PROLEPTIC_SENTINEL: i64 = -719_162;

/// Standard offsets are whole quarters of an hour, from -12:00 to +14:00.
const OFFSETS_IN_QUARTERS: std::ops::RangeInclusive<i64> = -48..=56;
const QUARTERS_PER_DAY: i64 = 96;

pub(crate) const BUCKET_REMEDY: &str = "if a rebased column is a bucket key, filters and joins lose its ancient rows \
    until you bucket the table anew, or set spark.sql.sources.bucketing.enabled to false";

/// Whether the name is like Spark's `part-00000-…_00003.c000.parquet`, or Hive's `bucket_00003`.
pub(crate) fn is_named_as_bucket(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let Some((start, number)) = stem.rsplit_once('_') else {
        return false;
    };
    let is_bucket_number = number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit());
    is_bucket_number && (start.starts_with("part-") || start == "bucket")
}

/// A guess about a file, from its sentinels or its name. It is never applied. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Hint {
    /// A stored value is 0001-01-01 in the hybrid calendar.
    HybridCalendar,
    /// A stored date is 0001-01-01 in the proleptic calendar.
    ProlepticCalendar,
    /// A stored timestamp is the hybrid 0001-01-01 00:00 at a standard offset.
    #[non_exhaustive]
    WriterOffset {
        /// East of Greenwich.
        minutes: i16,
    },
    /// A stored 0001-01-01 or 1753-01-01 disproves the zone in the options.
    OtherZone,
    /// A timestamp without a zone looks hybrid. DuckDB and pyarrow copy INT96 so.
    ZonelessCopy,
    /// The file is named as a bucket, and a conversion would change values that Spark may have hashed.
    Bucket,
    /// Ancient timestamps rest on the zone in the options, and that is an offset. Few writers ran in such a zone.
    OffsetAsZone,
}

impl Hint {
    pub(crate) fn of(value: i64, scale: Scale) -> Vec<Self> {
        let day = scale.ticks_per_day();
        if scale.is_date() && value == HYBRID_SENTINEL * day {
            return vec![Self::HybridCalendar];
        }
        if scale.is_date() && value == PROLEPTIC_SENTINEL * day {
            return vec![Self::ProlepticCalendar];
        }
        if scale.is_date() {
            return Vec::new();
        }
        let offset = (HYBRID_SENTINEL * day).saturating_sub(value);
        let quarter = day / QUARTERS_PER_DAY;
        if offset % quarter != 0 || !OFFSETS_IN_QUARTERS.contains(&(offset / quarter)) {
            return Vec::new();
        }
        vec![
            Self::HybridCalendar,
            Self::WriterOffset {
                minutes: (offset / quarter) as i16 * 15,
            },
        ]
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HybridCalendar => {
                f.write_str("a stored value is the hybrid calendar's 0001-01-01, so the file is probably legacy")
            }
            Self::ProlepticCalendar => {
                f.write_str("a stored date is the proleptic calendar's 0001-01-01, so the file is probably corrected")
            }
            Self::OtherZone => f.write_str("the given zone has another standard offset, so it is not the writer's"),
            Self::OffsetAsZone => f.write_str(
                "the given zone is a fixed offset; unless the writer ran in just that, ancient timestamps come out minutes off",
            ),
            Self::ZonelessCopy => f.write_str(
                "a timestamp without a zone looks copied from INT96",
            ),
            Self::Bucket => write!(f, "the file is named as a bucket; after a conversion, {BUCKET_REMEDY}"),
            Self::WriterOffset { minutes } => {
                let sign = if *minutes < 0 { '-' } else { '+' };
                let minutes = minutes.abs();
                write!(
                    f,
                    "a stored timestamp suggests a writer's zone whose standard offset is {sign}{:02}:{:02}",
                    minutes / 60,
                    minutes % 60
                )
            }
        }
    }
}
