//! Conforms the children of a struct, map or list, and rebuilds it around them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, FieldRef, Fields};

use super::{AvroFieldRules, Conformer, SourceColumns, arrow_mismatch, checked_cast};
use crate::error::Result;

impl Conformer {
    pub(super) fn conform_struct(
        &self,
        array: &StructArray,
        wanted: &Fields,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        let source = SourceColumns {
            fields: array.fields(),
            arrays: array.columns(),
            rows: array.len(),
        };
        let children = self.conform_fields(&source, wanted, rules, path)?;

        let nulls = array.nulls().cloned();
        let conformed =
            StructArray::try_new_with_length(wanted.clone(), children, nulls, array.len())
                .map_err(|error| arrow_mismatch(error, path))?;
        Ok(Arc::new(conformed))
    }

    /// Keys and values are matched by position, whatever their fields are called.
    pub(super) fn conform_map(
        &self,
        array: &ArrayRef,
        wanted_entries: &FieldRef,
        is_sorted: bool,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        let DataType::Struct(key_and_value) = wanted_entries.data_type() else {
            return Ok(array.clone());
        };
        let map = array.as_map();
        let mut children = Vec::with_capacity(key_and_value.len());
        for (index, wanted) in key_and_value.iter().enumerate() {
            let field = &map.entries().fields()[index];
            let child = map.entries().column(index);
            let rules = rules.child(0).child(index);
            children.push(self.conform(field, child, wanted.data_type(), rules, path)?);
        }

        let entries = StructArray::try_new(key_and_value.clone(), children, None)
            .map_err(|error| arrow_mismatch(error, path))?;
        let offsets = map.offsets().clone();
        let nulls = map.nulls().cloned();
        let conformed =
            MapArray::try_new(wanted_entries.clone(), offsets, entries, nulls, is_sorted)
                .map_err(|error| arrow_mismatch(error, path))?;
        Ok(Arc::new(conformed))
    }

    /// Any of Arrow's forms of list, as a plain list of `wanted_item`.
    pub(super) fn conform_list(
        &self,
        array: &ArrayRef,
        item: &FieldRef,
        wanted_item: &FieldRef,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ListArray> {
        let list = checked_cast(array, &DataType::List(item.clone()), path)?;
        let list = list.as_list::<i32>();
        let items = self.conform(
            item,
            list.values(),
            wanted_item.data_type(),
            rules.child(0),
            path,
        )?;

        let offsets = list.offsets().clone();
        ListArray::try_new(wanted_item.clone(), offsets, items, list.nulls().cloned())
            .map_err(|error| arrow_mismatch(error, path))
    }
}
