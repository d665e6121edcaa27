//! Rows as JSON lines.

use std::fmt;
use std::sync::Arc;

use crate::calendar::Label;
use anyhow::Result;
use arrow::array::{Array, AsArray, MapArray, RecordBatch, UnionArray};
use arrow::datatypes::{DataType, FieldRef, UnionFields};
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};

pub fn lines(batch: &RecordBatch) -> Result<Vec<u8>> {
    let options = EncoderOptions::default()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(Lossless));
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let comma = if columns.is_empty() { "" } else { "," };
        let key = format!("{comma}{}:", serde_json::Value::from(field.name().as_str()));
        columns.push((key, make_encoder(field, array, &options)?));
    }
    let key_bytes: usize = columns.iter().map(|(key, _)| key.len()).sum();
    let mut text = Vec::with_capacity(super::guess_bytes(batch) + key_bytes * batch.num_rows());
    for row in 0..batch.num_rows() {
        text.push(b'{');
        for (key, encoder) in &mut columns {
            text.extend_from_slice(key.as_bytes());
            encode_or_null(encoder, row, &mut text);
        }
        text.extend_from_slice(b"}\n");
    }
    Ok(text)
}

/// Lets text be written to the bytes of a line, which cannot fail.
struct AsText<'a>(&'a mut Vec<u8>);

impl fmt::Write for AsText<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

/// Encodes what Arrow's writer would refuse or turn into null: far years, NaN, unions, and keys that are not text.
#[derive(Debug)]
struct Lossless;

impl EncoderFactory for Lossless {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            _ if let Some(labels) = super::labels(array)? => Box::new(LabelEncoder(labels)),
            data_type if data_type.is_floating() => {
                let texts = ArrayFormatter::try_new(array, &FormatOptions::new())?;
                Box::new(FloatEncoder(texts))
            }
            DataType::Map(..) => Box::new(MapEncoder::try_new(field, array.as_map(), options)?),
            DataType::Union(fields, _) => {
                Box::new(UnionEncoder::try_new(fields, array.as_union(), options)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.logical_nulls())))
    }
}

struct LabelEncoder(Vec<Option<Label>>);

impl Encoder for LabelEncoder {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        match self.0[index] {
            Some(label) => {
                out.push(b'"');
                _ = label.write_to(b'T', &mut AsText(out));
                out.push(b'"');
            }
            None => out.extend(b"null"),
        }
    }
}

/// JSON has no numbers for NaN and the infinities, so they become strings.
struct FloatEncoder<'a>(ArrayFormatter<'a>);

impl Encoder for FloatEncoder<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        let start = out.len();
        _ = self.0.value(index).write(&mut AsText(out));
        let json: &[u8] = match &out[start..] {
            b"NaN" => br#""NaN""#,
            b"inf" => br#""Infinity""#,
            b"-inf" => br#""-Infinity""#,
            _ => return,
        };
        out.truncate(start);
        out.extend(json);
    }
}

/// Writes the value of a row's branch, without saying which branch that is.
struct UnionEncoder<'a> {
    union: &'a UnionArray,
    /// Each with its type id.
    branches: Vec<(i8, NullableEncoder<'a>)>,
}

impl<'a> UnionEncoder<'a> {
    fn try_new(
        fields: &'a UnionFields,
        union: &'a UnionArray,
        options: &'a EncoderOptions,
    ) -> Result<Self, ArrowError> {
        let mut branches = Vec::new();
        for (id, field) in fields.iter() {
            branches.push((id, make_encoder(field, union.child(id), options)?));
        }
        Ok(Self { union, branches })
    }
}

impl Encoder for UnionEncoder<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        for (id, branch) in &mut self.branches {
            if *id == self.union.type_id(index) {
                encode_or_null(branch, self.union.value_offset(index), out);
            }
        }
    }
}

struct MapEncoder<'a> {
    offsets: &'a [i32],
    keys: NullableEncoder<'a>,
    values: NullableEncoder<'a>,
}

impl<'a> MapEncoder<'a> {
    fn try_new(
        field: &'a FieldRef,
        map: &'a MapArray,
        options: &'a EncoderOptions,
    ) -> Result<Self, ArrowError> {
        Ok(Self {
            offsets: map.value_offsets(),
            keys: make_encoder(field, map.keys(), options)?,
            values: make_encoder(field, map.values(), options)?,
        })
    }

    /// JSON's keys are strings, so any other key becomes the text of its JSON: 7 becomes `"7"`.
    fn encode_key(&mut self, entry: usize, out: &mut Vec<u8>) {
        let mut key = Vec::new();
        encode_or_null(&mut self.keys, entry, &mut key);
        if key.starts_with(b"\"") {
            out.extend(key);
        } else {
            let quoted = serde_json::Value::from(String::from_utf8_lossy(&key));
            out.extend(quoted.to_string().as_bytes());
        }
    }
}

impl Encoder for MapEncoder<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        let start = self.offsets[index] as usize;
        let end = self.offsets[index + 1] as usize;
        out.push(b'{');
        for entry in start..end {
            if entry > start {
                out.push(b',');
            }
            self.encode_key(entry, out);
            out.push(b':');
            encode_or_null(&mut self.values, entry, out);
        }
        out.push(b'}');
    }
}

fn encode_or_null(encoder: &mut NullableEncoder, index: usize, out: &mut Vec<u8>) {
    if encoder.is_null(index) {
        out.extend(b"null");
    } else {
        encoder.encode(index, out);
    }
}
