//! Makes a rebased footer safe to copy from and to open a file with.
//!
//! Such a footer describes the values that our readers give, so its keys say "corrected". But the chunks that it points
//! at still hold the stored numbers. Each of those gets two marks:
//!
//! - Its column type has a length, which means nothing for an integer. `append_column` then refuses to splice it.
//! - Its `file_path` holds what the footer has lost. That survives a clone, a rebuild and a trip through bytes, and no
//!   writer copies it into a new file, as writers do with keys.

use std::sync::Arc;

use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnDescriptor, Type};

use super::bounds::Trust;
use super::normalize::has_keys;
use super::page_index::Overlay;
use super::rebased;
use super::retype::with_column;
use super::stored::Stored;
use crate::error::{Error, ErrorKind};
use crate::policy::ReadOptions;
use crate::policy::footer_keys::{SOURCE, corrected_keys, is_calendar_key};

/// The first line of the mark. Each further line is a name, a space and a value.
const HEADING: &str = "parquet-rebase: this footer is rebased, so copy from stored_metadata()";

/// `view`, which was made from `stored` with `options`, with corrected keys and with the chunks of `marked` marked.
pub(super) fn remember(
    view: &ParquetMetaData,
    stored: &ParquetMetaData,
    options: &ReadOptions,
    marked: &[(usize, usize)],
) -> Result<ParquetMetaData> {
    let mut keys = stored
        .file_metadata()
        .key_value_metadata()
        .cloned()
        .unwrap_or_default();
    let mut shared = format!("{HEADING}\noptions {options}");
    for pair in keys
        .iter()
        .filter(|pair| is_calendar_key(&pair.key) && pair.key != SOURCE)
    {
        let value = pair.value.as_deref().unwrap_or("").replace('\n', " ");
        shared += &format!("\n{} {value}", pair.key);
    }
    keys.retain(|pair| !is_calendar_key(&pair.key));
    keys.extend(corrected_keys());

    // An encrypted chunk cannot be given another column, and is of no use in another file anyway.
    let is_encrypted = has_keys(stored);
    let mut groups = view.row_groups().to_vec();
    for &(group, leaf) in marked {
        let original = stored.row_group(group).column(leaf);
        let text =
            shared.clone() + &lost_parts(original, &Trust::new(stored.file_metadata(), leaf));
        let chunk = &mut groups[group].columns_mut()[leaf];
        let mut marked = chunk.clone();
        if Stored::of(chunk.column_descr()).is_some() && !is_encrypted {
            marked = with_column(chunk, Arc::new(with_a_length(chunk.column_descr())))?;
        }
        *chunk = marked.into_builder().set_file_path(text).build()?;
    }
    Ok(view
        .clone()
        .into_builder()
        .set_row_groups(groups)
        .set_key_value_metadata(Some(keys))
        .build())
}

fn lost_parts(chunk: &ColumnChunkMetaData, trust: &Trust) -> String {
    let exact = |is_exact: fn(&Statistics) -> bool| {
        chunk
            .statistics()
            .map(|statistics| i64::from(is_exact(statistics)))
    };
    let bounds = chunk
        .statistics()
        .and_then(|statistics| trust.integer_bounds(statistics));
    let parts = [
        ("min", bounds.map(|(low, _)| low)),
        ("max", bounds.map(|(_, high)| high)),
        ("is_min_exact", exact(Statistics::min_is_exact)),
        ("is_max_exact", exact(Statistics::max_is_exact)),
        ("bloom_filter_offset", chunk.bloom_filter_offset()),
        (
            "bloom_filter_length",
            chunk.bloom_filter_length().map(i64::from),
        ),
        ("column_index_offset", chunk.column_index_offset()),
        (
            "column_index_length",
            chunk.column_index_length().map(i64::from),
        ),
    ];
    let mut text = String::new();
    for (name, value) in parts {
        if let Some(value) = value {
            text += &format!("\n{name} {value}");
        }
    }
    text
}

fn with_a_length(column: &ColumnDescriptor) -> ColumnDescriptor {
    let mut leaf = column.self_type().clone();
    if let Type::PrimitiveType {
        type_length,
        physical_type,
        ..
    } = &mut leaf
    {
        let width = match physical_type {
            Physical::INT32 => 4,
            Physical::INT64 => 8,
            _ => 12,
        };
        // Some writers state the true width themselves.
        *type_length = if *type_length == width { -1 } else { width };
    }
    ColumnDescriptor::new(
        Arc::new(leaf),
        column.max_def_level(),
        column.max_rep_level(),
        column.path().clone(),
    )
}

