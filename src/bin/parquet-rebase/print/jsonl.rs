//! Rows as JSON lines.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use parquet_rebase::arrow::array::{Array, AsArray, RecordBatch, StructArray};
use parquet_rebase::arrow::datatypes::{DataType, Field, FieldRef};
use parquet_rebase::arrow::error::ArrowError;
use parquet_rebase::arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder,
};
use parquet_rebase::arrow::util::display::{ArrayFormatter, FormatOptions};

pub fn print(batch: RecordBatch, out: &mut impl Write) -> Result<()> {
    let options = EncoderOptions::default()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(Lossless));
    let rows = StructArray::from(batch);
    let field = Arc::new(Field::new("row", rows.data_type().clone(), false));
    let (mut encoder, mut line) = (make_encoder(&field, &rows, &options)?, Vec::new());
    for row in 0..rows.len() {
        line.clear();
        encoder.encode(row, &mut line);
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}

/// Encodes what Arrow's writer would refuse or turn into null: far years, NaN, unions, and keys that are not text.
#[derive(Debug)]
struct Lossless;

struct With<F>(F);

impl<F: FnMut(usize, &mut Vec<u8>)> Encoder for With<F> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        self.0(index, out);
    }
}

fn or_null(encoder: &mut NullableEncoder, index: usize, out: &mut Vec<u8>) {
    if encoder.is_null(index) {
        out.extend(b"null")
    } else {
        encoder.encode(index, out)
    }
}

impl EncoderFactory for Lossless {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            _ if let Some(labels) = super::labels(array)? => {
                Box::new(With(move |index: usize, out: &mut Vec<u8>| {
                    out.extend(
                        labels[index]
                            .map_or("null".to_owned(), |label| format!("\"{label:#}\""))
                            .bytes(),
                    );
                }))
            }
            float if float.is_floating() => {
                let texts = ArrayFormatter::try_new(array, &FormatOptions::new())?;
                Box::new(With(move |index, out: &mut Vec<u8>| {
                    let text = texts.value(index).to_string();
                    out.extend(match text.as_str() {
                        "NaN" => b"\"NaN\"".as_slice(),
                        "inf" => b"\"Infinity\"",
                        "-inf" => b"\"-Infinity\"",
                        finite => finite.as_bytes(),
                    });
                }))
            }
            DataType::Map(..) => map_encoder(field, array, options)?,
            DataType::Union(fields, _) => {
                let union = array.as_union();
                let branch = |(id, field): (i8, &'a FieldRef)| {
                    Ok((id, make_encoder(field, union.child(id), options)?))
                };
                let mut branches = fields
                    .iter()
                    .map(branch)
                    .collect::<Result<Vec<_>, ArrowError>>()?;
                Box::new(With(move |index, out: &mut Vec<u8>| {
                    for (_, branch) in branches
                        .iter_mut()
                        .filter(|(id, _)| *id == union.type_id(index))
                    {
                        or_null(branch, union.value_offset(index), out);
                    }
                }))
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.logical_nulls())))
    }
}

/// A key that is not text becomes the text of its JSON.
fn map_encoder<'a>(
    field: &'a FieldRef,
    array: &'a dyn Array,
    options: &'a EncoderOptions,
) -> Result<Box<dyn Encoder + 'a>, ArrowError> {
    let map = array.as_map();
    let (mut keys, mut values) = (
        make_encoder(field, map.keys(), options)?,
        make_encoder(field, map.values(), options)?,
    );
    Ok(Box::new(With(move |index: usize, out: &mut Vec<u8>| {
        out.push(b'{');
        let entries = map.value_offsets()[index] as usize..map.value_offsets()[index + 1] as usize;
        for (position, entry) in entries.enumerate() {
            out.extend((position > 0).then_some(b','));
            let mut key = Vec::new();
            or_null(&mut keys, entry, &mut key);
            if !key.starts_with(b"\"") {
                key = serde_json::Value::from(String::from_utf8_lossy(&key))
                    .to_string()
                    .into_bytes();
            }
            out.extend(key);
            out.push(b':');
            or_null(&mut values, entry, out);
        }
        out.push(b'}');
    })))
}
