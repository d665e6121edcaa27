//! The footer as others get to see it: with bounds rebased, and without whatever would mislead.

use std::sync::Arc;

use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;

use super::bounds::{Kept, Trust};
use super::page_index::Overlay;
use super::stored::{Stored, is_altered_by_options};
use super::{origin, rebased};
use crate::arrays::rule::Rule;
use crate::policy::footer_keys::{FooterKeys, REBASED_BOUNDS};
use crate::policy::{Decision, ReadOptions, Reason};

/// Who will look at the footer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// A program that knows the Parquet format, and so knows that bounds leave NaN out.
    Caller,
    /// An engine that takes statistics literally: it answers `min` from them, and replaces a column by a constant.
    #[cfg(feature = "datafusion")]
    QueryEngine,
}

/// What happens to the metadata of one chunk.
enum Change<'a> {
    /// Its values are rebased by this rule, and so are its bounds.
    Rebase(&'a Rule),
    /// Its values change in a way that its metadata cannot follow.
    Forget,
    /// Its values stay, but only these statistics can be trusted, and its column index cannot.
    Restrict(Kept),
}

/// A change to the chunk of one leaf in one row group.
struct ChunkChange<'a> {
    group: usize,
    leaf: usize,
    change: Change<'a>,
}

/// [`view`] for a program, which may copy from it, or open the file with it again.
///
/// `decision` follows from `options`, and `by_default` from none.
pub(crate) fn for_caller(
    footer: &Arc<ParquetMetaData>,
    decision: &Decision,
    by_default: &Decision,
    options: &ReadOptions,
) -> Result<Arc<ParquetMetaData>> {
    let rebased = view(footer, decision, Audience::Caller)?;
    let file = footer.file_metadata();
    let mut marked = Vec::new();
    for (leaf, column) in file.schema_descr().columns().iter().enumerate() {
        let stored = Stored::of(column);
        let has_rule =
            |decision| stored.is_some_and(|stored| stored.rule(column, decision).is_some());
        let depends_on_calendar = has_rule(decision)
            || has_rule(by_default)
            || decision.datetime_reason() == Reason::CopiedFromLegacy && stored.is_some();
        let depends_on_options = *options != ReadOptions::new()
            && (is_altered_by_options(column, decision)
                || (stored == Some(Stored::Int96) && options.int96_unit.is_some()));
        let trust = Trust::new(file, leaf);
        for (group, chunks) in footer.row_groups().iter().enumerate() {
            if depends_on_options
                || (depends_on_calendar && !trust.proves_modern(chunks.column(leaf)))
            {
                marked.push((group, leaf));
            }
        }
    }
    if marked.is_empty() {
        return Ok(rebased);
    }
    // A summary of other files needs its `file_path`, so it keeps its keys and gives up its bounds.
    if marked
        .iter()
        .any(|&(group, leaf)| origin::points_elsewhere(footer.row_group(group).column(leaf)))
    {
        return without_bounds_of(&rebased, &marked);
    }
    Ok(Arc::new(origin::remember(
        &rebased, footer, options, &marked,
    )?))
}

/// `footer` as it describes the values that a read with `decision` returns. Its keys are still the stored ones.
pub(crate) fn view(
    footer: &Arc<ParquetMetaData>,
    decision: &Decision,
    audience: Audience,
) -> Result<Arc<ParquetMetaData>> {
    let file = footer.file_metadata();
    let columns = file.schema_descr().columns();
    let rules: Vec<Option<Rule>> = columns
        .iter()
        .map(|column| Stored::of(column)?.rule(column, decision))
        .collect();

    let mut changes = Vec::new();
    for (group, chunks) in footer.row_groups().iter().enumerate() {
        for (leaf, chunk) in chunks.columns().iter().enumerate() {
            let trust = Trust::new(file, leaf);
            let change = if is_altered_by_options(&columns[leaf], decision) {
                Change::Forget
            } else if let Some(rule) = &rules[leaf]
                && !trust.proves_modern(chunk)
            {
                Change::Rebase(rule)
            } else if let Some(kept) = restriction(chunk, &trust, audience) {
                Change::Restrict(kept)
            } else {
                continue;
            };
            changes.push(ChunkChange {
                group,
                leaf,
                change,
            });
        }
    }
    if changes.is_empty() {
        return Ok(footer.clone());
    }

    rebuild(footer, &changes)
}

/// Drops the date and timestamp bounds of a file that has [`REBASED_BOUNDS`]. They may be in either calendar.
pub(crate) fn without_copied_bounds(footer: &Arc<ParquetMetaData>) -> Result<Arc<ParquetMetaData>> {
    if FooterKeys::Parquet(footer.file_metadata())
        .get(REBASED_BOUNDS)
        .is_none()
    {
        return Ok(footer.clone());
    }
    let mut chunks = Vec::new();
    for (number, group) in footer.row_groups().iter().enumerate() {
        for (leaf, chunk) in group.columns().iter().enumerate() {
            if Stored::of(chunk.column_descr()).is_some() {
                chunks.push((number, leaf));
            }
        }
    }
    without_bounds_of(footer, &chunks)
}

