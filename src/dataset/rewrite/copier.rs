//! Converts a Parquet file by encoding the chunks that must change anew, and copying the rest byte for byte.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescriptor;

use super::chunk::Chunk;
use super::plan::{RewritePlan, request};
use super::properties::{CodecChoice, is_int96, keep_meaning_of_int96, properties_like};
use super::treatment::{self, Treatment, Treatments};
use crate::arrays::{BatchPlan, leaves};
use crate::dataset::file::ParquetFile;

use crate::dataset::parallel;
use crate::dataset::store::{Input, Order};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::damaged;
use crate::footer::page_check::PageCheck;
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{FooterKeys, SOURCE};
use crate::policy::{CreatedBy, RebaseMode, TimestampType};
use crate::reader::decoding::TextHandling;
use crate::writer::ArrowWriterOptions;
use crate::writer::compatibility::{Compatibility, FooterSink};
use crate::writer::encoder::{EncodedLeaf, Encoders};
use crate::writer::layout::Layout;
use crate::writer::options::WriterSpec;

/// A decoder and an encoder take tens of kilobytes even for one row, so a wide file is encoded in turns.
const MOST_COLUMNS_PER_TASK: usize = 256;

pub(crate) struct ChunkCopier {
    /// It gives INT96 raw, so that its nanoseconds are kept or noticed.
    pub file: ParquetFile,
    pub layout: Layout,
    codecs: CodecChoice,
}

/// What the row groups of one output share.
struct Copying {
    treatments: Treatments,
    encoders: Encoders,
    page_check: PageCheck,
    allowed: Compatibility,
    /// It expects the chunks that are copied.
    input: Input,
}

/// Some columns of one row group, which one thread encodes.
struct Task {
    group: usize,
    columns: Vec<usize>,
    ends_its_group: bool,
}

impl ChunkCopier {
    /// `file` is the input of `plan`.
    pub fn new(file: ParquetFile, plan: &RewritePlan) -> Result<Self> {
        let (options, name_mapping) = (plan.context.options, plan.name_mapping.as_ref());
        let codecs = CodecChoice {
            chosen: options
                .compression
                .map(|codec| codec.for_parquet())
                .transpose()?,
            for_spark_2_4: options.write.for_spark_2_4,
        };
        let footer = file.metadata.normalized();
        let has_arrow_schema = FooterKeys::Parquet(footer.file_metadata())
            .get(ARROW_SCHEMA_META_KEY)
            .is_some();
        let mut schema = footer.file_metadata().schema_descr().clone();
        if let Some(name_mapping) = name_mapping {
            schema = name_mapping.applied_to(&schema)?;
        }
        let writer_options = ArrowWriterOptions::new()
            .with_properties(properties_like(&file, codecs))
            .with_parquet_schema(schema)
            // An Arrow schema would lack the new ids.
            .with_skip_arrow_metadata(!has_arrow_schema || name_mapping.is_some())
            .with_rebase_options(plan.write.clone());
        let keeps_types = plan.is_in_place() && plan.spec.as_wall_clocks.is_none();
        let keeps_int96 = keeps_types || plan.write.int96_mode() == RebaseMode::Legacy;
        let with_text = file
            .metadata
            .with_request(&request(&plan.reading.rebase, TextHandling::ByParquet))?;
        let spec = WriterSpec {
            int96_becomes: Some(if keeps_int96 {
                TimestampType::Int96
            } else {
                TimestampType::Micros
            }),
            schema_with_text: Some(with_text.schema().clone()),
            narrows_decimals: codecs.chosen.is_some(),
            // The stamp goes last in the footer, and not into the Arrow schema.
            stamp: None,
            ..plan.spec.clone()
        };
        let mut layout = Layout::new(file.metadata.schema(), &writer_options, &spec)?;
        keep_meaning_of_int96(&file, &mut layout)?;
        if plan.is_in_place() && !options.write.for_spark_2_4 {
            refuse_narrowed_decimals(&file, &layout)?;
        }

        Ok(Self {
            file,
            layout,
            codecs,
        })
    }

    /// Does everything that can fail before a value is read.
    pub fn rehearse(&self) -> Result<(Treatments, Encoders)> {
        let treatments = Treatments::new(&self.file, &self.layout, self.codecs)?;
        let groups = 0..self.footer().num_row_groups();
        let is_ever_encoded = |leaf| {
            groups
                .clone()
                .any(|group| treatments.is_encoded(group, leaf))
        };
        let encoders = Encoders::new(&self.layout, is_ever_encoded, None)?;
        Ok((treatments, encoders))
    }

    fn footer(&self) -> &Arc<ParquetMetaData> {
        self.file.metadata.normalized()
    }

