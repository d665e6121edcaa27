//! What a footer's bounds show of the file's sentinels.

use parquet::file::metadata::ParquetMetaData;

use super::bounds::Trust;
use super::stored::kind_of;
use crate::policy::sentinels::{ColumnKind, Sightings};

/// A column that may hold a sentinel.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub leaf: usize,
    pub kind: ColumnKind,
    /// Its bounds, taken as values.
    pub seen: Sightings,
    /// Whether each of its chunks has bounds, so that its least value is known.
    pub has_bounds: bool,
}

/// The columns whose bounds do not rule a sentinel out.
pub(crate) fn candidates(footer: &ParquetMetaData) -> Vec<Candidate> {
    let file = footer.file_metadata();
    let mut candidates = Vec::new();
    for (leaf, column) in file.schema_descr().columns().iter().enumerate() {
        let Some((kind, scale)) = kind_of(column) else {
            continue;
        };
        let trust = Trust::new(file, leaf);
        let mut candidate = Candidate {
            leaf,
            kind,
            seen: Sightings::default(),
            has_bounds: true,
        };
        let mut may_have_sentinel = false;
        for group in footer.row_groups() {
            let chunk = group.column(leaf);
            let statistics = chunk.statistics();
            if let Some((low, high)) =
                statistics.and_then(|statistics| trust.integer_bounds(statistics))
            {
                may_have_sentinel |= Sightings::can_lie_between(low, high, scale);
                candidate.seen.add(low, scale);
                candidate.seen.add(high, scale);
            } else {
                let nulls = statistics.and_then(|statistics| trust.null_count(statistics));
                candidate.has_bounds &= nulls.unwrap_or(0) == chunk.num_values().unsigned_abs();
            }
        }
        if may_have_sentinel || !candidate.has_bounds {
            candidates.push(candidate);
        }
    }
    candidates
}
