//! Looks for a sentinel that a legacy cluster in another zone would no longer show as it was entered.

use serde::{Deserialize, Serialize};

use super::task::{FileTask, TaskKind};
use crate::dataset::file::InputFile;
use crate::dataset::run::Context;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WriterZone;

#[derive(Serialize, Deserialize)]
pub(crate) struct FindMovingSentinel;

impl FileTask for FindMovingSentinel {
    const KIND: TaskKind = TaskKind::FindMovingSentinel;
    type Input = ();
    /// The refusal, if the file has one.
    type Output = Option<Error>;

    fn run(
        &self,
        file: &DataFile,
        _: Option<&DataFile>,
        (): &(),
        context: &Context,
    ) -> Result<Option<Error>> {
        let input = InputFile::peek(&file.entry)?;
        let options = file.read_settings(context.reading, context.threads)?.rebase;
        let footer_keys = input.footer_keys();
        let writer = WriterZone::of(&footer_keys, &options);
        let (Ok(from), Some(to)) = (writer.zone(), &context.options.write.output_time_zone) else {
            return Ok(None);
        };
        let keeps_impalas_wall_clocks =
            footer_keys.has_int96_wall_clocks() && !options.int96_timestamp_conversion;
        if from.ancient_offsets() == to.ancient_offsets() || keeps_impalas_wall_clocks {
            return Ok(None);
        }
        for column in file.inspect(&options, context.threads)?.stored_values {
            if let Some(sentinel) = column.sentinel_in(from) {
                let message = format!(
                    "it holds {sentinel} in {from}, which a cluster in {to} would show as another time, so filters on it would find no row"
                );
                let error = Error::new(ErrorKind::InvalidOption, message).with_advice(
                    "set `keep` to wall-clocks, which moves every timestamp so that it shows as it did, or to instants",
                );
                return Ok(Some(error.in_column(&column.path).in_file(file.path())));
            }
        }
        Ok(None)
    }
}
