//! Probes bloom filters, which hold stored values.

use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;

use super::bind::Wanted;
use super::key::{Domain, float_key};
use super::summary::{LeafTest, Summary, tick_lengths};
use crate::calendar::int96;
use crate::footer::stored::Stored;
use crate::policy::marks::{self, Marks};

impl LeafTest<'_> {
    /// Whether a bloom filter could rule the test out.
    pub fn is_list(&self) -> bool {
        match self.wanted {
            Wanted::Integers(_, set) => {
                set.members(None).is_some()
                    && (self.stored != Some(Stored::Int96) || self.int96_is_whole_micros())
            }
            Wanted::Bytes(set) => set.members(None).is_some(),
            Wanted::Null | Wanted::NotNull => false,
        }
    }

    /// Spark stores no digits below a microsecond. For another writer, one key stands for a thousand stored values.
    fn int96_is_whole_micros(&self) -> bool {
        let footer = Marks::Parquet(self.file);
        // A file of ours may go by parquet-mr's name too, and keep finer digits.
        footer.get(marks::SPARK_SCHEMA).is_some()
            && footer.get(marks::WRITER).is_none()
            && footer
                .created_by()
                .is_some_and(|name| name.starts_with("parquet-mr version"))
    }

    /// For a test that [`Self::is_list`].
    pub fn may_be_in(&self, filter: &Sbbf, summary: &Summary) -> bool {
        match self.wanted {
            Wanted::Bytes(set) => set
                .members(summary.bytes.as_ref())
                .is_none_or(|mut members| members.any(|key| filter.check(key.as_slice()))),
            // NaN lies outside the bounds, and has too many stored forms to probe for.
            Wanted::Integers(Domain::Float { .. }, set) if set.contains(&float_key(f64::NAN)) => {
                true
            }
            Wanted::Integers(domain, set) => {
                set.members(summary.integers.as_ref())
                    .is_none_or(|mut members| {
                        members.any(|key| {
                            self.stored_forms(*domain, *key).is_none_or(|forms| {
                                forms.iter().any(|form| filter.check(form.as_slice()))
                            })
                        })
                    })
            }
            Wanted::Null | Wanted::NotNull => true,
        }
    }

    /// The plain encoding of every stored value that reads as `key`, or `None` if they cannot be listed.
    fn stored_forms(&self, domain: Domain, key: i128) -> Option<Vec<Vec<u8>>> {
        if let Some(stored) = self.stored {
            let (stored_tick, key_tick) = tick_lengths(stored, domain)
                .filter(|(stored_tick, key_tick)| stored_tick >= key_tick)?;
            let value = i64::try_from(key / (stored_tick / key_tick)).ok()?;
            let values = self
                .rule
                .as_ref()
                .map_or(Some(vec![value]), |rule| rule.preimages(value))?;
            return values
                .into_iter()
                .map(|value| self.integer_form(value.into()))
                .collect();
        }
        let Domain::Float { .. } = domain else {
            return Some(vec![self.integer_form(key)?]);
        };
        let value = f64::from_bits(key.unsigned_abs() as u64) * key.signum() as f64;
        let forms = [value, if key == 0 { -0.0 } else { value }].map(|value| {
            match self.column.physical_type() {
                Physical::FLOAT => Some((value as f32).to_le_bytes().to_vec()),
                Physical::DOUBLE => Some(value.to_le_bytes().to_vec()),
                _ => None,
            }
        });
        forms.into_iter().collect()
    }

    /// A value out of range wraps here, which can only keep a row group that could have gone.
    fn integer_form(&self, value: i128) -> Option<Vec<u8>> {
        match self.column.physical_type() {
            Physical::INT32 => Some((value as i32).to_le_bytes().to_vec()),
            Physical::INT64 => Some((value as i64).to_le_bytes().to_vec()),
            // Far from our era, Spark's own arithmetic gives other bytes for the same instant.
            Physical::INT96 => (value.abs() < 200_000_000_000_000_000)
                .then(|| int96::encode(value as i64, 0).to_vec()),
            Physical::FIXED_LEN_BYTE_ARRAY => Some(
                value.to_be_bytes()
                    [16_usize.checked_sub(usize::try_from(self.column.type_length()).ok()?)?..]
                    .to_vec(),
            ),
            _ => None,
        }
    }
}
