//! The one schema under which the files of a dataset are a table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use parquet::file::reader::Length;

use super::dataset::Dataset;
use crate::arrays::leaves;
use crate::dataset::file::{InputFile, about_file};
use crate::dataset::store::Entry;
use crate::dataset::table::names::partitions_of;
use crate::dataset::table::{DataFile, FixedSchema};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::reader::decoding::{ReadRequest, is_enum};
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
    /// As in a [`FixedSchema`].
    pub conflicts: BTreeMap<usize, Error>,
    /// Each schema that a file has, if all files are known to be Parquet that needs none of our own types.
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
        table.check_can_read(|_| true)?;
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
    /// As for [`Self::schema`], but a column whose types do not fit together fails only the scans that read it.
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
            true_types: true,
            ..self.reading.rebase.clone().into()
        };
        let opened = InputFile::open(input.clone(), Default::default(), request, &self.reading)?;
        let mut schema = opened.schema()?;
        let (mut needs_own_scan, mut int96_leaves, mut data_end) = (true, Vec::new(), input.len());
        if let InputFile::Parquet(parquet) = &opened {
            let columns = parquet.metadata.parquet_schema().columns();
            needs_own_scan = !parquet.encrypted_leaves.is_empty()
                || columns.iter().any(|column| is_enum(column));
            data_end = parquet.data_end();
            if self.reading.rebase.int96_unit.is_some() {
                let int96 = leaves::of(schema.fields())
                    .into_iter()
                    .zip(columns)
                    .filter(|(_, column)| Stored::of(column) == Some(Stored::Int96));
                int96_leaves.extend(int96.map(|(leaf, _)| leaf.path.to_lowercase()));
            }
        }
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
            needs_own_scan,
            int96_leaves,
            remembering,
            remembered_bytes,
        })
    }
}

/// What a table takes from one file before any row is read.
struct FileOutline {
    schema: SchemaRef,
    /// Whether DataFusion's Parquet scan could not read it as ours does.
    needs_own_scan: bool,
    /// Their paths in lower case, if the options give them a unit.
    int96_leaves: Vec<String>,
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
        if let Some(FixedSchema {
            schema,
            order,
            conflicts,
            ..
        }) = dataset.known_schema()?
        {
            return Ok(Self {
                conflicts,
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
        let mut needs_own_scan = false;
        let mut int96_leaves = HashSet::new();
        dataset.work_in_order(
            |file| dataset.outline(file),
            |file, outline| -> Result<()> {
                let outline = outline?;
                let stored = about_file(file.path(), || {
                    partition_names.remove_from(&outline.schema, file)
                })?;
                merger.add_what_fits(&file.path().to_string_lossy(), &stored)?;
                needs_own_scan |= outline.needs_own_scan;
                int96_leaves.extend(outline.int96_leaves);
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

        let mut stored = merger.schema();
        if let Some(unit) = dataset.reading.rebase.int96_unit {
            // Files of nanoseconds would else force those on INT96, which its sentinels do not fit.
            let mut types =
                leaves::of(&stored.fields)
                    .into_iter()
                    .map(|leaf| match leaf.value_type() {
                        DataType::Timestamp(TimeUnit::Nanosecond, zone)
                            if int96_leaves.contains(&leaf.path.to_lowercase()) =>
                        {
                            needs_own_scan = true;
                            Some(DataType::Timestamp(unit, zone.clone()))
                        }
                        _ => None,
                    });
            stored.fields = leaves::retyped(&stored.fields, &mut types);
        }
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
            parquet_schemas: (!needs_own_scan && merger.conflicts.is_empty())
                .then_some(file_schemas),
            conflicts: merger.conflicts,
        })
    }

    /// Fails if the files give a column that `is_read` types that no third can hold.
    pub fn check_can_read(&self, is_read: impl Fn(usize) -> bool) -> Result<()> {
        match self.conflicts.iter().find(|(column, _)| is_read(**column)) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub(crate) fn fixed_schema(&self) -> FixedSchema {
        FixedSchema {
            schema: self.schema.clone(),
            partition_columns: self.partitions.num_columns(),
            order: self.order.clone(),
            conflicts: self.conflicts.clone(),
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
