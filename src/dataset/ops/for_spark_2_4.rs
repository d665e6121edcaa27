//! The audit for the old cluster: what Spark 2.4 would misread or refuse in a file, and so what `--to legacy` would change.

use crate::calendar::zone::TimeZone;
use crate::dataset::inspect::{FileReport, Storage};
use crate::dataset::rewrite::{Purpose, RewritePlan};
use crate::dataset::run::{Context, ConvertOptions};
use crate::dataset::source::Dataset;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{ReadOptions, RebaseMode, WriteOptions};

/// One reason why Spark 2.4 would misread or refuse a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Objection {
    /// The dotted path of the column, if it is about one.
    pub column: Option<String>,
    /// A sentence for people.
    pub reason: String,
}

impl Dataset {
    /// Finds what Spark 2.4 would misread or refuse in each file, and shows that to `on_file` in the order of [`Self::files`].
    ///
    /// The zone in the rebase options is the one that the cluster runs in. Without it, every ancient timestamp that is
    /// proleptic counts as misread, and no legacy one does.
    ///
    /// # Errors
    /// The first error that `on_file` returns, which ends the work. A file that cannot be read does not end it.
    #[doc(hidden)]
    pub fn inspect_for_spark_2_4<E: From<Error>>(
        &self,
        on_file: impl FnMut(&DataFile, Result<Vec<Objection>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let audit = |file: &DataFile| {
            let report = file.inspect(&self.reading.rebase, self.threads_per_file())?;
            let mut objections = self.misread_values(file, &report)?;
            objections.extend(self.refused_storage(file)?);
            Ok(objections)
        };
        self.work_in_order(audit, on_file)
    }

    fn misread_values(&self, file: &DataFile, report: &FileReport) -> Result<Vec<Objection>> {
        let mut objections = Vec::new();
        if report.columns.iter().all(|column| column.ancient == 0) {
            return Ok(objections);
        }
        // Spark 2.4 takes every file for legacy, and for written in its own zone.
        let own_zone = &self.reading.rebase.time_zone;
        let as_spark_reads = ReadOptions {
            datetime_rebase_mode: RebaseMode::Legacy,
            int96_rebase_mode: RebaseMode::Legacy,
            time_zone: own_zone.clone(),
            ignore_footer: true,
            ..ReadOptions::new()
        };
        let by_spark = file.inspect(&as_spark_reads, self.threads_per_file())?;
        for (column, shifted) in report.columns.iter().zip(by_spark.columns) {
            let reason = match (column.mode, report.decision.time_zone(), own_zone) {
                (RebaseMode::Legacy, Some(written_in), Some(read_in))
                    if written_in != read_in
                        && column.storage != Storage::Date
                        && column.ancient > 0 =>
                {
                    format!(
                        "its ancient timestamps ({}) were written in {written_in}, and may be misread in {read_in}",
                        column.ancient
                    )
                }
                (RebaseMode::Legacy, ..) => continue,
                _ if shifted.misread == 0 => continue,
                (RebaseMode::Corrected, ..) => format!(
                    "its ancient values ({}) are proleptic, and would be misread as hybrid",
                    shifted.misread
                ),
                _ => format!(
                    "its ancient values ({}) would be misread if they are proleptic, which the file does not tell",
                    shifted.misread
                ),
            };
            objections.push(Objection {
                column: Some(column.path.clone()),
                reason,
            });
        }
        Ok(objections)
    }

    fn refused_storage(&self, file: &DataFile) -> Result<Vec<Objection>> {
        let context = Context {
            reading: &self.reading,
            options: &ConvertOptions::new(WriteOptions::for_spark_2_4(TimeZone::UTC)),
            storage: &self.found.request.storage,
            working_directory: "".as_ref(),
            threads: 1,
            lock: None,
            advance: &|_| {},
        };
        match RewritePlan::new(file, Purpose::Replace, &context)
            .and_then(|plan| plan.obstacles_for_spark_2_4())
        {
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Lossy) => {
                Ok(vec![Objection {
                    column: error.column().map(str::to_owned),
                    reason: error.message().to_owned(),
                }])
            }
            found => Ok(found?
                .into_iter()
                .map(|(column, reason)| Objection {
                    column,
                    reason: reason.to_owned(),
                })
                .collect()),
        }
    }
}
