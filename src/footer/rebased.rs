//! A footer's statistics and page index in the proleptic calendar.

use std::sync::Arc;

use parquet::basic::{BoundaryOrder, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, FileMetaData, KeyValue, LevelHistogram, ParquetMetaData, RowGroupMetaData,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};

use crate::arrays::rule::Rule;
use crate::calendar::int96;
use crate::footer::bounds::{is_in_time_order, stored_bounds};
use crate::footer::page_index::Overlay;
use crate::footer::stored::{Stored, int96_value};
use crate::policy::Decision;
use crate::policy::marks::{Marks, REBASED_BOUNDS};

/// Whether statistics prove that a date or timestamp chunk holds no ancient value.
pub(crate) fn is_modern(chunk: &ColumnChunkMetaData, file: &FileMetaData, leaf: usize) -> bool {
    let Some((stored, statistics)) = Stored::of(chunk.column_descr()).zip(chunk.statistics()) else {
        return chunk.num_values() == 0;
    };
    let is_all_null = statistics.null_count_opt().is_some_and(|nulls| Ok(nulls) == u64::try_from(chunk.num_values()));
    is_all_null || stored_bounds(statistics, file, leaf).is_some_and(|(low, _)| low >= stored.scale().first_modern())
}

pub(super) fn rebased(stored: &Arc<ParquetMetaData>, decision: &Decision) -> Arc<ParquetMetaData> {
    let file = stored.file_metadata();
    let rules: Vec<_> =
        file.schema_descr().columns().iter().map(|column| Stored::of(column)?.rule(column, decision)).collect();
    let is_affected = |leaf: usize, chunk: &ColumnChunkMetaData| rules[leaf].is_some() && !is_modern(chunk, file, leaf);
    if !stored
        .row_groups()
        .iter()
        .any(|group| group.columns().iter().enumerate().any(|(leaf, chunk)| is_affected(leaf, chunk)))
    {
        return stored.clone();
    }
    let mut keys = file.key_value_metadata().cloned().unwrap_or_default();
    keys.push(KeyValue::new(REBASED_BOUNDS.to_owned(), None));
    // Rebuilding cannot fail, since the columns stay what they were. If it did, no row group is safer than a wrong one.
    let rebuilt = rebuild(stored, &is_affected, &|leaf| rules[leaf].as_ref(), keys);
    Arc::new(rebuilt.unwrap_or_else(|_| ParquetMetaData::new(file.clone(), Vec::new())))
}

/// Takes back the result of [`rebased`], whose bounds would otherwise be rebased a second time.
pub(super) fn without_rebased_bounds(metadata: Arc<ParquetMetaData>) -> Result<Arc<ParquetMetaData>> {
    let file = metadata.file_metadata();
    if Marks::Parquet(file).get(REBASED_BOUNDS).is_none() {
        return Ok(metadata);
    }
    let keys =
        file.key_value_metadata().into_iter().flatten().filter(|pair| pair.key != REBASED_BOUNDS).cloned().collect();
    Ok(Arc::new(rebuild(&metadata, &|_, chunk| Stored::of(chunk.column_descr()).is_some(), &|_| None, keys)?))
}

/// Rebases the bounds of the affected chunks by their rule, or drops them if there is none.
fn rebuild<'a>(
    metadata: &ParquetMetaData,
    is_affected: &dyn Fn(usize, &ColumnChunkMetaData) -> bool,
    rule: &dyn Fn(usize) -> Option<&'a Rule>,
    keys: Vec<KeyValue>,
) -> Result<ParquetMetaData> {
    let file = metadata.file_metadata();
    let mut index = Overlay::over(metadata);
    let mut rebuild_group = |(number, group): (usize, &RowGroupMetaData)| {
        let (mut group, mut unsorted) = (group.clone(), Vec::new());
        for (leaf, chunk) in
            group.columns_mut().iter_mut().enumerate().filter(|(leaf, chunk)| is_affected(*leaf, chunk))
        {
            let rule = rule(leaf).filter(|_| chunk.column_type() != Physical::INT96 || is_in_time_order(file, leaf));
            if let Some(pages) = metadata.page_index().and_then(|index| index.column_index(number, leaf)) {
                index.columns.insert((number, leaf), rule.and_then(|rule| rebased_pages(pages, rule)));
            }
            // Whatever is loaded from these places later would hold stored values.
            let builder = chunk.clone().into_builder().set_bloom_filter_offset(None).set_bloom_filter_length(None);
            let mut builder = builder.set_column_index_offset(None).set_column_index_length(None);
            if let Some(statistics) = chunk.statistics() {
                builder = builder
                    .set_statistics(rebased_statistics(statistics, rule.zip(stored_bounds(statistics, file, leaf))));
            }
            *chunk = builder.build()?;
            unsorted.push(leaf as i32);
        }
        let order = group
            .sorting_columns()
            .map(|order| order.iter().take_while(|key| !unsorted.contains(&key.column_idx)).cloned().collect());
        group.into_builder().set_sorting_columns(order.filter(|order: &Vec<_>| !order.is_empty())).build()
    };
    let groups = metadata.row_groups().iter().enumerate().map(&mut rebuild_group).collect::<Result<_>>()?;
    let builder = metadata.clone().into_builder().set_row_groups(groups).set_key_value_metadata(Some(keys));
    Ok(builder.set_page_index(index.into_provider()).build())
}

