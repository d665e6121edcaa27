//! What the writer of some data should know, though the write succeeds.

use parquet_rebase::arrow::array::{RecordBatch, StringArray};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::compute::kernels::cmp::eq;
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema};
use parquet_rebase::{RebaseMode, WriteOptions};

pub fn of_schema(
    schema: &Schema,
    options: &WriteOptions,
    partition_columns: &[String],
) -> Vec<String> {
    let is_legacy =
        [options.datetime_rebase_mode(), options.int96_rebase_mode()].contains(&RebaseMode::Legacy);
    let mut cautions = Vec::new();
    let mut uses_the_zone = is_legacy || options.zoneless_as_wall_clock();
    for field in schema.fields() {
        let is_partition = partition_columns.contains(field.name());
        uses_the_zone |= is_partition && matches!(field.data_type(), DataType::Timestamp(..));
        let name = field.name();
        if holds(field, &|field| {
            field.extension_type_name() == Some("pandas.period")
        }) {
            cautions.push(format!(
                "column {name:?} holds a pandas Period, which any other reader sees as a bare number; convert it with .dt.to_timestamp()"
            ));
        }
        if is_legacy && !is_partition && holds(field, &|field| field.data_type().is_null()) {
            cautions.push(format!(
                "column {name:?} has only nulls and so no type, and Spark 2.4 takes it for an integer; give its type with schema="
            ));
        }
    }
    if options.output_time_zone().is_some() && !uses_the_zone {
        cautions.push(
            "output_time_zone= alone has no effect, and the dates are in the proleptic calendar; for Spark 2.4, set for_spark_2_4=True"
                .to_owned(),
        );
    }
    cautions
}

/// Whether `field`, or one inside it, passes `test`.
fn holds(field: &Field, test: &dyn Fn(&Field) -> bool) -> bool {
    use DataType::{FixedSizeList, LargeList, List, Map, Struct};

    match field.data_type() {
        _ if test(field) => true,
        Struct(children) => children.iter().any(|child| holds(child, test)),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => holds(item, test),
        _ => false,
    }
}

pub fn add_those_of_partitions(
    batch: &RecordBatch,
    partition_columns: &[String],
    cautions: &mut Vec<String>,
) {
    for name in partition_columns {
        let caution = format!(
            "column {name:?} has empty text, which shares a folder with the nulls as in Spark, and is read as null"
        );
        if !cautions.contains(&caution) && has_empty_text(batch, name) == Some(true) {
            cautions.push(caution);
        }
    }
}

fn has_empty_text(batch: &RecordBatch, name: &str) -> Option<bool> {
    let column = batch.column_by_name(name)?;
    if column.data_type().is_primitive() {
        return Some(false);
    }
    let texts = cast(column, &DataType::Utf8).ok()?;
    Some(eq(&texts, &StringArray::new_scalar("")).ok()?.true_count() > 0)
}
