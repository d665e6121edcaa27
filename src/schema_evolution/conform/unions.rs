//! Finds the branch for values that go into a union, or come out of one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UnionArray, new_empty_array, new_null_array};
use arrow::compute::{concat, interleave};
use arrow::datatypes::{DataType, Field, UnionFields};
use arrow_avro::schema::AVRO_NAME_METADATA_KEY;

use super::{AvroFieldRules, Conformer, Matching, mismatch};
use crate::error::{Error, Result};

/// Values that need a branch in a wanted union.
#[derive(Clone, Copy)]
struct Incoming<'a> {
    field: &'a Field,
    values: &'a ArrayRef,
    /// Set if they are a branch of a union themselves.
    position: Option<usize>,
}

impl Incoming<'_> {
    /// Whether the values come from a branch with the same name as `branch`.
    fn is_twin_of(&self, branch: &Field) -> bool {
        self.position.is_some() && branch.name() == self.field.name()
    }
}

/// Where the values of a stored branch went in the wanted union.
#[derive(Clone, Copy, Default)]
struct Destination {
    type_id: i8,
    /// Several stored branches may share a wanted one, and then follow each other in it.
    first_slot: usize,
}

impl Conformer {
    /// Gives the values of every branch the one `wanted` type.
    pub(super) fn out_of_union(
        &self,
        union: &UnionArray,
        wanted: &DataType,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        let names_must_match = self.matching != Matching::Position && !rules.type_names.is_empty();
        let mut branches = Vec::with_capacity(union.fields().len());
        for (id, field) in union.fields().iter() {
            let converted = match type_name(field) {
                Some(name) if names_must_match && !rules.has_type_name(name) => {
                    Err(no_branch(name, path))
                }
                _ => self.conform(field, union.child(id), wanted, rules, path),
            };
            let converted = ignore_error_if_unused(converted, union, id)?;
            branches.push(converted.unwrap_or_else(|| new_empty_array(wanted)));
        }

        let slots: Vec<_> = (0..union.len())
            .map(|row| (branch_of(union, row), union.value_offset(row)))
            .collect();
        Ok(interleave(&borrowed(&branches), &slots)?)
    }

    /// Moves the values of every branch to the `wanted` branch that suits them.
    pub(super) fn between_unions(
        &self,
        union: &UnionArray,
        wanted: &UnionFields,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        // For each wanted branch, the arrays that it gets.
        let mut parts = vec![Vec::<ArrayRef>::new(); wanted.len()];
        let mut destinations = Vec::new();
        for (position, (id, field)) in union.fields().iter().enumerate() {
            let incoming = Incoming {
                field,
                values: union.child(id),
                position: Some(position),
            };
            let chosen = self.choose_branch(incoming, wanted, rules, path);
            let Some((index, values)) = ignore_error_if_unused(chosen, union, id)? else {
                // No row is in this branch, so nothing looks its destination up.
                destinations.push(Destination::default());
                continue;
            };
            destinations.push(Destination {
                type_id: wanted[index].0,
                first_slot: parts[index].iter().map(|part| part.len()).sum(),
            });
            parts[index].push(values);
        }

        let mut type_ids = Vec::with_capacity(union.len());
        let mut offsets = Vec::with_capacity(union.len());
        for row in 0..union.len() {
            let destination = destinations[branch_of(union, row)];
            let Ok(offset) = i32::try_from(destination.first_slot + union.value_offset(row)) else {
                let message = "the batch is too long for a union; split it";
                return Err(mismatch(message.to_owned(), path));
            };
            type_ids.push(destination.type_id);
            offsets.push(offset);
        }

        let mut children = Vec::with_capacity(wanted.len());
        for ((_, field), parts) in wanted.iter().zip(&parts) {
            if parts.is_empty() {
                children.push(new_empty_array(field.data_type()));
            } else {
                children.push(concat(&borrowed(parts))?);
            }
        }
        dense_union(wanted, type_ids, offsets, children)
    }

