//! Checks an output against its input: always that it is whole, and on request row for row.

use arrow::array::RecordBatch;

use super::pipeline::Pipeline;
use super::setup::Rewrite;
use crate::avro::AvroReaderBuilder;
use crate::avro::container::Header;
use crate::error::{Error, ErrorKind, Result};
use crate::file::{BATCH_ROWS, Batches, InputFile, boxed};
use crate::policy::marks::Marks;
use crate::policy::{Decision, ReadOptions, RebaseMode};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::resolve::conform::{Conformer, Matching};
use crate::store::Entry;

/// What the footer of a file says, or its header and its framing.
struct Outline {
    rows: u64,
    source: InputFile,
    avro_header: Option<Header>,
}

impl Outline {
    fn of_output(output: &Entry) -> Result<Self> {
        Self::of(InputFile::open(
            output.open()?,
            Default::default(),
            Default::default(),
        )?)
    }

    fn of(source: InputFile) -> Result<Self> {
        let mut avro_header = None;
        let rows = match &source {
            InputFile::Parquet(file) => file.rows(),
            InputFile::Avro(input) => {
                let mut reader = input.read_through();
                avro_header
                    .insert(Header::read(&mut reader)?)
                    .count_records(&mut reader)?
            }
        };
        Ok(Self {
            rows,
            source,
            avro_header,
        })
    }
}

impl Rewrite<'_> {
    /// Checks that `output` has all the input's rows, and is stored as these options ask. It decodes no value.
    pub fn check_whole(&self, output: &Entry) -> Result<()> {
        let input = Outline::of(self.input.clone())?;
        let found = Outline::of_output(output).map_err(|error| unreadable(output, error))?;
        if found.rows != input.rows {
            return Err(differs(
                output,
                &format!("it has {} rows, not {}", found.rows, input.rows),
            ));
        }
        if let Some(header) = &found.avro_header
            && header.codec != self.avro_codec(input.avro_header.as_ref())?
        {
            return Err(differs(output, "it has another codec"));
        }
        if let InputFile::Parquet(file) = &found.source
            && let Pipeline::Chunks(copier, _) = self.prepare(std::io::sink())?
            && let Some(objection) = copier.objection_to(file.metadata.mended())
        {
            return Err(differs(output, objection));
        }
        Ok(())
    }

    /// Checks that `output` stores what the input's rows become, and is marked so.
    pub fn verify(&self, output: &Entry) -> Result<()> {
        let (decision, found) =
            read_as_stored(output).map_err(|error| unreadable(output, error))?;
        let is_marked_legacy = decision.datetime_rebase_mode() == RebaseMode::Legacy;
        if is_marked_legacy != (self.options.write.datetime_rebase_mode == RebaseMode::Legacy) {
            return Err(differs(output, "it is marked with the wrong calendar"));
        }

        let mut expected = Cursor {
            batches: self.rows_to_store()?,
            rest: None,
        };
        let mut found = Cursor {
            batches: found,
            rest: None,
        };
        let mut first_row = 0;
        loop {
            self.options.check_not_cancelled()?;
            let expected_rows = expected.rows_at_hand()?;
            let found_rows = found
                .rows_at_hand()
                .map_err(|error| unreadable(output, error))?;
            let rows = expected_rows.min(found_rows);
            let (Some(expected), Some(found)) = (expected.take(rows), found.take(rows)) else {
                return match expected_rows.max(found_rows) {
                    0 => Ok(()),
                    _ => Err(differs(output, "it has another number of rows")),
                };
            };
            if let Some(column) = first_difference(&expected, &found) {
                return Err(differs(
                    output,
                    &format!("in the {rows} rows from row {first_row} on"),
                )
                .in_column(&column));
            }
            first_row += rows;
        }
    }

    /// The input's rows as the output should store them.
    fn rows_to_store(&self) -> Result<Batches> {
        Ok(match self.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => {
                let batches = copier.file.read_all()?;
                let plan = copier.layout.plan;
                Box::new(batches.map(move |batch| plan.apply(batch?)))
            }
            Pipeline::ToParquet(batches, writer) => {
                Box::new(batches.map(move |batch| writer.encoded(batch?)))
            }
            Pipeline::ToAvro(batches, writer) => {
                Box::new(batches.map(move |batch| writer.preparation.apply(&batch?)))
            }
        })
    }
}

/// Hands out rows in slices of any length. Batches are bounded in bytes, so those of two files need not line up.
struct Cursor {
    batches: Batches,
    rest: Option<RecordBatch>,
}

impl Cursor {
    /// How many rows can be taken at once. It is 0 only at the end.
    fn rows_at_hand(&mut self) -> Result<usize> {
        while self.rest.as_ref().is_none_or(|rest| rest.num_rows() == 0) {
            self.rest = self.batches.next().transpose()?;
            if self.rest.is_none() {
                break;
            }
        }
        Ok(self.rest.as_ref().map_or(0, RecordBatch::num_rows))
    }

    /// `None` at the end.
    fn take(&mut self, rows: usize) -> Option<RecordBatch> {
        let batch = self.rest.take()?;
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        Some(batch.slice(0, rows))
    }
}

fn differs(output: &Entry, detail: &str) -> Error {
    let message = format!(
        "the output {} differs from what this input gives: {detail}",
        output.path().display()
    );
    Error::new(ErrorKind::InvalidFile, message).with_advice("set `overwrite` to convert it again")
}

fn unreadable(output: &Entry, error: Error) -> Error {
    if error.is_about_access() {
        return error.in_file(output.path());
    }
    differs(output, &error.to_string()).with_source(error)
}

/// How a file would be read, and its values without rebasing, with text as bytes.
fn read_as_stored(output: &Entry) -> Result<(Decision, Batches)> {
    let request = ReadRequest {
        raw_int96: true,
        text: TextHandling::AsBytes,
        ..ReadOptions::as_stored().into()
    };
    match InputFile::open(output.open()?, Default::default(), request)? {
        InputFile::Parquet(file) => {
            let marks = Marks::Parquet(file.metadata.mended().file_metadata());
            Ok((Decision::new(&marks, &ReadOptions::new()), file.read_all()?))
        }
        InputFile::Avro(input) => {
            let mut builder =
                AvroReaderBuilder::new().with_rebase_options(ReadOptions::as_stored());
            builder.keeps_text_as_bytes = true;
            builder.takes_wide_decimals_as_bytes = true;
            let reader = builder
                .with_batch_size(BATCH_ROWS)
                .build(input.read_through())?;
            let decision = Decision::new(&Marks::Avro(&reader.header.entries), &ReadOptions::new());
            Ok((decision, boxed(reader)))
        }
    }
}

/// The name of the first column whose values differ, whichever of its Arrow forms each side has.
fn first_difference(expected: &RecordBatch, found: &RecordBatch) -> Option<String> {
    let mut same_form = Conformer::new(found.schema(), Matching::Position);
    same_form.keeps_everything = true;
    let expected = match same_form.apply(expected) {
        Ok(expected) => expected,
        Err(error) => return Some(error.column().unwrap_or_default().to_owned()),
    };
    let column = (0..found.num_columns())
        .find(|column| expected.column(*column) != found.column(*column))?;
    Some(found.schema_ref().field(column).name().clone())
}
