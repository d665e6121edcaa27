//! What the writer of some data should know, though the write succeeds.

use parquet_rebase::arrow::datatypes::{DataType, Field, Schema};
use parquet_rebase::{RebaseMode, WriteOptions};

pub fn of_schema(
    schema: &Schema,
    options: &WriteOptions,
    partition_columns: &[String],
) -> Vec<String> {
    let is_legacy =
        [options.datetime_rebase_mode(), options.int96_rebase_mode()].contains(&RebaseMode::Legacy);
    let mut warnings = Vec::new();
    for field in schema.fields() {
        let is_partition = partition_columns.contains(field.name());
        let name = field.name();
        if is_legacy && !is_partition && has_null_type(field) {
            warnings.push(format!(
                "column {name:?} has only nulls and so no type, and Spark 2.4 takes it for an integer; give its type with schema="
            ));
        }
    }
    warnings
}

fn has_null_type(field: &Field) -> bool {
    use DataType::{FixedSizeList, LargeList, List, Map, Null, Struct};
    match field.data_type() {
        Null => true,
        Struct(children) => children.iter().any(|child| has_null_type(child)),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => has_null_type(item),
        _ => false,
    }
}
