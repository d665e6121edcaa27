//! Checks an output against its input: always that it is whole, and in place or on request row for row.

use std::path::PathBuf;
use std::sync::Arc;

use super::plan::RewritePlan;
use crate::dataset::compare::{Side, Tolerance, Verdict, compare};
use crate::dataset::file::{InputFile, ReadSettings};
use crate::dataset::store::Entry;
use crate::dataset::table::{DataFile, Table};
use crate::error::{Error, ErrorKind, Result};

const CONVERT_AGAIN: &str = "set `overwrite` to convert it again";

impl RewritePlan<'_> {
    pub fn check(&self, output: &Entry) -> Result<()> {
        self.check_whole(output)?;
        if self.is_in_place() || self.context.options.verify {
            self.verify(output)?;
        }
        Ok(())
    }

    /// Checks that `output` has all the input's rows, and is stored as the options ask. It decodes no value.
    fn check_whole(&self, output: &Entry) -> Result<()> {
        let expected_rows = self.input.count_rows()?;
        let found = InputFile::peek(output).map_err(|error| unreadable(output, error))?;
        let rows = found
            .count_rows()
            .map_err(|error| unreadable(output, error))?;
        if rows != expected_rows {
            return Err(differs(
                output,
                &format!("it has {rows} rows, not {expected_rows}"),
            ));
        }
        let objection = match &found {
            InputFile::Avro(file) => {
                (file.header.codec != self.avro_codec()?).then_some("it has another codec")
            }
            InputFile::Parquet(file) => self
                .copier()?
                .and_then(|copier| copier.objection_to(file.metadata.normalized())),
        };
        objection.map_or(Ok(()), |objection| Err(differs(output, objection)))
    }

    /// Checks that the rows of `output`, read by its own footer, mean what those of the input do.
    fn verify(&self, output: &Entry) -> Result<()> {
        let old = Side::old(&self.held_file, &self.reading, !self.is_in_place())?;
        let alone = DataFile::new(
            output.clone(),
            PathBuf::new(),
            &Arc::new(Table::plain(&output.location, "".as_ref())),
        );
        let new = Side::copy(&alone, &ReadSettings::default())
            .map_err(|error| unreadable(output, error))?;
        let write = &self.write;
        let tolerance = Tolerance {
            to_wall_clocks: self.reading.wall_clock,
            to_instants_in: write
                .output_time_zone
                .clone()
                .filter(|_| write.zoneless_as_wall_clock),
            moves_to: self
                .spec
                .wall_clocks_from
                .as_ref()
                .and(write.output_time_zone.clone()),
            truncates: write.allow_truncation,
            through_hybrid_in: write.output_time_zone.clone().filter(|_| write.is_legacy()),
        };
        match compare(&old, &new, &tolerance, self.context) {
            Ok(Verdict::Same(_)) => Ok(()),
            Ok(Verdict::Differs(error)) if self.is_in_place() => {
                Err(error.with_advice("the original stays; please report this"))
            }
            Ok(Verdict::Differs(error)) => Err(error.with_advice(CONVERT_AGAIN)),
            Err(error) if error.file() == Some(output.path()) && !self.is_in_place() => {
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