    /// Whether INT96 becomes a type that Hive 2 cannot read.
    pub fn drops_int96(&self) -> bool {
        let columns = self.footer().file_metadata().schema_descr().columns();
        let is_dropped = |(column, output): (&Arc<ColumnDescriptor>, &Arc<ColumnDescriptor>)| {
            is_int96(column) && !is_int96(output)
        };
        columns
            .iter()
            .zip(self.layout.parquet.columns())
            .any(is_dropped)
    }

    /// Whether the output would differ from the input in the type of a timestamp, or in anything that Spark 2.4 needs.
    pub fn changes_storage(&self) -> Result<bool> {
        let columns = self.footer().file_metadata().schema_descr().columns();
        for (column, output) in columns.iter().zip(self.layout.parquet.columns()) {
            let is_retyped = column.physical_type() != output.physical_type()
                || is_instant(column) != is_instant(output);
            let is_timestamp = is_instant(column) || is_instant(output);
            if is_timestamp && (is_retyped || Stored::of(column) != Stored::of(output)) {
                return Ok(true);
            }
        }
        if !self.codecs.for_spark_2_4 {
            return Ok(false);
        }
        let is_retyped = self.layout.leaves.iter().any(|leaf| leaf.parquet.is_some());
        Ok(is_retyped || !treatment::suits_spark_2_4(&self.file)?)
    }

