//! Turns bytes into text. Spark lets any bytes into a string, while Arrow allows only UTF-8.

use std::error::Error as StdError;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::LeafOp;
use super::walk::Visibility;
use crate::error::{Error, ErrorKind, Result};

/// Makes text of a leaf that was decoded as `Binary`.
#[derive(Clone, Debug)]
pub(crate) struct ToText {
    pub path: String,
    pub output: DataType,
    /// Whether bytes that are not UTF-8 become U+FFFD. Otherwise they are an error.
    pub replaces_invalid: bool,
}

impl LeafOp for ToText {
    fn output_type(&self) -> Option<&DataType> {
        Some(&self.output)
    }

    fn apply(&self, array: ArrayRef, _: &Visibility) -> Result<ArrayRef> {
        let bytes = array.as_binary::<i32>();
        let text = match StringArray::try_from_binary(bytes.clone()) {
            Ok(text) => text,
            Err(_) if self.replaces_invalid => with_replacements(bytes),
            Err(_) => return Err(invalid_text(&[&self.path])),
        };
        let text: ArrayRef = Arc::new(text);
        Ok(cast(&text, &self.output)?)
    }
}

fn with_replacements(bytes: &BinaryArray) -> StringArray {
    bytes
        .iter()
        .map(|value| value.map(String::from_utf8_lossy))
        .collect()
}

/// Whether a decoder failed on text that is not UTF-8. It says so only in words, and names no column.
pub(crate) fn is_decoders_text_error(error: &(dyn StdError + 'static)) -> bool {
    Error::find(error).is_none() && error.to_string().contains("non UTF-8 data")
}

/// The error for text that is not UTF-8, in one of the columns `suspects`.
pub(crate) fn invalid_text(suspects: &[&str]) -> Error {
    const MOST_LISTED: usize = 10;
    let error = match suspects {
        [only] => Error::new(ErrorKind::InvalidText, "a value is not UTF-8 text").in_column(only),
        _ if suspects.len() > MOST_LISTED => Error::new(
            ErrorKind::InvalidText,
            "a value in a text column is not UTF-8",
        ),
        _ => Error::new(
            ErrorKind::InvalidText,
            format!("a value in one of the columns {suspects:?} is not UTF-8 text"),
        ),
    };
    error.with_advice("set `replace_invalid_utf8` to read such bytes as U+FFFD")
}