/// Each of the `chunks` is a row group and a leaf.
fn without_bounds_of(
    footer: &ParquetMetaData,
    chunks: &[(usize, usize)],
) -> Result<Arc<ParquetMetaData>> {
    let forget = |&(group, leaf)| ChunkChange {
        group,
        leaf,
        change: Change::Forget,
    };
    rebuild(footer, &Vec::from_iter(chunks.iter().map(forget)))
}

/// What `audience` may see of the statistics of a chunk whose values stay as they are. `None` if that is everything.
fn restriction(chunk: &ColumnChunkMetaData, trust: &Trust, audience: Audience) -> Option<Kept> {
    let is_literal = audience != Audience::Caller;
    let hides_nan = is_literal && trust.may_hide_nan(chunk.statistics());
    let has_misleading_index =
        chunk.column_index_offset().is_some() && (hides_nan || !trust.page_bounds());
    let Some(statistics) = chunk.statistics() else {
        return has_misleading_index.then(|| Kept::only_null_count(None));
    };

    let has_true_bounds = trust.chunk_bounds(statistics);
    let kept = Kept {
        min: has_true_bounds && !(hides_nan && is_min_nan(statistics)),
        max: has_true_bounds && !hides_nan,
        exactness: !is_literal || (trust.exactness() && !hides_nan),
        null_count: if is_literal {
            trust.null_count(statistics)
        } else {
            statistics.null_count_opt()
        },
    };
    let has_bounds = statistics.min_bytes_opt().is_some() || statistics.max_bytes_opt().is_some();
    let loses_bounds = has_bounds && !(kept.min && kept.max && kept.exactness);
    let loses_null_count = kept.null_count != statistics.null_count_opt();
    (loses_bounds || loses_null_count || has_misleading_index).then_some(kept)
}

fn is_min_nan(statistics: &Statistics) -> bool {
    match statistics {
        Statistics::Float(values) => values.min_opt().is_some_and(|min| min.is_nan()),
        Statistics::Double(values) => values.min_opt().is_some_and(|min| min.is_nan()),
        // The bounds of 16-bit floats are bytes. They are rare enough to go unread.
        _ => true,
    }
}

fn rebuild(footer: &ParquetMetaData, changes: &[ChunkChange]) -> Result<Arc<ParquetMetaData>> {
    let mut groups = footer.row_groups().to_vec();
    let mut index = Overlay::over(footer);
    let mut reordered_leaves = vec![Vec::new(); groups.len()];

    for ChunkChange {
        group,
        leaf,
        change,
    } in changes
    {
        let trust = Trust::new(footer.file_metadata(), *leaf);
        let chunk = &mut groups[*group].columns_mut()[*leaf];
        if let Some(pages) = footer
            .page_index()
            .and_then(|index| index.column_index(*group, *leaf))
        {
            let pages = match change {
                Change::Rebase(rule) if trust.page_bounds() => {
                    rebased::column_index(pages, chunk.column_type(), rule)
                }
                _ => None,
            };
            index.columns.insert((*group, *leaf), pages);
        }
        *chunk = changed_chunk(chunk, change, &trust)?;
        if !matches!(change, Change::Restrict(_)) {
            reordered_leaves[*group].push(*leaf);
        }
    }

    let groups = groups
        .into_iter()
        .zip(&reordered_leaves)
        .map(|(group, leaves)| without_order_of(group, leaves));
    let builder = footer
        .clone()
        .into_builder()
        .set_row_groups(groups.collect::<Result<_>>()?)
        .set_page_index(index.into_provider());
    Ok(Arc::new(builder.build()))
}

fn changed_chunk(
    chunk: &ColumnChunkMetaData,
    change: &Change,
    trust: &Trust,
) -> Result<ColumnChunkMetaData> {
    // Whatever is loaded from the file later would hold the stored values, so the places are hidden.
    let mut builder = chunk
        .clone()
        .into_builder()
        .set_column_index_offset(None)
        .set_column_index_length(None);
    if !matches!(change, Change::Restrict(_)) {
        builder = builder
            .set_bloom_filter_offset(None)
            .set_bloom_filter_length(None);
    }
    let Some(statistics) = chunk.statistics() else {
        return builder.build();
    };
    let statistics = match (change, trust.integer_bounds(statistics)) {
        (Change::Restrict(kept), _) => kept.of(statistics),
        (Change::Rebase(rule), Some(bounds)) => rebased::statistics(statistics, bounds, rule),
        _ => Kept::only_null_count(trust.null_count(statistics)).of(statistics),
    };
    builder.set_statistics(statistics).build()
}

/// Ends the sort order of `group` before the first of `leaves`, whose values may have changed places.
fn without_order_of(group: RowGroupMetaData, leaves: &[usize]) -> Result<RowGroupMetaData> {
    let Some(order) = group.sorting_columns() else {
        return Ok(group);
    };
    let is_intact = |leaf: i32| usize::try_from(leaf).is_ok_and(|leaf| !leaves.contains(&leaf));
    let intact: Vec<_> = order
        .iter()
        .take_while(|key| is_intact(key.column_idx))
        .cloned()
        .collect();
    let order = if intact.is_empty() {
        None
    } else {
        Some(intact)
    };
    group.into_builder().set_sorting_columns(order).build()
}