    /// Puts the values of `array` into one branch of the `wanted` union, and its nulls into another.
    pub(super) fn as_branch(
        &self,
        source: &Field,
        array: &ArrayRef,
        wanted: &UnionFields,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        let incoming = Incoming {
            field: source,
            values: array,
            position: None,
        };
        let (index, values) = self.choose_branch(incoming, wanted, rules, path)?;
        let chosen_id = wanted[index].0;
        let null_branch = wanted.iter().find(|(_, field)| field.data_type().is_null());
        let null_id = null_branch.map(|(id, _)| id);

        let nulls = array.logical_nulls();
        let mut type_ids = Vec::with_capacity(array.len());
        for row in 0..array.len() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                type_ids.push(chosen_id);
            } else {
                type_ids.push(null_id.ok_or_else(|| no_branch("null", path))?);
            }
        }

        // Both branches in use are as long as the array, so a row's offset is its own number.
        let offsets = (0..).take(array.len()).collect();
        let mut children = Vec::with_capacity(wanted.len());
        for (id, field) in wanted.iter() {
            if id == chosen_id {
                children.push(values.clone());
            } else {
                let len = if Some(id) == null_id { array.len() } else { 0 };
                children.push(new_null_array(field.data_type(), len));
            }
        }
        dense_union(wanted, type_ids, offsets, children)
    }

    /// The position of the branch for `incoming`, and the values in that branch's type.
    ///
    /// A named type goes to its namesake. Another goes to its own type, or else to the first that
    /// can take it.
    fn choose_branch(
        &self,
        incoming: Incoming,
        wanted: &UnionFields,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<(usize, ArrayRef)> {
        let convert = |index: usize| {
            let (_, branch) = &wanted[index];
            self.conform(
                incoming.field,
                incoming.values,
                branch.data_type(),
                rules.child(index),
                path,
            )
        };
        if let Some(name) = type_name(incoming.field) {
            let Some(index) = self.branch_of_named_type(incoming, name, wanted, rules) else {
                return Err(no_branch(name, path));
            };
            return Ok((index, convert(index)?));
        }
        for index in branches_by_preference(incoming, wanted) {
            if let Ok(values) = convert(index) {
                return Ok((index, values));
            }
        }
        Err(no_branch(incoming.values.data_type(), path))
    }

    fn branch_of_named_type(
        &self,
        incoming: Incoming,
        name: &str,
        wanted: &UnionFields,
        rules: &AvroFieldRules,
    ) -> Option<usize> {
        if let Some(twin) = wanted
            .iter()
            .position(|(_, branch)| incoming.is_twin_of(branch))
        {
            return Some(twin);
        }
        if let Some(namesake) =
            (0..wanted.len()).find(|index| rules.child(*index).has_type_name(name))
        {
            return Some(namesake);
        }
        if self.matching == Matching::Position {
            return incoming
                .position
                .filter(|position| *position < wanted.len());
        }
        None
    }
}

/// The positions to try for an unnamed type: first those of its own type, and then its twin.
fn branches_by_preference(incoming: Incoming, wanted: &UnionFields) -> Vec<usize> {
    let own_type = incoming.values.data_type();
    let mut positions: Vec<usize> = (0..wanted.len()).collect();
    if own_type.is_null() {
        // Nulls convert to any type, but belong only in the null branch.
        positions.retain(|index| wanted[*index].1.data_type().is_null());
    }
    positions.sort_by_key(|index| {
        let (_, branch) = &wanted[*index];
        (branch.data_type() != own_type, !incoming.is_twin_of(branch))
    });
    positions
}

/// The name of a record, enum or fixed type, without its namespace.
fn type_name(field: &Field) -> Option<&str> {
    let full_name = field.metadata().get(AVRO_NAME_METADATA_KEY)?;
    full_name.rsplit('.').next()
}

/// The position of the branch that `row` is in.
fn branch_of(union: &UnionArray, row: usize) -> usize {
    let type_id = union.type_id(row);
    union
        .fields()
        .iter()
        .position(|(id, _)| id == type_id)
        .unwrap_or(0)
}

/// As in Avro, a branch that does not fit is an error only if a row is in it.
fn ignore_error_if_unused<T>(
    converted: Result<T>,
    union: &UnionArray,
    id: i8,
) -> Result<Option<T>> {
    if union.type_ids().contains(&id) {
        converted.map(Some)
    } else {
        Ok(converted.ok())
    }
}

fn dense_union(
    fields: &UnionFields,
    type_ids: Vec<i8>,
    offsets: Vec<i32>,
    children: Vec<ArrayRef>,
) -> Result<ArrayRef> {
    let union = UnionArray::try_new(
        fields.clone(),
        type_ids.into(),
        Some(offsets.into()),
        children,
    )?;
    Ok(Arc::new(union))
}

fn borrowed(arrays: &[ArrayRef]) -> Vec<&dyn Array> {
    arrays.iter().map(AsRef::as_ref).collect()
}

fn no_branch(what: impl std::fmt::Display, path: &str) -> Error {
    let message = format!("the wanted schema has no branch for {what}; add one");
    mismatch(message, path)
}
