//! The integers that the encoder works on.

use arrow::datatypes::ArrowNativeType;

/// A date or a timestamp in memory. The order of the numbers is that of time.
pub(super) trait Number: ArrowNativeType + Ord {
    /// What a hash table mixes.
    fn bits(self) -> u64;
}

impl Number for i32 {
    fn bits(self) -> u64 {
        self as u64
    }
}

impl Number for i64 {
    fn bits(self) -> u64 {
        self as u64
    }
}

/// INT96 with its nanoseconds: the day in the upper half, and the time of day in the lower.
impl Number for i128 {
    fn bits(self) -> u64 {
        (self as u64).wrapping_add(((self >> 64) as u64) << 44)
    }
}
