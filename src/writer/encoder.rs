//! Encodes the chunks of one row group, INT96 ones included.

use std::io::Write;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{FieldRef, Fields, Schema};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, PageStoreFactory,
    compute_leaves,
};
use parquet::basic::Type as Physical;
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::Int96Type;
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::float_order::drop_bounds_that_hide_nan;
use super::layout::Layout;
use super::levels;
use super::pages::{Pages, Pieces};
use crate::arrays::leaves;
use crate::footer::retype::int96_as_bytes;

const INT96_BYTES: usize = 12;
/// The size at which `parquet` gives a dictionary up, by default.
const DICTIONARY_PAGE_BYTES: usize = 1 << 20;
const DICTIONARY_INDEX_BYTES: usize = 2;

/// Starts row groups of one file.
#[derive(Debug)]
pub(crate) struct Encoders {
    stock: ArrowRowGroupWriterFactory,
    fields: Fields,
    /// For each leaf, whether it has been checked against the Parquet schema.
    is_checked: Vec<bool>,
    parquet: SchemaDescriptor,
    properties: WriterPropertiesPtr,
    floats_have_type_order: bool,
}

impl Encoders {
    /// Only the leaves for which `is_encoded` holds will get an encoder. It fails if one does not fit the schema.
    pub fn new(
        layout: &Layout,
        is_encoded: impl Fn(usize) -> bool,
        page_store: Option<Arc<dyn PageStoreFactory>>,
    ) -> Result<Self> {
        let fields = layout.fit.checked_fields(&is_encoded)?.clone();
        let is_checked = (0..layout.leaves.len()).map(is_encoded).collect();
        let properties = Arc::new(layout.properties.clone());
        Ok(Self {
            stock: stock_factory(&fields, &layout.parquet, &properties, page_store)?,
            fields,
            is_checked,
            parquet: layout.parquet.clone(),
            properties,
            floats_have_type_order: layout.floats_have_type_order,
        })
    }

    /// The encoders of some top-level columns. Their columns and leaves are numbered anew, from 0.
    #[cfg(feature = "dataset")]
    pub fn of_columns(&self, columns: &[usize]) -> Result<Self> {
        let root = self.parquet.root_schema();
        let leaves_by_column = leaves::ranges(&self.fields);
        let mut nodes = Vec::new();
        let mut fields = Vec::new();
        let mut is_checked = Vec::new();
        for column in columns {
            nodes.push(root.get_fields()[*column].clone());
            fields.push(self.fields[*column].clone());
            is_checked.extend(&self.is_checked[leaves_by_column[*column].clone()]);
        }
        let fields = Fields::from(fields);
        let root = parquet::schema::types::Type::group_type_builder(root.name()).with_fields(nodes);
        let parquet = SchemaDescriptor::new(Arc::new(root.build()?));
        Ok(Self {
            stock: stock_factory(&fields, &parquet, &self.properties, None)?,
            fields,
            is_checked,
            parquet,
            properties: self.properties.clone(),
            floats_have_type_order: self.floats_have_type_order,
        })
    }

    /// Encodes with the factory of `parquet`'s own writer for `layout`, which alone has the keys of an encrypted file.
    pub fn with_stock(layout: &Layout, stock: ArrowRowGroupWriterFactory) -> Result<Self> {
        Ok(Self {
            stock,
            ..Self::new(layout, |_| true, None)?
        })
    }

    /// Encoders for those of the checked leaves that are `wanted` in this row group.
    ///
    /// Only encryption depends on the number of the `group`.
    pub fn start(&self, group: usize, wanted: impl Fn(usize) -> bool) -> Result<GroupEncoder> {
        let mut encoders = Vec::with_capacity(self.is_checked.len());
        for (leaf, stock) in self
            .stock
            .create_column_writers(group)?
            .into_iter()
            .enumerate()
        {
            let column = self.parquet.column(leaf);
            if !self.is_checked[leaf] || !wanted(leaf) {
                encoders.push(None);
            } else if column.physical_type() == Physical::INT96 {
                let encoder = Int96Encoder::new(column, self.properties.clone());
                encoders.push(Some(LeafEncoder::Int96(Box::new(encoder))));
            } else {
                encoders.push(Some(LeafEncoder::Stock {
                    encoder: Box::new(stock),
                    has_type_order: self.floats_have_type_order,
                }));
            }
        }

        let mut encoders = encoders.into_iter();
        let mut columns = Vec::with_capacity(self.fields.len());
        for field in &self.fields {
            let own = encoders
                .by_ref()
                .take(leaves::count(field.data_type()))
                .collect();
            columns.push(ColumnEncoder {
                field: field.clone(),
                leaves: own,
            });
        }
        Ok(GroupEncoder { columns })
    }
}

