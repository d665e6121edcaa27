//! Encodes the chunks of one row group, INT96 ones included.

use std::io::Write;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{FieldRef, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, PageStoreFactory, compute_leaves};
use parquet::basic::Type as Physical;
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::Int96Type;
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::layout::Layout;
use super::levels;
use super::pages::Pages;
use crate::arrays::leaves;
use crate::footer::retype::int96_as_bytes;

/// Starts row groups of one file.
#[derive(Debug)]
pub(crate) struct Encoders {
    stock: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    parquet: SchemaDescriptor,
    properties: WriterPropertiesPtr,
}

impl Encoders {
    pub fn new(layout: &Layout, page_store: Option<Arc<dyn PageStoreFactory>>) -> Result<Self> {
        let (schema, properties) = (layout.plan.output_schema().clone(), Arc::new(layout.properties.clone()));
        // The stock factory wants a file writer, and a schema that it could write itself.
        let stand_in = SerializedFileWriter::new(
            std::io::sink(),
            int96_as_bytes(&layout.parquet)?.root_schema_ptr(),
            properties.clone(),
        )?;
        let stock = ArrowRowGroupWriterFactory::try_new(&stand_in, schema.clone())?;
        let stock = page_store.into_iter().fold(stock, ArrowRowGroupWriterFactory::with_page_store_factory);
        Ok(Self { stock, schema, parquet: layout.parquet.clone(), properties })
    }

    /// Encoders for the leaves that are `wanted`.
    pub fn start(&self, wanted: impl Fn(usize) -> bool) -> Result<GroupEncoder> {
        let choose = |(leaf, (stock, column)): (usize, (_, &ColumnDescPtr))| {
            wanted(leaf).then(|| match column.physical_type() {
                Physical::INT96 => {
                    LeafEncoder::Int96(Box::new(Int96Encoder::new(column.clone(), self.properties.clone())))
                }
                _ => LeafEncoder::Stock(Box::new(stock)),
            })
        };
        let encoders =
            self.stock.create_column_writers(0)?.into_iter().zip(self.parquet.columns()).enumerate().map(choose);
        let mut encoders = encoders.collect::<Vec<_>>().into_iter();
        let by_column =
            |field: &FieldRef| (field.clone(), encoders.by_ref().take(leaves::count(field.data_type())).collect());
        Ok(GroupEncoder { columns: self.schema.fields().iter().map(by_column).collect() })
    }
}

pub(crate) struct GroupEncoder {
    columns: Vec<(FieldRef, Vec<Option<LeafEncoder>>)>,
}

impl GroupEncoder {
    pub fn write(&mut self, column: usize, array: &ArrayRef) -> Result<()> {
        let (field, encoders) = &mut self.columns[column];
        let has_stock = encoders.iter().any(|encoder| matches!(encoder, Some(LeafEncoder::Stock(_))));
        let stock_leaves = if has_stock { compute_leaves(field, array)? } else { Vec::new() };
        for (leaf, encoder) in encoders.iter_mut().enumerate() {
            match encoder {
                Some(LeafEncoder::Stock(encoder)) => encoder.write(&stock_leaves[leaf])?,
                Some(LeafEncoder::Int96(encoder)) => encoder.write(levels::of_leaf(field, array, leaf)?)?,
                None => {}
            }
        }
        Ok(())
    }

    /// The sum of `stock` over the other leaves, and of an estimate for the INT96 ones.
    pub fn size(&self, stock: impl Fn(&ArrowColumnWriter) -> usize) -> usize {
        let size = |encoder: &LeafEncoder| match encoder {
            LeafEncoder::Stock(encoder) => stock(encoder),
            LeafEncoder::Int96(encoder) => encoder.estimated_size(),
        };
        self.columns.iter().flat_map(|(_, encoders)| encoders).flatten().map(size).sum()
    }

    /// One entry for each leaf of the file.
    pub fn into_leaves(self) -> impl Iterator<Item = Option<LeafEncoder>> {
        self.columns.into_iter().flat_map(|(_, encoders)| encoders)
    }
}

pub(crate) enum LeafEncoder {
    Stock(Box<ArrowColumnWriter>),
    Int96(Box<Int96Encoder>),
}

impl LeafEncoder {
    pub fn append_to<W: Write + Send>(self, group: &mut SerializedRowGroupWriter<W>) -> Result<()> {
        match self {
            Self::Stock(encoder) => encoder.close()?.append_to_row_group(group),
            Self::Int96(encoder) => {
                let close = encoder.writer.close()?;
                group.append_column(&encoder.pages.take()?, close)
            }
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
        Self { writer: ColumnWriterImpl::new(column, properties, Box::new(pages.clone())), pages, values: 0 }
    }

    fn write(&mut self, levels: levels::Levels) -> Result<()> {
        self.values += levels.values.len();
        self.writer.write_batch(&levels.values, Some(&levels.definition), levels.repetition.as_deref())?;
        Ok(())
    }

    /// The column writer does not tell what it holds back, which is everything while its dictionary is in use.
    fn estimated_size(&self) -> usize {
        const DICTIONARY_PAGE: usize = 1 << 20;
        match self.writer.get_total_bytes_written() as usize {
            0 => (self.values * 12).min(DICTIONARY_PAGE + self.values * 2),
            written => written,
        }
    }
}