fn rebased_statistics(statistics: &Statistics, stored: Option<(&Rule, (i64, i64))>) -> Statistics {
    fn typed<T>(
        bounds: Option<[(i64, bool); 2]>,
        old: &Statistics,
        value: impl Fn(i64, i64) -> T,
    ) -> ValueStatistics<T> {
        let [low, high] =
            [(0, 0), (1, 999)].map(|(end, spare_nanos)| bounds.map(|bounds| value(bounds[end].0, spare_nanos)));
        let new = ValueStatistics::new(low, high, None, old.null_count_opt(), old.is_min_max_deprecated());
        new.with_min_is_exact(bounds.is_some_and(|bounds| bounds[0].1))
            .with_max_is_exact(bounds.is_some_and(|bounds| bounds[1].1))
    }
    let bounds = stored.map(|(rule, (low, high))| {
        let (least, greatest) = rule.bounds(low, high);
        let is_image = |stored, bound| {
            statistics.physical_type() != Physical::INT96
                && rule.shift().and_then(|shift| shift.apply(stored)) == Some(bound)
        };
        [
            (least, statistics.min_is_exact() && is_image(low, least)),
            (greatest, statistics.max_is_exact() && is_image(high, greatest)),
        ]
    });
    match statistics.physical_type() {
        Physical::INT32 => typed(bounds, statistics, |value, _| narrow(value)).into(),
        Physical::INT96 => typed(bounds, statistics, |value, nanos| int96_value(int96::encode(value, nanos))).into(),
        _ => typed(bounds, statistics, |value, _| value).into(),
    }
}

fn narrow(days: i64) -> i32 {
    days.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

fn rebased_pages(pages: &ColumnIndexMetaData, rule: &Rule) -> Option<ColumnIndexMetaData> {
    type Bounds<'a> = Box<dyn Fn(usize) -> Option<(i64, i64)> + 'a>;
    let (physical, bounds): (Physical, Bounds) = match pages {
        ColumnIndexMetaData::INT32(values) => (
            Physical::INT32,
            Box::new(|page| Some(((*values.min_value(page)?).into(), (*values.max_value(page)?).into()))),
        ),
        ColumnIndexMetaData::INT64(values) => {
            (Physical::INT64, Box::new(|page| Some((*values.min_value(page)?, *values.max_value(page)?))))
        }
        ColumnIndexMetaData::INT96(values) => (
            Physical::INT96,
            Box::new(|page| Some((values.min_value(page)?.to_micros(), values.max_value(page)?.to_micros()))),
        ),
        _ => return None,
    };
    let encode = |value: i64, spare_nanos: i64| match physical {
        Physical::INT32 => narrow(value).to_le_bytes().to_vec(),
        Physical::INT96 => int96::encode(value, spare_nanos).to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let mut builder = ColumnIndexBuilder::new(physical);
    builder.set_boundary_order(BoundaryOrder::UNORDERED);
    for page in 0..pages.num_pages() as usize {
        let (low, high) = bounds(page).map_or((0, 0), |(low, high)| rule.bounds(low, high));
        // The builder cannot say that a null count is unknown, so an index without them is left out.
        builder.append(
            pages.is_null_page(page),
            encode(low, 0),
            encode(high, 999),
            *pages.null_counts()?.get(page)?,
            None,
        );
        let histogram = |counts: Option<&[i64]>| counts.map(|counts| LevelHistogram::from(counts.to_vec()));
        builder.append_histograms(
            &histogram(pages.repetition_level_histogram(page)),
            &histogram(pages.definition_level_histogram(page)),
        );
    }
    builder.build().ok()
}
