//! The names of the directories in Hive's transactional tables.

/// Impala does not pad its numbers. A greater one is more likely a year, or a date, in the name of someone's table.
const MOST_UNPADDED_BASES: u64 = 1899;

/// What the name of one such directory says.
#[derive(Clone, Copy)]
pub(crate) struct Writes {
    /// 0 for a base, which holds everything up to `last`.
    first: u64,
    last: u64,
    /// Set if the directory holds only one statement of its write.
    statement: Option<u64>,
    /// The number of the compaction that made it, or 0.
    visibility: u64,
    pub is_base: bool,
    /// Hive pads its numbers to seven digits, which hardly anyone else would do.
    pub is_padded: bool,
}

impl Writes {
    /// As [`Self::parse`], if the name alone makes it likely that this is such a directory.
    pub fn of_directory(name: &str) -> Option<Self> {
        Self::parse(name).filter(|writes| {
            writes.is_padded || writes.last <= MOST_UNPADDED_BASES || writes.first == writes.last
        })
    }

    /// From a name such as `base_0000005_v0000012`, `delta_0000001_0000001_0000` or Impala's `delta_1_1`.
    pub fn parse(name: &str) -> Option<Self> {
        let (name, visibility) = match name.rsplit_once("_v") {
            Some((name, digits)) => (name, number(digits)?),
            None => (name, 0),
        };
        let (kind, digits) = name.split_once('_')?;
        let numbers: Vec<u64> = digits.split('_').map(number).collect::<Option<_>>()?;
        let (first, last, statement) = match (kind, numbers.as_slice()) {
            ("base", &[last]) => (0, last, None),
            ("delta", &[first, last]) => (first, last, None),
            ("delta", &[first, last, statement]) => (first, last, Some(statement)),
            _ => return None,
        };
        (first <= last).then_some(Self {
            first,
            last,
            statement,
            visibility,
            is_base: kind == "base",
            is_padded: digits.split('_').next()?.len() >= 7,
        })
    }

    pub fn supersedes(&self, other: &Self) -> bool {
        if self.first != other.first || self.last != other.last {
            return self.first <= other.first && other.last <= self.last;
        }
        // The same writes twice: a compaction holds all their statements, and a later one wins over an earlier.
        match (self.statement, other.statement) {
            (None, Some(_)) => true,
            (own, others) => own == others && self.visibility > other.visibility,
        }
    }
}

fn number(digits: &str) -> Option<u64> {
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| digits.parse().ok())?
}
