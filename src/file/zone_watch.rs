//! Notices, while timestamps are rebased, that the zone in the options may not be the writer's.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::hint::Hint;
use crate::calendar::shift::Scale;
use crate::policy::{ReadOptions, Watcher};
use crate::warning::{Warning, WarningKind};

/// Collects what stored timestamps suggest about their writer's zone.
///
/// The set is `None` until an ancient timestamp is rebased in the zone of the options.
#[derive(Clone, Debug, Default)]
pub(crate) struct ZoneWatch(Arc<Mutex<Option<BTreeSet<Hint>>>>);

impl ZoneWatch {
    /// A watch that `options` already have goes on.
    pub fn attached_to(&self, options: &ReadOptions) -> ReadOptions {
        let seen = self.0.clone();
        let earlier = options.watcher.clone();
        let watch = move |stored: &[i64], scale: Scale| {
            if let Some(earlier) = &earlier {
                (earlier.0)(stored, scale);
            }
            let found = Hint::of_timestamps(stored, scale);
            let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
            seen.get_or_insert_default().extend(found);
        };
        ReadOptions {
            watcher: Some(Watcher(Arc::new(watch))),
            ..options.clone()
        }
    }

    /// Why the zone of `options` is in doubt for the timestamps so far, which are those of `input`.
    pub fn warning(&self, input: &Path, options: &ReadOptions) -> Option<Warning> {
        let seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hints = seen.as_ref()?;
        let zone = options.time_zone.as_ref()?;
        if Hint::against(zone, hints).is_some() {
            let offset = hints
                .iter()
                .find(|hint| matches!(hint, Hint::WriterOffset { .. }))?;
            let message = format!(
                "{offset}, which {zone} does not have; if `time_zone` is not the writer's zone, ancient timestamps are wrong"
            );
            return Some(Warning::new(WarningKind::ContradictedZone, input, message));
        }
        if zone.is_bare_offset() {
            let message = format!(
                "{}; set `time_zone` to the name of the writer's zone, such as Europe/Paris",
                Hint::OffsetAsZone
            );
            return Some(Warning::new(WarningKind::OffsetAsZone, input, message));
        }
        None
    }
}
