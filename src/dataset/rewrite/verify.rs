//! Checks an output against its input: always that it is whole, and on request row for row.

use super::pipeline::Pipeline;
use super::setup::Rewrite;
use crate::avro::container::Header;
use crate::dataset::compare::{Side, Tolerance, Verdict, compare};
use crate::dataset::file::{InputFile, ReadSettings};
use crate::dataset::store::Entry;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};

const CONVERT_AGAIN: &str = "set `overwrite` to convert it again";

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
            && let Some(objection) = copier.objection_to(file.metadata.normalized())
        {
            return Err(differs(output, objection));
        }
        Ok(())
    }

    /// Checks that the rows of `output`, read by its own footer, mean what those of the input do.
    pub fn verify(&self, output: &Entry) -> Result<()> {
        let input = DataFile {
            entry: self.original.clone(),
            ..self.file.clone()
        };
        let reading = ReadSettings {
            rebase: self.read_options.clone(),
            ..self.dataset.reading.clone()
        };
        let old = if self.options.is_in_place {
            Side::of_live_rows(&input, &reading)?
        } else {
            Side::in_table(&input, &reading)?
        };
        let new = Side::of_entry(output, &ReadSettings::default())
            .map_err(|error| unreadable(output, error))?;

        let write = &self.options.write;
        let tolerance = Tolerance {
            to_wall_clocks: reading.wall_clock,
            to_instants_in: write
                .output_time_zone
                .clone()
                .filter(|_| write.zoneless_as_wall_clock),
            truncates: write.allow_truncation,
            through_hybrid_in: write.output_time_zone.clone().filter(|_| write.is_legacy()),
        };
        let threads = self.dataset.encoding_threads_per_file();
        match compare(&old, &new, &tolerance, threads, &|| {
            self.options.check_not_cancelled()
        }) {
            Ok(Verdict::Same(_)) => Ok(()),
            Ok(Verdict::Differs(error)) if self.options.is_in_place => {
                Err(error.with_advice("the original stays; please report this"))
            }
            Ok(Verdict::Differs(error)) => Err(error.with_advice(CONVERT_AGAIN)),
            Err(error) if error.file() == Some(output.path()) && !self.options.is_in_place => {
                Err(unreadable(output, error))
            }
            Err(error) => Err(error),
        }
    }
}

fn differs(output: &Entry, detail: &str) -> Error {
    let message = format!(
        "the output {} differs from what this input gives: {detail}",
        output.path().display()
    );
    Error::new(ErrorKind::InvalidFile, message).with_advice(CONVERT_AGAIN)
}

fn unreadable(output: &Entry, error: Error) -> Error {
    if error.is_about_access() {
        return error.in_file(output.path());
    }
    differs(output, &error.to_string()).with_source(error)
}