/// It wants a file writer, and a schema that it could write itself.
fn stock_factory(
    fields: &Fields,
    parquet: &SchemaDescriptor,
    properties: &WriterPropertiesPtr,
    page_store: Option<Arc<dyn PageStoreFactory>>,
) -> Result<ArrowRowGroupWriterFactory> {
    let writable_schema = int96_as_bytes(parquet)?.root_schema_ptr();
    let stand_in = SerializedFileWriter::new(std::io::sink(), writable_schema, properties.clone())?;
    let stock =
        ArrowRowGroupWriterFactory::try_new(&stand_in, Arc::new(Schema::new(fields.clone())))?;
    Ok(match page_store {
        Some(page_store) => stock.with_page_store_factory(page_store),
        None => stock,
    })
}

pub(crate) struct GroupEncoder {
    pub(super) columns: Vec<ColumnEncoder>,
}

pub(super) struct ColumnEncoder {
    field: FieldRef,
    /// `None` for a leaf that is not encoded.
    pub leaves: Vec<Option<LeafEncoder>>,
}

impl ColumnEncoder {
    pub fn write(&mut self, array: &ArrayRef) -> Result<()> {
        let Self { field, leaves } = self;
        let has_stock = leaves
            .iter()
            .any(|encoder| matches!(encoder, Some(LeafEncoder::Stock { .. })));
        let stock_leaves = if has_stock {
            compute_leaves(field, array)?
        } else {
            Vec::new()
        };
        for (leaf, encoder) in leaves.iter_mut().enumerate() {
            match encoder {
                Some(LeafEncoder::Stock { encoder, .. }) => encoder.write(&stock_leaves[leaf])?,
                Some(LeafEncoder::Int96(encoder)) => {
                    encoder.write(levels::of_leaf(field, array, leaf)?)?
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The sum of `stock_size` over the other leaves, and of an estimate for the INT96 ones.
    pub fn size(&self, stock_size: impl Fn(&ArrowColumnWriter) -> usize) -> usize {
        let mut size = 0;
        for encoder in self.leaves.iter().flatten() {
            size += match encoder {
                LeafEncoder::Stock { encoder, .. } => stock_size(encoder),
                LeafEncoder::Int96(encoder) => encoder.estimated_size(),
            };
        }
        size
    }
}

impl GroupEncoder {
    pub fn write(&mut self, column: usize, array: &ArrayRef) -> Result<()> {
        self.columns[column].write(array)
    }

    /// As [`ColumnEncoder::size`], for all columns.
    pub fn size(&self, stock_size: impl Fn(&ArrowColumnWriter) -> usize) -> usize {
        self.columns
            .iter()
            .map(|column| column.size(&stock_size))
            .sum()
    }

    /// One entry for each leaf of the file.
    pub fn into_leaves(self) -> impl Iterator<Item = Option<LeafEncoder>> {
        self.columns.into_iter().flat_map(|column| column.leaves)
    }
}

pub(crate) enum LeafEncoder {
    Stock {
        encoder: Box<ArrowColumnWriter>,
        has_type_order: bool,
    },
    Int96(Box<Int96Encoder>),
}

impl LeafEncoder {
    /// Encodes and compresses what is left.
    pub fn close(self) -> Result<EncodedLeaf> {
        Ok(match self {
            Self::Stock {
                encoder,
                has_type_order,
            } => {
                let mut chunk = encoder.close()?;
                if has_type_order {
                    drop_bounds_that_hide_nan(chunk.close_mut())?;
                }
                EncodedLeaf::Stock(Box::new(chunk))
            }
            Self::Int96(encoder) => {
                let closed = encoder.writer.close()?;
                EncodedLeaf::Int96(encoder.pages.take()?, Box::new(closed))
            }
        })
    }
}

/// A finished chunk, which is not yet in a file.
pub(crate) enum EncodedLeaf {
    Stock(Box<ArrowColumnChunk>),
    Int96(Pieces, Box<ColumnCloseResult>),
}

impl EncodedLeaf {
    pub fn append_to<W: Write + Send>(self, group: &mut SerializedRowGroupWriter<W>) -> Result<()> {
        match self {
            Self::Stock(chunk) => chunk.append_to_row_group(group),
            Self::Int96(pages, closed) => group.append_column(&pages, *closed),
        }
    }
}

pub(crate) struct Int96Encoder {
    writer: ColumnWriterImpl<'static, Int96Type>,
    pages: Pages,
    values: usize,
}

impl Int96Encoder {
    fn new(column: ColumnDescPtr, properties: WriterPropertiesPtr) -> Self {
        let pages = Pages::new();
        let writer = ColumnWriterImpl::new(column, properties, Box::new(pages.clone()));
        Self {
            writer,
            pages,
            values: 0,
        }
    }

    fn write(&mut self, levels: levels::Levels) -> Result<()> {
        self.values += levels.values.len();
        self.writer.write_batch(
            &levels.values,
            Some(&levels.definition),
            levels.repetition.as_deref(),
        )?;
        Ok(())
    }

    /// The column writer does not tell what it holds back, which is everything while its dictionary is in use.
    fn estimated_size(&self) -> usize {
        let written = self.writer.get_total_bytes_written() as usize;
        if written > 0 {
            return written;
        }
        let as_plain = self.values * INT96_BYTES;
        as_plain.min(DICTIONARY_PAGE_BYTES + self.values * DICTIONARY_INDEX_BYTES)
    }
}
