//! Encodes the chunks of one row group, each with `parquet`'s encoder or with ours.

use std::io::Write;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{FieldRef, Fields, Schema};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, PageStoreFactory,
    compute_leaves,
};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::SchemaDescriptor;

use super::chunk::{self, ChunkEncoder, Pieces};
use super::compatibility::Compatibility;
use super::layout::Layout;
use crate::arrays::leaves;
use crate::footer::retype::int96_as_bytes;

/// Starts row groups of one file.
#[derive(Debug)]
pub(crate) struct Encoders {
    stock: ArrowRowGroupWriterFactory,
    fields: Fields,
    /// For each leaf, whether it has been checked against the Parquet schema.
    is_checked: Vec<bool>,
    parquet: SchemaDescriptor,
    properties: WriterPropertiesPtr,
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    page_store: Arc<dyn PageStoreFactory>,
    /// Set if dates and timestamps get our own encoder.
    compatibility: Option<Compatibility>,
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
        let page_store = layout.page_store(page_store);
        Ok(Self {
            stock: stock_factory(&fields, &layout.parquet, &properties, &page_store)?,
            page_store,
            fields,
            is_checked,
            parquet: layout.parquet.clone(),
            properties,
            compatibility: layout.compatibility.clone(),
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
            stock: stock_factory(&fields, &parquet, &self.properties, &self.page_store)?,
            page_store: self.page_store.clone(),
            fields,
            is_checked,
            parquet,
            properties: self.properties.clone(),
            compatibility: self.compatibility.clone(),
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
        let stock_encoders = self.stock.create_column_writers(group)?;
        for (leaf, (stock, values)) in stock_encoders
            .into_iter()
            .zip(leaves::of(&self.fields))
            .enumerate()
        {
            if !self.is_checked[leaf] || !wanted(leaf) {
                encoders.push(None);
                continue;
            }
            let own = match &self.compatibility {
                Some(allowed) => chunk::encoder_for(
                    values.value_type(),
                    &self.parquet.column(leaf),
                    &self.properties,
                    allowed,
                )?,
                None => None,
            };
            encoders.push(Some(own.map_or_else(
                || LeafEncoder::Stock(Box::new(stock)),
                LeafEncoder::Own,
            )));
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
    page_store: &Arc<dyn PageStoreFactory>,
) -> Result<ArrowRowGroupWriterFactory> {
    let writable_schema = int96_as_bytes(parquet)?.root_schema_ptr();
    let stand_in = SerializedFileWriter::new(std::io::sink(), writable_schema, properties.clone())?;
    let stock =
        ArrowRowGroupWriterFactory::try_new(&stand_in, Arc::new(Schema::new(fields.clone())))?;
    Ok(stock.with_page_store_factory(page_store.clone()))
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
            .any(|encoder| matches!(encoder, Some(LeafEncoder::Stock(_))));
        let stock_leaves = if has_stock {
            compute_leaves(field, array)?
        } else {
            Vec::new()
        };
        for (leaf, encoder) in leaves.iter_mut().enumerate() {
            match encoder {
                Some(LeafEncoder::Stock(encoder)) => encoder.write(&stock_leaves[leaf])?,
                Some(LeafEncoder::Own(encoder)) => encoder.write(field, array, leaf)?,
                None => {}
            }
        }
        Ok(())
    }

    /// The sum of `size_of` over the leaves.
    pub fn size(&self, size_of: fn(&LeafEncoder) -> usize) -> usize {
        self.leaves.iter().flatten().map(size_of).sum()
    }
}

impl GroupEncoder {
    pub fn write(&mut self, column: usize, array: &ArrayRef) -> Result<()> {
        self.columns[column].write(array)
    }

    /// As [`ColumnEncoder::size`], for all columns.
    pub fn size(&self, size_of: fn(&LeafEncoder) -> usize) -> usize {
        self.columns.iter().map(|column| column.size(size_of)).sum()
    }

    /// One entry for each leaf of the file.
    pub fn into_leaves(self) -> impl Iterator<Item = Option<LeafEncoder>> {
        self.columns.into_iter().flat_map(|column| column.leaves)
    }
}

pub(crate) enum LeafEncoder {
    Stock(Box<ArrowColumnWriter>),
    Own(Box<dyn ChunkEncoder>),
}

impl LeafEncoder {
    pub fn encoded_size(&self) -> usize {
        match self {
            Self::Stock(encoder) => encoder.get_estimated_total_bytes(),
            Self::Own(encoder) => encoder.encoded_size(),
        }
    }

    pub fn memory_size(&self) -> usize {
        match self {
            Self::Stock(encoder) => encoder.memory_size(),
            Self::Own(encoder) => encoder.memory_size(),
        }
    }

    /// Encodes and compresses what is left.
    pub fn close(self) -> Result<EncodedLeaf> {
        Ok(match self {
            Self::Stock(encoder) => EncodedLeaf::Stock(Box::new(encoder.close()?)),
            Self::Own(encoder) => {
                let (pages, closed) = encoder.close()?;
                EncodedLeaf::Own(pages, Box::new(closed))
            }
        })
    }
}

/// A finished chunk, which is not yet in a file.
pub(crate) enum EncodedLeaf {
    Stock(Box<ArrowColumnChunk>),
    Own(Pieces, Box<ColumnCloseResult>),
}

impl EncodedLeaf {
    pub fn append_to<W: Write + Send>(self, group: &mut SerializedRowGroupWriter<W>) -> Result<()> {
        match self {
            Self::Stock(chunk) => chunk.append_to_row_group(group),
            Self::Own(pages, closed) => group.append_column(&pages, *closed),
        }
    }
}
