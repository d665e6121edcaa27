//! Gives arrays another schema without changing a value: Avro's resolution, and folders whose files differ.

mod matching;
mod unions;
mod values;

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, SchemaRef};

use crate::arrays::leaves::{self, value_type};
use crate::arrays::walk::flatten;
use crate::error::{Error, ErrorKind, Result};
pub(crate) use matching::Matching;
use matching::SourceFinder;

/// What an Avro schema says about a wanted field beyond its Arrow type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    /// The position of its source, or that it has none, if that is settled already.
    pub source: Option<Option<usize>>,
    pub aliases: Vec<String>,
    /// One row.
    pub default: Option<ArrayRef>,
    pub symbols: Option<Vec<String>>,
    pub default_symbol: Option<String>,
    /// The name and the aliases of a record, enum or fixed type, without namespaces.
    pub type_names: Vec<String>,
    /// In the order of [`leaves::children`].
    pub children: Vec<Hints>,
}

impl Hints {
    fn child(&self, index: usize) -> &Self {
        static NONE: Hints = Hints {
            source: None,
            aliases: Vec::new(),
            default: None,
            symbols: None,
            default_symbol: None,
            type_names: Vec::new(),
            children: Vec::new(),
        };
        self.children.get(index).unwrap_or(&NONE)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Conformer {
    pub wanted: SchemaRef,
    pub hints: Hints,
    pub matching: Matching,
    /// Whether a source field that nothing wants is an error, as it is when writing.
    pub keeps_everything: bool,
    pub allows_truncation: bool,
}

fn mismatch(message: String, path: &str) -> Error {
    Error::new(ErrorKind::SchemaMismatch, message).in_column(path)
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.to_owned()
    } else {
        format!("{path}.{name}")
    }
}

impl Conformer {
    pub fn new(wanted: SchemaRef, matching: Matching) -> Self {
        Self {
            wanted,
            hints: Hints::default(),
            matching,
            keeps_everything: false,
            allows_truncation: false,
        }
    }

    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let source = Source {
            fields: batch.schema_ref().fields(),
            arrays: batch.columns(),
            rows: batch.num_rows(),
        };
        let columns = self.fields(&source, self.wanted.fields(), &self.hints, "")?;
        if let Some((field, _)) = self
            .wanted
            .fields()
            .iter()
            .zip(&columns)
            .find(|(field, array)| !field.is_nullable() && array.null_count() > 0)
        {
            return Err(mismatch(
                "holds a null, which the wanted schema does not allow; make it nullable".to_owned(),
                field.name(),
            ));
        }
        Ok(RecordBatch::try_new_with_options(
            self.wanted.clone(),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(source.rows)),
        )?)
    }

    /// The columns of `source` that the wanted `columns` need, and a conformer from just those to just these.
    pub fn project(&self, source: &Fields, columns: &[usize]) -> Result<(Vec<usize>, Self)> {
        let wanted = Arc::new(self.wanted.project(columns)?);
        let finder = SourceFinder::new(self.matching, source, self.wanted.fields());
        let (mut sources, mut hints) = (Vec::new(), Hints::default());
        for (column, field) in columns.iter().zip(wanted.fields()) {
            let found = finder.find(*column, field, self.hints.child(*column))?;
            hints.children.push(Hints {
                source: Some(found.map(|_| sources.len())),
                ..self.hints.child(*column).clone()
            });
            sources.extend(found);
        }
        Ok((
            sources,
            Self {
                wanted,
                hints,
                ..*self
            },
        ))
    }

    fn fields(
        &self,
        source: &Source,
        wanted: &Fields,
        hints: &Hints,
        path: &str,
    ) -> Result<Vec<ArrayRef>> {
        let finder = SourceFinder::new(self.matching, source.fields, wanted);
        let mut is_used = vec![false; source.fields.len()];
        let resolve = |(position, field): (usize, &FieldRef)| {
            let (hints, path) = (hints.child(position), join(path, field.name()));
            match (finder.find(position, field, hints)?, &hints.default) {
                (Some(index), _) => {
                    is_used[index] = true;
                    self.array(
                        &source.fields[index],
                        &source.arrays[index],
                        field.data_type(),
                        hints,
                        &path,
                    )
                }
                (None, Some(default)) => Ok(take(
                    default,
                    &UInt32Array::from(vec![0; source.rows]),
                    None,
                )?),
                (None, None) if field.is_nullable() => {
                    Ok(new_null_array(field.data_type(), source.rows))
                }
                (None, None) => Err(mismatch(
                    "the data lacks this required field; give it a default, or make it nullable"
                        .to_owned(),
                    &path,
                )),
            }
        };
        let arrays = wanted
            .iter()
            .enumerate()
            .map(resolve)
            .collect::<Result<_>>()?;
        match is_used
            .iter()
            .position(|is_used| self.keeps_everything && !is_used)
        {
            Some(lost) => Err(mismatch(
                "the Avro schema has no place for this field; add one, or drop it".to_owned(),
                &join(path, source.fields[lost].name()),
            )),
            None => Ok(arrays),
        }
    }

    fn array(
        &self,
        source: &Field,
        array: &ArrayRef,
        wanted: &DataType,
        hints: &Hints,
        path: &str,
    ) -> Result<ArrayRef> {
        use DataType::*;
        let in_column =
            |error| Error::new(ErrorKind::SchemaMismatch, format!("{error}")).in_column(path);
        let checked_cast = |array: &dyn Array, to: &DataType| {
            cast_with_options(
                array,
                to,
                &CastOptions {
                    safe: false,
                    ..Default::default()
                },
            )
        };
        if array.data_type() == wanted
            && leaves::children(wanted).is_none()
            && hints.symbols.is_none()
        {
            return Ok(array.clone());
        }
        let array = &flatten(array.clone())?;
        match (array.data_type(), wanted) {
            (Union(..), Union(fields, _)) => {
                self.between_unions(array.as_union(), fields, hints, path)
            }
            (Union(..), _) => self.out_of_union(array.as_union(), wanted, hints, path),
            (_, Union(fields, _)) => self.as_branch(source, array, fields, hints, path),
            (Null, _) => Ok(new_null_array(wanted, array.len())),
            (Struct(fields), Struct(wanted)) => {
                let source = Source {
                    fields,
                    arrays: array.as_struct().columns(),
                    rows: array.len(),
                };
                let children = self.fields(&source, wanted, hints, path)?;
                Ok(Arc::new(
                    StructArray::try_new_with_length(
                        wanted.clone(),
                        children,
                        array.nulls().cloned(),
                        array.len(),
                    )
                    .map_err(in_column)?,
                ))
            }
            (Map(..), Map(entries, sorted)) => {
                let (map, DataType::Struct(pair)) = (array.as_map(), entries.data_type()) else {
                    return Ok(array.clone());
                };
                let part = |(index, field): (usize, &FieldRef)| {
                    let source = map.entries();
                    self.array(
                        &source.fields()[index],
                        source.column(index),
                        field.data_type(),
                        hints.child(0).child(index),
                        path,
                    )
                };
                let parts = StructArray::try_new(
                    pair.clone(),
                    pair.iter().enumerate().map(part).collect::<Result<_>>()?,
                    None,
                )
                .map_err(in_column)?;
                Ok(Arc::new(
                    MapArray::try_new(
                        entries.clone(),
                        map.offsets().clone(),
                        parts,
                        map.nulls().cloned(),
                        *sorted,
                    )
                    .map_err(in_column)?,
                ))
            }
            (from, to)
                if let (Some(item), Some(wanted_item)) = (list_item(from), list_item(to)) =>
            {
                let list = checked_cast(array, &List(item.clone())).map_err(in_column)?;
                let list = list.as_list::<i32>();
                let items = self.array(
                    item,
                    list.values(),
                    wanted_item.data_type(),
                    hints.child(0),
                    path,
                )?;
                let list = ListArray::try_new(
                    wanted_item.clone(),
                    list.offsets().clone(),
                    items,
                    list.nulls().cloned(),
                )
                .map_err(in_column)?;
                checked_cast(&list, to).map_err(in_column)
            }
            (Timestamp(_, zone), Timestamp(_, wanted_zone))
                if zone.is_some() == wanted_zone.is_some() =>
            {
                values::rescale(array, wanted, self.allows_truncation, path)
            }
            (Utf8 | LargeUtf8 | Utf8View, _) if let Some(symbols) = &hints.symbols => {
                values::enumerate(array, symbols, hints, path)
            }
            (from, to) if let Some(scale) = values::relabelled_scale(from, to) => {
                values::relabel(array, scale, to, path)
            }
            (from, to) if values::is_promotion(from, value_type(to)) => {
                checked_cast(array, to).map_err(in_column)
            }
            (from, to) => Err(mismatch(
                format!(
                    "the data has the type {from}, which cannot become the wanted {to}; change the wanted schema"
                ),
                path,
            )),
        }
    }
}

struct Source<'a> {
    fields: &'a Fields,
    arrays: &'a [ArrayRef],
    rows: usize,
}

fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    if let List(item)
    | LargeList(item)
    | ListView(item)
    | LargeListView(item)
    | FixedSizeList(item, _) = data_type
    {
        Some(item)
    } else {
        None
    }
}
