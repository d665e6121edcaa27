//! Notices the leap days that only the Julian calendar has, such as 1000-02-29. Reading moves them to 1 March.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::calendar::kernel::{self, Lane, Window};
use crate::calendar::shift::Shift;

/// Set once a read has rebased such a day. The value may lie under a null, so the flag only says that counting is worthwhile.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeapDayFlag(Arc<AtomicBool>);

impl LeapDayFlag {
    /// Looks at stored `values` before `shift` is applied to them.
    pub fn observe<T: Lane>(&self, values: &[T], shift: &Shift) {
        /// Hybrid day numbers a little before 0000-01-01 and 0100-02-29, and a little after 1500-02-29. The two ranges leave
        /// out the usual sentinels, 0001-01-01 and 1753-01-01.
        const YEAR_0: i64 = -719_600;
        const YEAR_100: i64 = -683_000;
        const YEAR_1501: i64 = -171_000;

        let day = shift.scale.ticks_per_day();
        let window = |start: i64, end: i64| Window {
            start,
            length: end.abs_diff(start),
            except: 0,
        };
        let windows = [
            window(i64::MIN, YEAR_0 * day),
            window(YEAR_100 * day, YEAR_1501 * day),
        ];
        if !self.is_set()
            && kernel::any_within(values, &windows)
            && values
                .iter()
                .any(|value| shift.moves_leap_day((*value).into()))
        {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl PartialEq for LeapDayFlag {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for LeapDayFlag {}
