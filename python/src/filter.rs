//! Builds a predicate from the nested tuples of `_filters.py`.

use parquet_rebase::arrow::ipc;
use parquet_rebase::calendar::Label;
use parquet_rebase::{Column, Literal, Predicate};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::Result;

pub struct Filter(pub Predicate);

impl FromPyObject<'_, '_> for Filter {
    type Error = PyErr;

    fn extract(node: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(predicate(&node)?))
    }
}

fn predicate(node: &Bound<'_, PyAny>) -> Result<Predicate> {
    let (kind, operands): (String, Bound<'_, PyAny>) = node.extract()?;
    match kind.as_str() {
        "sql" => Ok(operands.extract::<String>()?.parse()?),
        "not" => Ok(!predicate(&operands)?),
        "and" | "or" => {
            let is_and = kind == "and";
            let mut joined = Predicate::from(is_and);
            for term in operands.try_iter()? {
                let term = predicate(&term?)?;
                joined = if is_and {
                    joined.and(term)
                } else {
                    joined.or(term)
                };
            }
            Ok(joined)
        }
        _ => test(&kind, &operands),
    }
}

fn test(kind: &str, operands: &Bound<'_, PyAny>) -> Result<Predicate> {
    let (path, values): (Vec<String>, Vec<Bound<'_, PyAny>>) = operands.extract()?;
    let mut names = path.into_iter();
    let mut column = Column::new(names.next().unwrap_or_default());
    for name in names {
        column = column.field(name);
    }
    let literals = values.iter().map(literal).collect::<Result<Vec<_>>>()?;
    Ok(match (kind, literals.as_slice()) {
        ("is null", []) => column.is_null(),
        ("<", [value]) => column.lt(value.clone()),
        ("<=", [value]) => column.lt_eq(value.clone()),
        (">", [value]) => column.gt(value.clone()),
        (">=", [value]) => column.gt_eq(value.clone()),
        ("in", _) => column.is_in(literals),
        _ => return Err(PyValueError::new_err(format!("{kind:?} is not a test")).into()),
    })
}

fn literal(tagged: &Bound<'_, PyAny>) -> Result<Literal> {
    let (kind, value): (String, Bound<'_, PyAny>) = tagged.extract()?;
    Ok(match kind.as_str() {
        "null" => Literal::NULL,
        "boolean" => value.extract::<bool>()?.into(),
        "number" => Literal::number(&value.extract::<String>()?)?,
        "float" => value.extract::<f64>()?.into(),
        "text" => value.extract::<String>()?.into(),
        "bytes" => value.extract::<Vec<u8>>()?.into(),
        "date" => Label::date(value.extract()?).into(),
        "wall clock" => Label::wall_clock(value.extract()?).into(),
        "instant" => Label::instant(value.extract()?).into(),
        _ => return Err(PyValueError::new_err(format!("{kind:?} is not a kind of value")).into()),
    })
}

/// The metadata of the schema in an Arrow IPC file, in order and with repeated keys, which pyarrow's own getter drops.
#[pyfunction]
pub fn ipc_schema_metadata(file: &[u8]) -> Option<Vec<(String, String)>> {
    let (before, trailer) = file.split_last_chunk::<10>()?;
    let footer_bytes = ipc::reader::read_footer_length(*trailer).ok()?;
    let footer = ipc::root_as_footer(&before[before.len().checked_sub(footer_bytes)?..]).ok()?;
    let mut pairs = Vec::new();
    for pair in footer.schema()?.custom_metadata()? {
        pairs.push((pair.key()?.to_owned(), pair.value()?.to_owned()));
    }
    Some(pairs)
}
