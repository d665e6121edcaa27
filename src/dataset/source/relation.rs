//! The one schema under which the files of a dataset are a table.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use parquet::file::reader::Length;

use super::dataset::Dataset;
use crate::dataset::file::{InputFile, about_file};
use crate::dataset::store::Entry;
use crate::dataset::table::names::partitions_of;
use crate::dataset::table::{DataFile, FixedSchema};
use crate::error::{Error, ErrorKind, Result};
use crate::reader::decoding::ReadRequest;
use crate::schema_evolution::merge::SchemaMerger;
use crate::schema_evolution::names::LetterCase;

/// The footers beyond these are fetched a second time when their files are read.
const MOST_REMEMBERED_BYTES: usize = 256 << 20;

/// A dataset whose columns are known.
#[derive(Debug)]
pub(crate) struct ResolvedTable {
    pub dataset: Dataset,
    /// The columns that files store, and then the partition columns.
    pub schema: SchemaRef,
    /// The positions in `schema` in the order that users see. A Delta table may have partition columns anywhere.
    pub order: Vec<usize>,
    /// One row for each file.
    pub partitions: RecordBatch,
    /// Each schema that a file has, if all files are known to be Parquet.
    #[cfg_attr(not(feature = "datafusion"), expect(dead_code))]
    pub parquet_schemas: Option<Vec<Fields>>,
}

impl Dataset {
    /// The schema of the files together, and then the partition columns. It reads every footer, or a Delta table's log.
    ///
    /// Files may differ by added columns, by the letter case of names, by a widened number, and in the unit of a
    /// timestamp, of which the finest wins.
    ///
    /// # Errors
    /// If there is no file, one cannot be opened, or two give a column types that no third can hold.
    pub fn schema(&self) -> Result<SchemaRef> {
        let table = ResolvedTable::new(self.clone())?;
        Ok(Arc::new(table.schema.project(&table.order)?))
    }

    /// Works out [`Self::schema`] now, and keeps it. Every later scan has it, and so has each [`Shard`](super::Shard).
    ///
    /// Call it last, since a setting that can change the schema undoes it.
    ///
    /// ```
    /// use parquet_rebase::dataset::Dataset;
    ///
    /// let both = Dataset::open(["testdata/field/customers.parquet", "testdata/spark-2.4.8-int96.parquet"])?;
    /// let only_first = both.clone().with_fixed_schema()?.retain_files(|row, _| row == 0);
    /// assert_eq!(only_first.schema()?, both.schema()?);
    /// # Ok::<(), parquet_rebase::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::schema`].
    pub fn with_fixed_schema(self) -> Result<Self> {
        let table = ResolvedTable::new(self)?;
        Ok(Self {
            fixed_schema: Some(table.fixed_schema()),
            ..table.dataset
        })
    }

    /// How many rows fit into a batch of bounded size, judging by a few files that are spread over the dataset.
    #[cfg(feature = "datafusion")]
    pub(crate) fn sample_rows_per_batch(&self) -> Result<usize> {
        const MOST_FILES: usize = 16;
        let mut fewest = usize::MAX;
        let sample = self
            .files
            .iter()
            .step_by(self.files.len().div_ceil(MOST_FILES).max(1));
        // A log may rule a file out, so it is not opened. Our own scan reads those, and bounds its batches itself.
        for file in sample.filter(|file| file.logged.is_none()) {
            let rows = about_file(file.path(), || match InputFile::peek(&file.entry)? {
                InputFile::Parquet(parquet) => parquet.sample_rows_per_batch(),
                InputFile::Avro(_) => Ok(usize::MAX),
            })?;
            fewest = fewest.min(rows);
        }
        Ok(fewest)
    }

    fn outline(&self, file: &DataFile) -> Result<FileOutline> {
        let input = file.entry.open()?;
        let request = ReadRequest {
            whole_intervals: true,
            ..self.reading.rebase.clone().into()
        };
        let opened = InputFile::open(input.clone(), Default::default(), request, &self.reading)?;
        let is_avro = matches!(opened, InputFile::Avro(_));
        let mut schema = opened.schema()?;
        let data_end = match &opened {
            InputFile::Parquet(parquet) => parquet.data_end(),
            InputFile::Avro(_) => input.len(),
        };
        if self.reading.wall_clock
            && let Some(step) = file
                .read_settings(&self.reading, 1)?
                .wall_clock_step(&opened, &schema)
        {
            schema = step.output_schema(&schema)?;
        }
        let (remembering, remembered_bytes) = file.entry.remembering(&input, data_end);
        Ok(FileOutline {
            schema,
            is_avro,
            remembering,
            remembered_bytes,
        })
    }
}

