//! A bounded sample of a column's modern instants, in which a time of day that recurs can be seen.

use serde::{Deserialize, Serialize};

const MOST_KEPT: usize = 512;
/// 1970 to 2037. Releases of tzdb differ on earlier years, and Java has no table for later ones.
const SECONDS: std::ops::Range<i64> = 86_400..2_114_380_800;

/// The distinct seconds whose hashes are least, so that it does not depend on the order of files and threads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sample(Vec<i64>);

fn hash(second: &i64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&second.to_le_bytes())
}

impl Sample {
    /// Only the first and the last second of a minute count, so that the times of events do not crowd out the fixed ones.
    pub fn offer(&mut self, second: i64) {
        if SECONDS.contains(&second) && matches!(second % 60, 0 | 59) {
            self.0.push(second);
        }
    }

    pub fn merge(&mut self, other: Self) {
        let limit = self.0.get(MOST_KEPT - 1).map_or(u64::MAX, hash);
        let before = self.0.len();
        self.0
            .extend(other.0.into_iter().filter(|second| hash(second) < limit));
        if self.0.len() > before {
            self.0.sort_by_cached_key(hash);
            self.0.dedup();
            self.0.truncate(MOST_KEPT);
        }
    }

    pub fn seconds(&self) -> &[i64] {
        &self.0
    }
}
