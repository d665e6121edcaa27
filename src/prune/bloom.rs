//! Probes bloom filters, which hold stored values.

use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;

use super::condition::PassingValues;
use super::key::{Domain, float_key};
use super::summary::{LeafTest, Summary, TickLengths};
use crate::calendar::int96;
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{self, FooterKeys};

/// Over 6,000 years from 1970, Spark's own arithmetic gives other bytes for the same instant than ours.
const FARTHEST_INT96_MICROS: i128 = 200_000_000_000_000_000;

impl LeafTest<'_> {
    /// Whether a bloom filter could rule the test out.
    pub fn can_use_bloom_filter(&self) -> bool {
        match self.passing {
            PassingValues::Integers(_, set) => {
                set.is_list()
                    && (self.stored != Some(Stored::Int96) || self.int96_is_whole_micros())
            }
            PassingValues::Bytes(set) => set.is_list(),
            PassingValues::Null | PassingValues::NotNull => false,
        }
    }

    /// Spark stores no digits below a microsecond. For another writer, one key stands for a thousand stored values.
    fn int96_is_whole_micros(&self) -> bool {
        let footer = FooterKeys::Parquet(self.file);
        // A file of ours may go by parquet-mr's name too, and keep finer digits.
        footer.get(footer_keys::SPARK_SCHEMA).is_some()
            && footer.get(footer_keys::WRITER).is_none()
            && footer
                .created_by()
                .is_some_and(|name| name.starts_with("parquet-mr version"))
    }

    /// For a test that [`Self::can_use_bloom_filter`].
    pub fn may_be_in(&self, filter: &Sbbf, summary: &Summary) -> bool {
        match self.passing {
            PassingValues::Bytes(set) => set
                .members(summary.bytes.as_ref())
                .any(|key| filter.check(key.as_slice())),
            // NaN lies outside the bounds, and has too many stored forms to probe for.
            PassingValues::Integers(Domain::Float { .. }, set)
                if set.contains(&float_key(f64::NAN)) =>
            {
                true
            }
            PassingValues::Integers(domain, set) => set
                .members(summary.integers.as_ref())
                .any(|key| self.may_hold(filter, *domain, *key)),
            PassingValues::Null | PassingValues::NotNull => true,
        }
    }

    fn may_hold(&self, filter: &Sbbf, domain: Domain, key: i128) -> bool {
        let forms = match (self.stored, domain) {
            (Some(stored), _) => self.temporal_forms(stored, domain, key),
            (None, Domain::Float { .. }) => self.float_forms(key),
            (None, _) => self.integer_form(key).map(|form| vec![form]),
        };
        match forms {
            Some(forms) => forms.iter().any(|form| filter.check(form.as_slice())),
            None => true,
        }
    }

    /// The plain encoding of every stored value that reads as `key`, or `None` if they cannot be listed.
    fn temporal_forms(&self, stored: Stored, domain: Domain, key: i128) -> Option<Vec<Vec<u8>>> {
        let ticks = TickLengths::new(stored, domain)?;
        if ticks.stored < ticks.key {
            return None;
        }
        let rebased = i64::try_from(key / (ticks.stored / ticks.key)).ok()?;
        let values = match &self.rule {
            Some(rule) => rule.preimages(rebased)?,
            None => vec![rebased],
        };
        values
            .into_iter()
            .map(|value| self.integer_form(value.into()))
            .collect()
    }

    /// As [`Self::temporal_forms`]. Zero has two.
    fn float_forms(&self, key: i128) -> Option<Vec<Vec<u8>>> {
        let magnitude = f64::from_bits(key.unsigned_abs() as u64);
        let values = match key.signum() {
            0 => vec![0.0, -0.0],
            1 => vec![magnitude],
            _ => vec![-magnitude],
        };
        let mut forms = Vec::new();
        for value in values {
            match self.column.physical_type() {
                Physical::FLOAT => forms.push((value as f32).to_le_bytes().to_vec()),
                Physical::DOUBLE => forms.push(value.to_le_bytes().to_vec()),
                _ => return None,
            }
        }
        Some(forms)
    }

    /// A value out of range wraps here, which can only keep a row group that could have gone.
    fn integer_form(&self, value: i128) -> Option<Vec<u8>> {
        match self.column.physical_type() {
            Physical::INT32 => Some((value as i32).to_le_bytes().to_vec()),
            Physical::INT64 => Some((value as i64).to_le_bytes().to_vec()),
            Physical::INT96 if value.abs() < FARTHEST_INT96_MICROS => {
                Some(int96::encode(value as i64, 0).to_vec())
            }
            Physical::FIXED_LEN_BYTE_ARRAY => {
                let bytes = value.to_be_bytes();
                let width = usize::try_from(self.column.type_length()).ok()?;
                Some(bytes[bytes.len().checked_sub(width)?..].to_vec())
            }
            _ => None,
        }
    }
}
