//! Counts the array items that take no bytes, such as nulls. A record of ten bytes can declare billions of them.

use serde_json::Value;

use super::container::read_long;
use crate::error::{Error, ErrorKind, Result};

const MOST_PER_RECORD: u64 = 1 << 24;

/// How a type is stored, as far as it takes to step over a value.
#[derive(Clone, Debug)]
pub(super) enum Shape {
    Null,
    Fixed(usize),
    Number,
    /// A length, and then so many bytes.
    Bytes,
    Union(Vec<Shape>),
    Record(Vec<Shape>),
    /// An array, or a map with a key and a value for each item.
    Items(Box<Shape>),
}

/// The items without bytes in one record so far.
#[derive(Default)]
struct Count {
    items: u64,
    /// `arrow-avro` cannot decode these, however few they are.
    has_bare_nulls: bool,
}

impl Count {
    fn check(&self) -> Result<()> {
        let message = if self.items > MOST_PER_RECORD {
            format!(
                "a record has over {MOST_PER_RECORD} array items that take no bytes, such as nulls"
            )
        } else if self.has_bare_nulls {
            "an array whose items have the type null can be read only if it is empty".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("write the file without this column"))
    }
}

impl Shape {
    /// The shape of a schema whose named types are written out. `None` if it has no array of items without bytes.
    pub fn if_needed(schema: &Value) -> Option<Self> {
        Some(Self::of(schema)).filter(Self::has_empty_items)
    }

    fn of(schema: &Value) -> Self {
        if let Value::Array(branches) = schema {
            return Self::Union(branches.iter().map(Self::of).collect());
        }
        let kind = schema.get("type").unwrap_or(schema);
        match kind.as_str() {
            Some("null") => Self::Null,
            Some("boolean") => Self::Fixed(1),
            Some("float") => Self::Fixed(4),
            Some("double") => Self::Fixed(8),
            Some("fixed") => Self::Fixed(schema["size"].as_u64().unwrap_or(0) as usize),
            Some("bytes" | "string") => Self::Bytes,
            Some("array") => Self::Items(Box::new(Self::of(&schema["items"]))),
            Some("map") => Self::Items(Box::new(Self::Record(vec![
                Self::Bytes,
                Self::of(&schema["values"]),
            ]))),
            Some("record" | "error") => {
                let fields = schema["fields"].as_array().into_iter().flatten();
                Self::Record(fields.map(|field| Self::of(&field["type"])).collect())
            }
            // A type may be wrapped in an object.
            None if schema.get("type").is_some() => Self::of(kind),
            _ => Self::Number,
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Fixed(bytes) => *bytes == 0,
            Self::Record(fields) => fields.iter().all(Self::is_empty),
            _ => false,
        }
    }

    fn has_empty_items(&self) -> bool {
        match self {
            Self::Items(item) => item.is_empty() || item.has_empty_items(),
            Self::Union(parts) | Self::Record(parts) => parts.iter().any(Self::has_empty_items),
            _ => false,
        }
    }

    /// The items without bytes in the record at the start of `bytes`. `names` are those of its columns.
    pub fn count_in_record<'a>(
        &self,
        mut bytes: &[u8],
        names: impl Iterator<Item = &'a String>,
    ) -> Result<usize> {
        let Self::Record(columns) = self else {
            return Ok(0);
        };
        let mut count = Count::default();
        for (column, name) in columns.iter().zip(names) {
            let is_whole = column.step_over(&mut bytes, &mut count).is_some();
            count.check().map_err(|error| error.in_column(name))?;
            // The decoder will say what is wrong.
            if !is_whole {
                break;
            }
        }
        Ok(count.items as usize)
    }

    /// `None` if the value is damaged.
    fn step_over(&self, bytes: &mut &[u8], count: &mut Count) -> Option<()> {
        match self {
            Self::Null => {}
            Self::Fixed(length) => *bytes = bytes.get(*length..)?,
            Self::Number => _ = read_long(bytes).ok()?,
            Self::Bytes => {
                let length = usize::try_from(read_long(bytes).ok()?).ok()?;
                *bytes = bytes.get(length..)?;
            }
            Self::Union(branches) => {
                let branch = usize::try_from(read_long(bytes).ok()?).ok()?;
                branches.get(branch)?.step_over(bytes, count)?;
            }
            Self::Record(fields) => {
                for field in fields {
                    field.step_over(bytes, count)?;
                }
            }
            Self::Items(item) => step_over_items(item, bytes, count)?,
        }
        Some(())
    }
}

/// Items come in blocks, of which the last has none. A negative number of items is followed by their size in bytes.
fn step_over_items(item: &Shape, bytes: &mut &[u8], count: &mut Count) -> Option<()> {
    loop {
        let items = read_long(bytes).ok()?;
        if items == 0 {
            return Some(());
        }
        if items < 0 {
            read_long(bytes).ok()?;
        }
        if item.is_empty() {
            count.items = count.items.saturating_add(items.unsigned_abs());
            count.has_bare_nulls |= matches!(item, Shape::Null);
            continue;
        }
        for _ in 0..items.unsigned_abs() {
            item.step_over(bytes, count)?;
        }
    }
}