/// The lines of a chunk's mark.
fn mark_of(chunk: &ColumnChunkMetaData) -> Option<impl Iterator<Item = (&str, &str)>> {
    let lines = chunk.file_path()?.strip_prefix(HEADING)?.lines();
    Some(lines.filter_map(|line| line.split_once(' ')))
}

/// Whether the chunk's pages are in another file than its footer.
pub(super) fn points_elsewhere(chunk: &ColumnChunkMetaData) -> bool {
    chunk.file_path().is_some() && mark_of(chunk).is_none()
}

fn first_marked(footer: &ParquetMetaData) -> Option<&ColumnChunkMetaData> {
    // Only a footer with our corrected keys can have marks, so most are not searched.
    let keys = footer.file_metadata().key_value_metadata()?;
    if !corrected_keys().iter().all(|pair| keys.contains(pair)) {
        return None;
    }
    let mut chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    chunks.find(|chunk| mark_of(chunk).is_some())
}

/// Fails if a footer that was read from a file is a rebased one.
pub(crate) fn refuse_in_a_file(footer: &ParquetMetaData) -> Result<(), Error> {
    if first_marked(footer).is_none() {
        return Ok(());
    }
    let message =
        "a program wrote the footer from metadata(), which is rebased, over pages that are not";
    Err(Error::new(ErrorKind::InvalidFile, message)
        .with_advice("write it again from stored_metadata() of the original"))
}

/// The stored footer and the options that `view` was made from, or `None` if it is no rebased footer.
///
/// What a program has changed since, such as the choice of row groups or a page index that it loaded, stays.
pub(crate) fn recall(view: &ParquetMetaData) -> Result<Option<(ParquetMetaData, ReadOptions)>> {
    let Some(lines) = first_marked(view).and_then(mark_of) else {
        return Ok(None);
    };
    let mut keys = view
        .file_metadata()
        .key_value_metadata()
        .cloned()
        .unwrap_or_default();
    keys.retain(|pair| !is_calendar_key(&pair.key));
    let mut options = ReadOptions::new();
    for (name, value) in lines {
        if name == "options" {
            options = value.parse()?;
        } else if is_calendar_key(name) {
            keys.push(KeyValue::new(name.to_owned(), value.to_owned()));
        }
    }

    let schema = view.file_metadata().schema_descr();
    let is_encrypted = has_keys(view);
    let stored_index = Overlay::base_of(view);
    let mut index = Overlay::over(view);
    let mut groups = view.row_groups().to_vec();
    for (number, group) in groups.iter_mut().enumerate() {
        for (leaf, chunk) in group.columns_mut().iter_mut().enumerate() {
            if mark_of(chunk).is_some() {
                *chunk = as_stored(
                    chunk,
                    schema
                        .columns()
                        .get(leaf)
                        .filter(|_| !is_encrypted)
                        .cloned(),
                )?;
                // An index that is not our own may hold the bounds of either calendar.
                if view.page_index().is_some() {
                    index.columns.insert((number, leaf), None);
                }
            }
        }
    }
    let builder = view
        .clone()
        .into_builder()
        .set_row_groups(groups)
        .set_key_value_metadata(Some(keys));
    Ok(Some((
        builder
            .set_page_index(stored_index.or_else(|| index.into_provider()))
            .build(),
        options,
    )))
}

fn as_stored(
    marked: &ColumnChunkMetaData,
    column: Option<Arc<ColumnDescriptor>>,
) -> Result<ColumnChunkMetaData> {
    let number = |wanted: &str| {
        let (_, value) = mark_of(marked)?.find(|(name, _)| *name == wanted)?;
        value.parse::<i64>().ok()
    };
    let length = |name: &str| i32::try_from(number(name)?).ok();
    let unmarked = match column {
        Some(column) => with_column(marked, column)?,
        None => marked.clone(),
    };
    let mut builder = unmarked
        .into_builder()
        .set_bloom_filter_offset(number("bloom_filter_offset"))
        .set_bloom_filter_length(length("bloom_filter_length"))
        .set_column_index_offset(number("column_index_offset"))
        .set_column_index_length(length("column_index_length"));
    if let (Some(statistics), Some(low), Some(high)) =
        (marked.statistics(), number("min"), number("max"))
    {
        let is_exact = |name: &str| number(name) == Some(1);
        builder = builder.set_statistics(rebased::with_integer_bounds(
            statistics,
            (low, is_exact("is_min_exact")),
            (high, is_exact("is_max_exact")),
        ));
    }
    builder.build()
}
