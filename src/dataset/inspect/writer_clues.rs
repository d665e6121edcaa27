//! What legacy files that record no zone give away about it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::report::FileReport;
use super::sample::Sample;
use super::stored_values::{StoredValues, can_end_a_year_at};
use crate::calendar::zone::TimeZone;
use crate::policy::sentinels::ColumnKind;
use crate::policy::{Reason, RebaseMode, TimeZoneSource};

/// Of one file, or of several that one cluster wrote. Offsets are in seconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WriterClues {
    /// The standard offsets at which ancient sentinels are stored, each with its sentinel.
    pub offsets: BTreeMap<i64, String>,
    pub offsets_in_9999: BTreeSet<i64>,
    /// The least and the greatest of the stored microseconds that need the zone.
    pub ancient_range: Option<(i64, i64)>,
    /// By column.
    pub samples: BTreeMap<String, Sample>,
    pub columns_with_sentinels: BTreeSet<String>,
}

impl WriterClues {
    pub fn of(report: &FileReport) -> Self {
        let mut clues = Self::default();
        if report.decision.time_zone_source() == Some(TimeZoneSource::Footer) {
            return clues;
        }
        let is_a_copy = report.decision.datetime_reason() == Reason::HybridSentinel;
        let may_be_legacy = |column: &&StoredValues| match column.mode.0 {
            _ if column.kind == ColumnKind::Date => false,
            RebaseMode::Legacy => true,
            RebaseMode::Corrected => is_a_copy,
            _ => report.calendar_of_sentinels() != Some(RebaseMode::Corrected),
        };
        for column in report.stored_values.iter().filter(may_be_legacy) {
            let offset_in_9999 = column.offset_in_9999();
            let has_sentinel = column.writer_offset.is_some() || offset_in_9999.is_some();
            clues.merge(Self {
                offsets: column
                    .writer_offset
                    .iter()
                    .map(|(offset, sentinel)| (*offset, (*sentinel).to_owned()))
                    .collect(),
                offsets_in_9999: offset_in_9999.into_iter().collect(),
                ancient_range: column.ancient_range,
                samples: [(column.path.clone(), column.sample.clone())].into(),
                columns_with_sentinels: has_sentinel
                    .then(|| column.path.clone())
                    .into_iter()
                    .collect(),
            });
        }
        clues
    }

    pub fn merge(&mut self, other: Self) {
        self.offsets.extend(other.offsets);
        self.offsets_in_9999.extend(other.offsets_in_9999);
        self.columns_with_sentinels
            .extend(other.columns_with_sentinels);
        if let Some((least, greatest)) = other.ancient_range {
            let (own_least, own_greatest) = self.ancient_range.unwrap_or((least, greatest));
            self.ancient_range = Some((own_least.min(least), own_greatest.max(greatest)));
        }
        for (column, sample) in other.samples {
            self.samples.entry(column).or_default().merge(sample);
        }
    }

    /// Those of `zones` that the sentinels fit. An ancient one outweighs 9999-12-31, which another program may have set.
    pub fn fitting<'a>(&self, zones: &'a [TimeZone]) -> Vec<&'a TimeZone> {
        let fits_ancient = |zone: &&TimeZone| {
            self.offsets.is_empty() || self.offsets.contains_key(&zone.ancient_offsets().legacy)
        };
        let by_ancient: Vec<&TimeZone> = zones.iter().filter(fits_ancient).collect();
        let mut by_both = by_ancient.clone();
        by_both.retain(|zone| {
            self.offsets_in_9999
                .iter()
                .all(|offset| can_end_a_year_at(zone, *offset))
        });
        if by_both.is_empty() && (!self.offsets.is_empty() || self.offsets_in_9999.len() > 1) {
            return by_ancient;
        }
        by_both
    }
}