    /// Why a file with the footer `output` is not what [`Self::write`] would give, as far as a footer shows.
    pub fn objection_to(&self, output: &ParquetMetaData) -> Option<&'static str> {
        let found = output.file_metadata().schema_descr().columns();
        let expected = self.layout.parquet.columns();
        let storage =
            |column: &Arc<ColumnDescriptor>| (column.physical_type(), column.type_length().max(0));
        if !found.iter().map(storage).eq(expected.iter().map(storage)) {
            return Some("a column is stored in another type");
        }
        let has_instants = |name| CreatedBy::new(name).is_like_parquet_mr();
        let expected_name = Some(self.layout.properties.created_by());
        if self.layout.has_int96()
            && has_instants(output.file_metadata().created_by()) != has_instants(expected_name)
        {
            return Some("Hive would read its INT96 as other wall clocks");
        }
        let mut chunks = output.row_groups().iter().flat_map(|group| group.columns());
        chunks
            .any(|chunk| self.codecs.of(chunk) != chunk.compression())
            .then_some("it has another codec")
    }

    /// Writes the whole file, and returns how many labels moved.
    pub fn write(&self, sink: impl Write + Send, stamp: &str, threads: usize) -> Result<usize> {
        let (treatments, encoders) = self.rehearse()?;
        let copied = treatments.copied_ranges(self.footer(), |_| true);
        let copying = Copying {
            treatments,
            encoders,
            allowed: self.layout.compatibility.clone().unwrap_or_default(),
            page_check: PageCheck::new(self.footer().clone(), false),
            input: self.file.input.expecting(copied, Order::InTurn),
        };

        let properties = Arc::new(self.layout.properties.clone());
        let mut output = SerializedFileWriter::new(
            self.layout.sink(sink),
            self.layout.parquet.root_schema_ptr(),
            properties,
        )?;
        let threads = self.file.useful_threads(threads);
        let mut encoded = Vec::new();
        let encode = |task: Task| Ok((self.encode(&task, &copying)?, task));
        parallel::try_each(
            self.tasks(&copying.treatments, threads),
            threads,
            encode,
            |(leaves, task)| {
                encoded.extend(leaves);
                if task.ends_its_group {
                    self.write_group(
                        task.group,
                        encoded.drain(..).collect(),
                        &copying,
                        &mut output,
                    )?;
                }
                Ok(())
            },
        )?;
        output.append_key_value_metadata(KeyValue::new(SOURCE.to_owned(), stamp.to_owned()));
        output.inner_mut().hold_back();
        output.into_inner()?.release()?;
        Ok(self.layout.moved_labels.load(Ordering::Relaxed))
    }

    /// The row groups in order, each in shares of the columns that have a leaf to change.
    fn tasks(&self, treatments: &Treatments, threads: usize) -> Vec<Task> {
        let leaves_by_column = leaves::ranges(self.file.metadata.schema().fields());
        let mut tasks = Vec::new();
        for (group, treatments) in treatments.0.iter().enumerate() {
            if self.file.rows_of(group) == 0 {
                continue;
            }
            let is_encoded = |column: &usize| {
                treatments[leaves_by_column[*column].clone()].contains(&Treatment::Encode)
            };
            let columns: Vec<usize> = (0..leaves_by_column.len()).filter(is_encoded).collect();
            let fewest_shares = columns.len().div_ceil(MOST_COLUMNS_PER_TASK);
            let shares = threads.min(columns.len()).max(fewest_shares).max(1);
            for share in 0..shares {
                let columns = columns
                    .iter()
                    .copied()
                    .skip(share)
                    .step_by(shares)
                    .collect();
                tasks.push(Task {
                    group,
                    columns,
                    ends_its_group: share == shares - 1,
                });
            }
        }
        tasks
    }

    /// `encoded` has the chunks that are not copied, by their leaf.
    fn write_group<W: Write + Send>(
        &self,
        group: usize,
        mut encoded: HashMap<usize, EncodedLeaf>,
        copying: &Copying,
        output: &mut SerializedFileWriter<FooterSink<W>>,
    ) -> Result<()> {
        let first_chunk = output.flushed_row_groups().len() * self.layout.leaves.len();
        let mut unindexed_pages = Vec::new();
        let mut writer = output.next_row_group()?;
        for (leaf, treatment) in copying.treatments.0[group].iter().enumerate() {
            if let Some(encoded) = encoded.remove(&leaf) {
                encoded.append_to(&mut writer)?;
            } else if let Treatment::Copy { values } = *treatment {
                let column = self.layout.parquet.column(leaf);
                let chunk = Chunk {
                    file: &self.file,
                    input: &copying.input,
                    page_check: &copying.page_check,
                    values,
                    group,
                    leaf,
                    allowed: &copying.allowed,
                    walked_pages: Mutex::default(),
                };
                let pages = chunk
                    .copy_to(&mut writer, column.clone())
                    .map_err(|error| error.in_column(&column.path().string()))?;
                unindexed_pages.extend(pages.map(|pages| (first_chunk + leaf, pages)));
            }
        }
        if writer.close()?.num_rows().unsigned_abs() != self.file.rows_of(group) {
            return Err(damaged(
                "a row group holds another number of rows than the footer says".to_owned(),
            ));
        }
        output.inner_mut().unindexed_pages.extend(unindexed_pages);
        Ok(())
    }

    /// Reads the columns of `task`, and encodes those of their leaves that change.
    fn encode(&self, task: &Task, copying: &Copying) -> Result<Vec<(usize, EncodedLeaf)>> {
        let Task { group, columns, .. } = task;
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let schema = self.file.metadata.schema();
        let leaves_by_column = leaves::ranges(schema.fields());
        let own_leaves: Vec<usize> = columns
            .iter()
            .flat_map(|column| leaves_by_column[*column].clone())
            .collect();
        let is_encoded =
            |position: usize| copying.treatments.is_encoded(*group, own_leaves[position]);
        let mut encoder = copying.encoders.of_columns(columns)?.start(0, is_encoded)?;

        let ops = own_leaves
            .iter()
            .map(|leaf| self.layout.leaves[*leaf].clone().into_op());
        let plan = BatchPlan::new(&schema.project(columns)?, ops.collect());
        let projection =
            ProjectionMask::roots(self.file.metadata.parquet_schema(), columns.iter().copied());
        let builder = self
            .file
            .builder_of_group(*group)
            .with_projection(projection);
        for batch in self.file.read(builder)? {
            let batch = plan.apply_if_needed(batch?)?;
            for (position, array) in batch.columns().iter().enumerate() {
                encoder.write(position, array)?;
            }
        }

        let mut encoded = Vec::new();
        for (leaf, encoder) in own_leaves.into_iter().zip(encoder.into_leaves()) {
            if let Some(encoder) = encoder {
                encoded.push((leaf, encoder.close()?));
            }
        }
        Ok(encoded)
    }
}

fn is_instant(column: &ColumnDescriptor) -> bool {
    match column.logical_type_ref() {
        Some(LogicalType::Timestamp(kind)) => kind.is_adjusted_to_u_t_c,
        _ => Stored::of(column).is_some_and(|stored| stored != Stored::Date),
    }
}

/// The files that stay as they are would then store the column otherwise.
fn refuse_narrowed_decimals(file: &ParquetFile, layout: &Layout) -> Result<()> {
    for (column, output) in file
        .metadata
        .parquet_schema()
        .columns()
        .iter()
        .zip(layout.parquet.columns())
    {
        let storage =
            |column: &ColumnDescriptor| (column.physical_type(), column.type_length().max(0));
        if column.converted_type() == ConvertedType::DECIMAL && storage(column) != storage(output) {
            let error = Error::new(
                ErrorKind::Unsupported,
                "encoding this decimal anew would change its stored type",
            );
            return Err(error
                .with_advice("leave `compression` out, or convert into a new directory")
                .in_column(&column.path().string()));
        }
    }
    Ok(())
}
