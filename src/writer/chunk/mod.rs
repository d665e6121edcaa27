//! Our own encoder for a chunk of dates or timestamps.
//!
//! `parquet`'s Arrow writer has no INT96, and lets a chunk of dates leave its dictionary half way, on which Spark 2.4
//! throws. This one is faster too, as it knows that every value is one integer.

mod compressor;
mod dictionary;
mod number;
mod pages;
mod pieces;
mod rle;

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Date32Type, Field};
use parquet::basic::{Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::schema::types::ColumnDescPtr;

use super::compatibility::Compatibility;
use super::levels::{self, Levels};
use crate::arrays::ticks::{self, RAW_INT96};
use crate::calendar::int96;
use dictionary::Dictionary;
use number::Number;
use pages::{ChunkPages, PageContents};
pub(crate) use pieces::Pieces;

/// A dictionary is given up at once if a first page of at least this many values hardly repeats one.
const FEWEST_VALUES_TO_JUDGE: usize = 8192;

/// Encodes one leaf of one row group.
pub(crate) trait ChunkEncoder: Send {
    /// `array` is the whole column of `field`, and `leaf` the number of the leaf within it.
    fn write(&mut self, field: &Field, array: &ArrayRef, leaf: usize) -> Result<()>;
    fn encoded_size(&self) -> usize;
    fn memory_size(&self) -> usize;
    fn close(self: Box<Self>) -> Result<(Pieces, ColumnCloseResult)>;
}

/// `None` unless `column` holds dates or timestamps that are plain or in a dictionary.
pub(super) fn encoder_for(
    values: &DataType,
    column: &ColumnDescPtr,
    properties: &WriterPropertiesPtr,
    allowed: &Compatibility,
) -> Result<Option<Box<dyn ChunkEncoder>>> {
    let encoding = properties.encoding(column.path());
    if encoding.is_some_and(|encoding| encoding != Encoding::PLAIN) {
        return Ok(None);
    }

    let ticks: fn(&ArrayRef) -> _ = |array| ticks::ticks(array);
    Ok(Some(match (values, column.physical_type()) {
        (DataType::Date32, Physical::INT32) => Encoder::<i32>::start(
            ChunkPages::new(column, properties, allowed),
            |array| array.as_primitive::<Date32Type>().values().clone(),
            |days, bytes| bytes.extend(days.iter().flat_map(|day| day.to_le_bytes())),
        )?,
        (DataType::Timestamp(..), Physical::INT64) => Encoder::start(
            ChunkPages::new(column, properties, allowed),
            ticks,
            |ticks, bytes| bytes.extend(ticks.iter().flat_map(|tick| tick.to_le_bytes())),
        )?,
        (DataType::Timestamp(..), Physical::INT96) => Encoder::start(
            ChunkPages::new(column, properties, allowed),
            ticks,
            |micros, bytes| bytes.extend_from_slice(int96::encode_micros(micros).as_flattened()),
        )?,
        (&RAW_INT96, Physical::INT96) => Encoder::start(
            ChunkPages::new(column, properties, allowed),
            numbers_of_int96,
            int96_of_numbers,
        )?,
        _ => return Ok(None),
    }))
}

fn numbers_of_int96(array: &ArrayRef) -> ScalarBuffer<i128> {
    let (values, _) = array.as_fixed_size_binary().value_data().as_chunks::<12>();
    let number = |&[nanos @ .., a, b, c, d]: &[u8; 12]| {
        i128::from(i32::from_le_bytes([a, b, c, d])) << 64 | i128::from(u64::from_le_bytes(nanos))
    };
    values[..array.len()].iter().map(number).collect()
}

fn int96_of_numbers(numbers: &[i128], bytes: &mut Vec<u8>) {
    for number in numbers {
        bytes.extend_from_slice(&number.to_le_bytes()[..12]);
    }
}

struct Encoder<T: Number> {
    numbers_of: fn(&ArrayRef) -> ScalarBuffer<T>,
    /// Appends the PLAIN encoding.
    to_plain: fn(&[T], &mut Vec<u8>),
    pages: ChunkPages<T>,
    dictionary: Option<Dictionary<T>>,
    /// Whether the next page refers to the dictionary.
    uses_dictionary: bool,
    bloom_filter: Option<Sbbf>,
    /// The page that is being filled.
    values: Vec<T>,
    definition: Vec<u16>,
    repetition: Vec<u16>,
    rows: usize,
    indices: Vec<u32>,
}

impl<T: Number> Encoder<T> {
    fn start(
        pages: ChunkPages<T>,
        numbers_of: fn(&ArrayRef) -> ScalarBuffer<T>,
        to_plain: fn(&[T], &mut Vec<u8>),
    ) -> Result<Box<dyn ChunkEncoder>> {
        let path = pages.column.path();
        let uses_dictionary = pages.properties.dictionary_enabled(path);
        let bloom_filter = pages.properties.bloom_filter_properties(path);
        Ok(Box::new(Self {
            numbers_of,
            to_plain,
            dictionary: uses_dictionary.then(Dictionary::new),
            uses_dictionary,
            bloom_filter: bloom_filter
                .map(|filter| Sbbf::new_with_ndv_fpp(filter.ndv(), filter.fpp()))
                .transpose()?,
            pages,
            values: Vec::new(),
            definition: Vec::new(),
            repetition: Vec::new(),
            rows: 0,
            indices: Vec::new(),
        }))
    }

    fn plain(&self, values: &[T]) -> Vec<u8> {
        let mut bytes = Vec::new();
        (self.to_plain)(values, &mut bytes);
        bytes
    }

    /// Adds rows to the open page. Pages end only between rows, which an offset index needs.
    fn add(&mut self, levels: &Levels<T>) -> Result<()> {
        let (most_rows, most_levels) = self.pages.page_limits();
        let greatest_level = self.pages.column.max_def_level().unsigned_abs();
        let mut start = 0;
        let mut values = levels.values.as_ref();
        while start < levels.len() {
            let (rows, end) = levels.rows_from(
                start,
                most_rows - self.rows,
                most_levels - self.level_count(),
            );
            let mut value_count = end - start;
            if let Some(definition) = &levels.definition {
                let definition = &definition[start..end];
                value_count = definition
                    .iter()
                    .filter(|level| **level == greatest_level)
                    .count();
                // The levels of a page are left out until the first null.
                self.definition.resize(self.level_count(), greatest_level);
                self.definition.extend_from_slice(definition);
            } else if !self.definition.is_empty() {
                self.definition
                    .resize(self.definition.len() + value_count, greatest_level);
            }
            if let Some(repetition) = &levels.repetition {
                self.repetition.extend_from_slice(&repetition[start..end]);
            }
            self.values.extend_from_slice(&values[..value_count]);
            values = &values[value_count..];
            self.rows += rows;
            start = end;
            if self.rows >= most_rows || self.level_count() >= most_levels {
                self.end_page()?;
            }
        }
        Ok(())
    }

    fn level_count(&self) -> usize {
        self.definition.len().max(self.values.len())
    }

    fn end_page(&mut self) -> Result<()> {
        let is_indexed = self.index_page();
        let mut values = Vec::new();
        if let Some(dictionary) = self.dictionary.as_ref().filter(|_| is_indexed) {
            let width = rle::width_of(dictionary.entries.len().saturating_sub(1) as u32).max(1);
            values.push(width as u8);
            rle::encode(&self.indices, width, &mut values);
        } else {
            values = self.plain(&self.values);
            self.add_to_bloom_filter(&values);
        }
        let bounds = bounds_of(&self.values);
        self.pages.add(PageContents {
            rows: self.rows,
            levels: self.level_count(),
            nulls: self.level_count() - self.values.len(),
            definition: &self.definition,
            repetition: &self.repetition,
            bounds: bounds.map(|bounds| bounds.map(|bound| (bound, self.plain(&[bound])))),
            values,
            is_indexed,
        })?;
        self.values.clear();
        self.definition.clear();
        self.repetition.clear();
        self.rows = 0;
        Ok(())
    }

    /// Looks the values of the open page up, and returns whether it is to hold their indices.
    ///
    /// The first page decides whether the chunk has a dictionary. Timestamps leave it when it is full. Dates never do,
    /// so theirs may pass the limit.
    fn index_page(&mut self) -> bool {
        let Some(dictionary) = self.dictionary.as_mut().filter(|_| self.uses_dictionary) else {
            return false;
        };
        dictionary.look_up(&self.values, &mut self.indices);
        let column = &self.pages.column;
        let limit = self
            .pages
            .properties
            .column_dictionary_page_size_limit(column.path());
        let entries = dictionary.entries.len();
        let is_full = entries * self.pages.value_bytes() >= limit;
        let is_useless = entries >= FEWEST_VALUES_TO_JUDGE && entries * 50 > self.values.len() * 49;
        if self.pages.is_empty() && (is_full || is_useless) {
            self.dictionary = None;
            return false;
        }
        self.uses_dictionary = !is_full || column.physical_type() == Physical::INT32;
        true
    }

    fn add_to_bloom_filter(&mut self, plain: &[u8]) {
        if let Some(filter) = &mut self.bloom_filter {
            for value in plain.chunks(self.pages.value_bytes()) {
                filter.insert(value);
            }
        }
    }
}

fn bounds_of<T: Number>(values: &[T]) -> Option<[T; 2]> {
    let first = *values.first()?;
    let widen = |[least, greatest]: [T; 2], value: &T| [least.min(*value), greatest.max(*value)];
    Some(values.iter().fold([first; 2], widen))
}

impl<T: Number> ChunkEncoder for Encoder<T> {
    fn write(&mut self, field: &Field, array: &ArrayRef, leaf: usize) -> Result<()> {
        self.add(&levels::of_leaf(field, array, leaf, self.numbers_of)?)
    }

    fn encoded_size(&self) -> usize {
        let entries = self
            .dictionary
            .as_ref()
            .map_or(0, |dictionary| dictionary.entries.len());
        self.pages.stored_bytes() + (entries + self.values.len()) * self.pages.value_bytes()
    }

    fn memory_size(&self) -> usize {
        self.pages.stored_bytes()
            + self.dictionary.as_ref().map_or(0, Dictionary::memory_size)
            + self.values.capacity() * size_of::<T>()
            + (self.definition.capacity() + self.repetition.capacity()) * size_of::<u16>()
            + self.indices.capacity() * size_of::<u32>()
    }

    fn close(mut self: Box<Self>) -> Result<(Pieces, ColumnCloseResult)> {
        if self.rows > 0 {
            self.end_page()?;
        }
        let dictionary = self.dictionary.take().filter(|_| !self.pages.is_empty());
        let dictionary = dictionary.map(|dictionary| self.plain(&dictionary.entries));
        if let Some(entries) = &dictionary {
            self.add_to_bloom_filter(entries);
        }
        self.pages.close(dictionary, self.bloom_filter)
    }
}
