//! Tests the assumptions of a read against the file's sentinels, the dates that stand for "no date".
//!
//! Bounds are looked at once, and values as they are decoded. A sentinel that is found stops every later read of an
//! ancient value in that file.

mod assumptions;
mod sightings;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub(crate) use assumptions::{Assumptions, ColumnKind, Disproof};
pub(crate) use sightings::Sightings;

use crate::calendar::kernel::{self, Lane};
use crate::calendar::shift::Scale;
use crate::error::Error;

/// Reads all stored values of a column. A batch alone cannot show that the column has no other time on a sentinel's day.
pub(crate) trait ColumnScan: Send + Sync {
    /// `None` if the column cannot be read in this way.
    fn sightings(&self, path: &str) -> Option<Sightings>;
}

/// The check of one file, which all of its readers share.
pub(crate) struct SentinelCheck {
    pub assumptions: Assumptions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By path.
    columns: BTreeMap<String, Column>,
    /// Those of the open readers. A cached footer must not keep a file open.
    scans: Vec<Weak<dyn ColumnScan>>,
}

struct Column {
    kind: ColumnKind,
    seen: Sightings,
    is_scanned: bool,
}

impl SentinelCheck {
    pub fn new(assumptions: Assumptions) -> Self {
        Self {
            assumptions,
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes what is known about a column from elsewhere, such as from its bounds.
    pub fn note(&self, path: &str, kind: ColumnKind, seen: Sightings) {
        self.state().columns.insert(
            path.to_owned(),
            Column {
                kind,
                seen,
                is_scanned: false,
            },
        );
    }

    pub fn offer_scan(&self, scan: &Arc<dyn ColumnScan>) {
        let mut state = self.state();
        state.scans.retain(|scan| scan.strong_count() > 0);
        state.scans.push(Arc::downgrade(scan));
    }

    /// Looks at stored `values` of a column, and returns the error if an assumption of the file is disproved.
    ///
    /// `is_shown` tells whether the value at an index is in a row, and not under a null.
    pub fn observe<T: Lane>(
        &self,
        path: &str,
        kind: ColumnKind,
        scale: Scale,
        values: &[T],
        is_shown: impl Fn(usize) -> bool,
    ) -> Option<Error> {
        let seen = self
            .state()
            .columns
            .get(path)
            .map(|column| column.seen)
            .unwrap_or_default();
        let limit = self.assumptions.limit_for_calendar(kind, scale, &seen);
        let has_news = limit.is_some_and(|limit| kernel::any_below(values, limit))
            || (self.assumptions.doubts_zone_of(kind)
                && kernel::any_within(
                    values,
                    &self.assumptions.windows_for_zone(kind, scale, &seen),
                ));
        if has_news {
            let mut state = self.state();
            let new = Column {
                kind,
                seen,
                is_scanned: false,
            };
            let column = state.columns.entry(path.to_owned()).or_insert(new);
            for (index, value) in values.iter().enumerate() {
                let value = (*value).into();
                if value < scale.first_modern() && is_shown(index) {
                    column.seen.add(value, scale);
                }
            }
        }
        let (disproof, witness) = self.disproof(kind)?;
        Some(self.assumptions.error(disproof, &witness, path))
    }

    /// What disproves an assumption that columns of this `kind` rest on, and the column that holds it.
    pub fn disproof(&self, kind: ColumnKind) -> Option<(Disproof, String)> {
        let rests_on_zone = self.assumptions.doubts_zone_of(kind);
        let disproof_in = |column: &Column| {
            let of_zone = || {
                self.assumptions
                    .disproof_of_zone(column.kind, &column.seen)
                    .filter(|_| rests_on_zone)
            };
            self.assumptions
                .disproof_of_calendar(column.kind, &column.seen)
                .or_else(of_zone)
        };
        let mut state = self.state();
        let State { columns, scans } = &mut *state;
        for (path, column) in columns {
            if disproof_in(column).is_none() {
                continue;
            }
            if !column.is_scanned
                && let Some(whole) = scans
                    .iter()
                    .filter_map(Weak::upgrade)
                    .find_map(|scan| scan.sightings(path))
            {
                column.seen = whole;
                column.is_scanned = true;
            }
            if let Some(disproof) = disproof_in(column) {
                return Some((disproof, path.clone()));
            }
        }
        None
    }

    /// Whether what has been seen so far speaks against the zone. Bounds that rest on it must then rule out no row.
    pub fn suspects_zone(&self) -> bool {
        let state = self.state();
        let mut columns = state.columns.values();
        columns.any(|column| {
            self.assumptions
                .disproof_of_zone(column.kind, &column.seen)
                .is_some()
        })
    }
}

/// Two decisions are the same however far their reads have come.
impl PartialEq for SentinelCheck {
    fn eq(&self, other: &Self) -> bool {
        self.assumptions == other.assumptions
    }
}

impl Eq for SentinelCheck {}

impl fmt::Debug for SentinelCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.assumptions.fmt(f)
    }
}
