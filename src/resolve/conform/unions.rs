//! Finds the branch for values that go into a union, or come out of one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UnionArray, new_empty_array, new_null_array};
use arrow::compute::{concat, interleave};
use arrow::datatypes::{DataType, Field, FieldRef, UnionFields};
use arrow_avro::schema::AVRO_NAME_METADATA_KEY;

use super::{Conformer, Hints, Matching, mismatch};
use crate::error::{Error, Result};

/// The name of a record, enum or fixed type, without its namespace.
fn type_name(field: &Field) -> Option<&str> {
    field
        .metadata()
        .get(AVRO_NAME_METADATA_KEY)?
        .rsplit('.')
        .next()
}

fn no_branch(what: impl std::fmt::Display, path: &str) -> Error {
    mismatch(
        format!("the wanted schema has no branch for {what}; add one"),
        path,
    )
}

impl Hints {
    fn is_called(&self, name: &str) -> bool {
        self.type_names.iter().any(|own| own == name)
    }
}

impl Conformer {
    pub(super) fn out_of_union(
        &self,
        union: &UnionArray,
        wanted: &DataType,
        hints: &Hints,
        path: &str,
    ) -> Result<ArrayRef> {
        let convert = |(id, field): (i8, &FieldRef)| {
            let is_another_type = |name: &&str| {
                self.matching != Matching::Position
                    && !hints.type_names.is_empty()
                    && !hints.is_called(name)
            };
            let converted = match type_name(field).filter(is_another_type) {
                Some(name) => Err(no_branch(name, path)),
                None => self.array(field, union.child(id), wanted, hints, path),
            };
            Ok(unless_absent(converted, union, id)?.unwrap_or_else(|| new_empty_array(wanted)))
        };
        let branches = union
            .fields()
            .iter()
            .map(convert)
            .collect::<Result<Vec<_>>>()?;
        let slots: Vec<_> = (0..union.len())
            .map(|row| (branch_of(union, row), union.value_offset(row)))
            .collect();
        Ok(interleave(
            &Vec::from_iter(branches.iter().map(AsRef::as_ref)),
            &slots,
        )?)
    }

    pub(super) fn between_unions(
        &self,
        union: &UnionArray,
        wanted: &UnionFields,
        hints: &Hints,
        path: &str,
    ) -> Result<ArrayRef> {
        // What each wanted branch gets, and for each stored branch the id and the first slot that it goes to.
        let (mut parts, mut places) = (vec![Vec::<ArrayRef>::new(); wanted.len()], Vec::new());
        for (position, (id, field)) in union.fields().iter().enumerate() {
            let chosen = self.choose_branch(
                (Some(position), field),
                union.child(id),
                wanted,
                hints,
                path,
            );
            places.push(
                unless_absent(chosen, union, id)?.map_or((0, 0), |(index, values)| {
                    let start = parts[index].iter().map(|part| part.len()).sum();
                    parts[index].push(values);
                    (wanted[index].0, start)
                }),
            );
        }
        let place = |row| {
            let (id, start): (i8, usize) = places[branch_of(union, row)];
            let offset = i32::try_from(start + union.value_offset(row));
            Ok((
                id,
                offset.map_err(|_| {
                    mismatch(
                        "the batch is too long for a union; split it".to_owned(),
                        path,
                    )
                })?,
            ))
        };
        let (ids, offsets): (Vec<i8>, Vec<i32>) =
            (0..union.len()).map(place).collect::<Result<_>>()?;
        let child = |((_, field), parts): ((i8, &FieldRef), &Vec<ArrayRef>)| match parts.is_empty()
        {
            true => Ok(new_empty_array(field.data_type())),
            false => concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref))),
        };
        let children = wanted
            .iter()
            .zip(&parts)
            .map(child)
            .collect::<Result<_, _>>()?;
        Ok(Arc::new(UnionArray::try_new(
            wanted.clone(),
            ids.into(),
            Some(offsets.into()),
            children,
        )?))
    }

    pub(super) fn as_branch(
        &self,
        source: &Field,
        array: &ArrayRef,
        wanted: &UnionFields,
        hints: &Hints,
        path: &str,
    ) -> Result<ArrayRef> {
        let (index, values) = self.choose_branch((None, source), array, wanted, hints, path)?;
        let chosen = wanted[index].0;
        let null_id = wanted
            .iter()
            .find(|(_, field)| field.data_type().is_null())
            .map(|(id, _)| id);
        let nulls = array.logical_nulls();
        let id_of = |row| match nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            true => Ok(chosen),
            false => null_id.ok_or_else(|| no_branch("null", path)),
        };
        let child = |(id, field): (i8, &FieldRef)| match id {
            _ if id == chosen => values.clone(),
            _ => new_null_array(
                field.data_type(),
                if Some(id) == null_id { array.len() } else { 0 },
            ),
        };
        let ids = (0..array.len()).map(id_of).collect::<Result<Vec<_>>>()?;
        let (offsets, children) = (
            (0..).take(array.len()).collect(),
            wanted.iter().map(child).collect(),
        );
        Ok(Arc::new(UnionArray::try_new(
            wanted.clone(),
            ids.into(),
            Some(offsets),
            children,
        )?))
    }

    /// The position of the branch for `array`, and the values in that branch's type.
    ///
    /// A named type goes to its namesake. Another goes to its own type, or else to the first that can take it.
    fn choose_branch(
        &self,
        (position, source): (Option<usize>, &Field),
        array: &ArrayRef,
        wanted: &UnionFields,
        hints: &Hints,
        path: &str,
    ) -> Result<(usize, ArrayRef)> {
        let branches = || wanted.iter().map(|(_, field)| field).enumerate();
        let convert = |(index, field): (usize, &FieldRef)| {
            Ok((
                index,
                self.array(source, array, field.data_type(), hints.child(index), path)?,
            ))
        };
        let is_twin = |field: &Field| position.is_some() && field.name() == source.name();
        if let Some(name) = type_name(source) {
            let by_position = || {
                branches()
                    .nth(position?)
                    .filter(|_| self.matching == Matching::Position)
            };
            let namesake = branches().find(|(_, field)| is_twin(field));
            let namesake = namesake
                .or_else(|| branches().find(|(index, _)| hints.child(*index).is_called(name)));
            return namesake
                .or_else(by_position)
                .map_or_else(|| Err(no_branch(name, path)), convert);
        }
        let mut candidates: Vec<_> = branches()
            .filter(|(_, field)| !array.data_type().is_null() || field.data_type().is_null())
            .collect();
        candidates
            .sort_by_key(|(_, field)| (field.data_type() != array.data_type(), !is_twin(field)));
        candidates
            .into_iter()
            .find_map(|branch| convert(branch).ok())
            .ok_or_else(|| no_branch(array.data_type(), path))
    }
}

fn branch_of(union: &UnionArray, row: usize) -> usize {
    union
        .fields()
        .iter()
        .position(|(id, _)| id == union.type_id(row))
        .unwrap_or(0)
}

/// As in Avro, a branch that does not fit is an error only if it occurs.
fn unless_absent<T>(converted: Result<T>, union: &UnionArray, id: i8) -> Result<Option<T>> {
    if union.type_ids().contains(&id) {
        converted.map(Some)
    } else {
        Ok(converted.ok())
    }
}