/// What a table takes from one file before any row is read.
struct FileOutline {
    schema: SchemaRef,
    is_avro: bool,
    /// The file with its footer, which a scan then need not fetch again.
    remembering: Entry,
    remembered_bytes: usize,
}

impl ResolvedTable {
    pub fn new(dataset: Dataset) -> Result<Self> {
        let relation = Self::with_any_names(dataset)?;
        if let Some(name) = &relation.dataset.file_column {
            let fields = relation.schema.fields().iter();
            if fields
                .filter(|field| field.name().to_lowercase() == name.to_lowercase())
                .count()
                > 1
            {
                let error = Error::new(
                    ErrorKind::InvalidOption,
                    "the table has a column of this name already",
                );
                return Err(error
                    .with_advice("choose another `file_column`")
                    .in_column(name));
            }
        }
        Ok(relation)
    }

    fn with_any_names(mut dataset: Dataset) -> Result<Self> {
        if let Some(FixedSchema { schema, order, .. }) = dataset.known_schema()? {
            return Ok(Self {
                order,
                schema,
                partitions: dataset.partitions()?,
                dataset,
                parquet_schemas: None,
            });
        }
        dataset.require_files()?;
        let partitions = dataset.partitions()?;
        let partition_names = PartitionNames::of(&dataset.files);
        let mut merger = SchemaMerger::new(LetterCase::IsIgnored);
        let mut entries = Vec::with_capacity(dataset.files.len());
        let mut remembered_bytes = 0;
        let mut has_avro = false;
        dataset.work_in_order(
            |file| dataset.outline(file),
            |file, outline| -> Result<()> {
                let outline = outline?;
                let stored = about_file(file.path(), || {
                    partition_names.remove_from(&outline.schema, file)
                })?;
                merger.add(&file.path().to_string_lossy(), &stored)?;
                has_avro |= outline.is_avro;
                remembered_bytes += outline.remembered_bytes;
                if remembered_bytes <= MOST_REMEMBERED_BYTES {
                    entries.push(outline.remembering);
                }
                Ok(())
            },
        )?;
        for (file, entry) in dataset.files.iter_mut().zip(entries) {
            file.entry = entry;
        }

        let stored = merger.schema();
        let fields: Vec<FieldRef> = stored
            .fields()
            .iter()
            .chain(partitions.schema_ref().fields())
            .cloned()
            .collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, stored.metadata));
        let file_schemas = merger
            .distinct
            .into_iter()
            .map(|(_, fields)| fields)
            .collect();
        Ok(Self {
            dataset,
            order: (0..schema.fields().len()).collect(),
            schema,
            partitions,
            parquet_schemas: (!has_avro).then_some(file_schemas),
        })
    }

    pub(crate) fn fixed_schema(&self) -> FixedSchema {
        FixedSchema {
            schema: self.schema.clone(),
            partition_columns: self.partitions.num_columns(),
            order: self.order.clone(),
        }
    }

    /// The columns that files store.
    pub fn stored_fields(&self) -> Fields {
        self.schema.fields()[..self.schema.fields().len() - self.partitions.num_columns()].into()
    }
}

/// The names of the partition columns in lower case, each with the first file that lies in such a directory.
struct PartitionNames<'a>(HashMap<String, &'a Path>);

fn directory_names(file: &DataFile) -> impl Iterator<Item = String> {
    partitions_of(&file.relative)
        .into_iter()
        .map(|(name, _)| name.to_lowercase())
}

impl<'a> PartitionNames<'a> {
    fn of(files: &'a [DataFile]) -> Self {
        let mut names = HashMap::new();
        for file in files {
            for name in directory_names(file) {
                names.entry(name).or_insert(file.path());
            }
        }
        Self(names)
    }

    /// As in Spark, a directory's value wins over a column of the same name in the file.
    fn remove_from(&self, schema: &Schema, file: &DataFile) -> Result<Schema> {
        let own_directories: HashSet<String> = directory_names(file).collect();
        let mut fields = Vec::with_capacity(schema.fields().len());
        for field in schema.fields() {
            let name = field.name().to_lowercase();
            match self.0.get(&name) {
                None => fields.push(field.clone()),
                Some(_) if own_directories.contains(&name) => {}
                // No directory gives this file a value, and the stored one would be hidden.
                Some(other) => {
                    let message =
                        format!("is stored here, but is a partition of {}", other.display());
                    let error = Error::new(ErrorKind::SchemaMismatch, message)
                        .with_advice("read the two apart, or rewrite one");
                    return Err(error.in_column(field.name()));
                }
            }
        }
        Ok(Schema::new_with_metadata(fields, schema.metadata().clone()))
    }
}
