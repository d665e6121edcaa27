//! The conversion of one file into one place: it is written, checked, and only then given its name.

use std::io::{self, Write};

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::PageIndexPolicy;

use super::pipeline::{Written, request};
use super::progress::FileProgress;
use super::survey::refusal_of_zone;
use super::{ConvertOptions, Outcome, cautions, delta, stamp};
use crate::dataset::source::InputFile;
use crate::dataset::zone_watch::ZoneWatch;
use crate::dataset::{DataFile, Dataset, Format, Warning, WarningKind};
use crate::error::Result;
use crate::policy::ReadOptions;
use crate::reader::decoding::TextHandling;
use crate::store::{Claim, Condition, Conflict, Draft, Entry, Place, Publication, Role, Version};

/// One input, and what is to become of it.
pub(super) struct Conversion<'a> {
    pub dataset: &'a Dataset,
    pub file: &'a DataFile,
    /// The very file that is read, even if another has taken its name since.
    pub original: Entry,
    pub version: Version,
    pub read_options: ReadOptions,
    pub input: InputFile,
    /// Of the output.
    pub format: Format,
    pub options: ConvertOptions,
    pub stamp: String,
    /// How many may encode its chunks.
    pub threads: usize,
    zone_watch: ZoneWatch,
}

impl<'a> Conversion<'a> {
    /// A conversion that keeps the file's format.
    pub fn new(dataset: &'a Dataset, file: &'a DataFile, options: &ConvertOptions) -> Result<Self> {
        options.check_not_cancelled()?;
        let version = file.entry.version()?;
        let mut stamp = stamp::expected(&file.entry, &stamp::of_options(dataset, options))?;
        if let Some(delta) = file.delta.as_ref().filter(|_| !options.is_in_place) {
            stamp += &format!(" delta={:08x}", delta.checksum_of_view());
        }
        let original = file.entry.held_open()?;
        let bytes = original.open()?;
        let mut read_options = dataset.options.clone();
        if options.is_in_place {
            let outline = InputFile::open(bytes.clone(), Default::default(), Default::default())?;
            read_options = dataset.options_in_place(stamp::of_file(&outline)?.as_deref());
        }
        let zone_watch = ZoneWatch::default();
        let read_options = zone_watch.attached_to(&read_options);

        let with_index =
            ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let input = file.open(
            bytes,
            with_index,
            request(&read_options, TextHandling::AsBytes),
        )?;
        let mut options = options.clone();
        let clock = input.label_clock(&read_options)?;
        stamp += &stamp::notes(dataset, &clock)?;
        if dataset.wall_clock {
            options.write.as_wall_clocks = Some(clock);
        }
        if let Some(in_table) = file.delta.as_ref().filter(|_| options.is_in_place) {
            delta::choose_timestamp_type(in_table, &input, &mut options.write)?;
        }
        let format = match input {
            InputFile::Parquet(_) => Format::Parquet,
            InputFile::Avro(_) => Format::Avro,
        };
        Ok(Self {
            dataset,
            file,
            original,
            version,
            read_options,
            input,
            format,
            options,
            stamp,
            threads: dataset.encoding_threads_per_file(),
            zone_watch,
        })
    }

    /// Writes the output and checks it. It vanishes unless it is passed to [`Self::publish`].
    pub fn stage(&self, target: &Place, progress: &mut FileProgress) -> Result<Checked> {
        let role = if self.options.is_in_place {
            Role::Successor
        } else {
            Role::Mirror
        };
        let mut draft = Draft::of(&self.file.entry.place, role, target)?;
        let written = self.write(Sink {
            draft: &mut draft,
            options: &self.options,
            progress,
        })?;
        let stored = draft.finish()?;
        self.check(&stored)?;
        Ok(Checked {
            draft,
            stored,
            written,
        })
    }

    pub fn check(&self, output: &Entry) -> Result<()> {
        self.check_whole(output)?;
        if self.options.verify {
            self.verify(output)?;
        }
        Ok(())
    }

    pub fn is_input_unchanged(&self) -> Result<bool> {
        let now = stamp::expected(&self.file.entry.place.entry()?, "")?;
        Ok(self.stamp.starts_with(&now))
    }

    /// For an output under another name than its input's.
    pub fn publish(
        &self,
        draft: Draft,
        condition: &Condition,
        claim: &dyn Claim,
    ) -> Result<Publication> {
        if !self.is_input_unchanged()? {
            return Err(self.file.entry.place.error_of(Conflict::HasChanged));
        }
        claim.check()?;
        draft.publish(condition)
    }

    /// Set if the values that have been converted cast doubt on the zone in the options.
    fn doubt_about_zone(&self) -> Option<Warning> {
        self.zone_watch
            .warning(self.file.path(), &self.read_options)
    }

    /// For a conversion in place. Its survey has looked for such a doubt, but the file may have been replaced since.
    pub fn check_zone_is_trusted(&self) -> Result<()> {
        if self.doubt_about_zone().is_some() && !self.options.trusts_time_zone {
            return Err(refusal_of_zone(self.file.path(), &[]));
        }
        Ok(())
    }

    pub fn outcome(
        &self,
        written: &Written,
        more_warnings: impl IntoIterator<Item = Warning>,
    ) -> Outcome {
        let mut warnings = cautions::about_types(self.file.path(), written, &self.options);
        // Hive cannot read a Delta table by its files.
        warnings.retain(|warning| {
            self.file.delta.is_none() || warning.kind() != WarningKind::Int96Dropped
        });
        warnings.extend(self.doubt_about_zone());
        warnings.extend(more_warnings);
        Outcome::Converted {
            rows: written.rows,
            bytes: self.file.size(),
            moved_labels: written.moved_labels,
            warnings,
        }
    }
}

/// An output that has passed its checks.
pub(super) struct Checked {
    pub draft: Draft,
    /// How it can be read until it is published.
    pub stored: Entry,
    pub written: Written,
}

/// Every kind of conversion writes to its draft through this, so here a cancelled one stops.
struct Sink<'a, 'b> {
    draft: &'a mut Draft,
    options: &'a ConvertOptions,
    progress: &'a mut FileProgress<'b>,
}

impl Write for Sink<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.options
            .check_not_cancelled()
            .map_err(io::Error::other)?;
        let count = self.draft.write(bytes)?;
        self.progress.advance(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}
