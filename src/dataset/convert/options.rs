//! The settings of a conversion.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::progress::OnProgress;
use super::record::OnRecord;
use crate::dataset::rewrite::codec::Codec;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::strings::{self, Setting, StringOptions, set_flag, set_some};
use crate::policy::{OptionInfo, WriteOptions};

/// How [`Dataset::convert`](crate::dataset::Dataset::convert) writes. See [the module](crate::dataset) for an example.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    pub(crate) write: WriteOptions,
    pub(crate) compression: Option<Codec>,
    pub(crate) overwrite: bool,
    pub(crate) verify: bool,
    pub(crate) dry_run: bool,
    pub(crate) sync: bool,
    pub(crate) ignores_table_definitions: bool,
    pub(crate) allows_lost_attributes: bool,
    /// Set by the conversion itself.
    pub(crate) is_in_place: bool,
    pub(crate) on_progress: Option<OnProgress>,
    pub(crate) on_record: Option<OnRecord>,
    pub(crate) cancel_flag: Arc<AtomicBool>,
}

const SETTINGS: &[Setting<ConvertOptions>] = &[
    Setting {
        info: OptionInfo::with_value(
            "compression",
            "CODEC",
            &[
                "none",
                "uncompressed",
                "snappy",
                "gzip",
                "deflate",
                "zstd",
                "lz4",
                "brotli",
                "bzip2",
                "xz",
            ],
            "Compresses every output with this codec [default: its input's; Snappy if Spark 2.4 lacks that]",
        ),
        spark_keys: &[],
        get: |options| options.compression.map(|codec| codec.to_string()),
        set: |options, text| set_some(&mut options.compression, text),
    },
    Setting {
        info: OptionInfo::switch("overwrite", "Replaces existing regular files"),
        spark_keys: &[],
        get: |options| Some(options.overwrite.to_string()),
        set: |options, text| set_flag(&mut options.overwrite, text),
    },
    Setting {
        info: OptionInfo::switch(
            "sync",
            "Redoes the outputs whose input has changed, and removes those whose input is gone",
        ),
        spark_keys: &[],
        get: |options| Some(options.sync.to_string()),
        set: |options, text| set_flag(&mut options.sync, text),
    },
    Setting {
        info: OptionInfo::switch(
            "verify",
            "Reads each output back and compares it with its input",
        ),
        spark_keys: &[],
        get: |options| Some(options.verify.to_string()),
        set: |options, text| set_flag(&mut options.verify, text),
    },
    Setting {
        info: OptionInfo::switch(
            "dry_run",
            "Tells how many files and bytes would be converted, and writes nothing",
        ),
        spark_keys: &[],
        get: |options| Some(options.dry_run.to_string()),
        set: |options, text| set_flag(&mut options.dry_run, text),
    },
    Setting {
        info: OptionInfo::switch(
            "ignore_table_definitions",
            "In place: repairs those tables too whose definition has to change, for buckets, wall clocks or Hive's Avro SerDe",
        ),
        spark_keys: &[],
        get: |options| Some(options.ignores_table_definitions.to_string()),
        set: |options, text| set_flag(&mut options.ignores_table_definitions, text),
    },
    Setting {
        info: OptionInfo::switch(
            "allow_lost_attributes",
            "Writes a file even if it cannot keep its original's owner, tags or grants. A mirror then gets its own store's encryption",
        ),
        spark_keys: &[],
        get: |options| Some(options.allows_lost_attributes.to_string()),
        set: |options, text| set_flag(&mut options.allows_lost_attributes, text),
    },
];

/// For the corrected calendar. Of all options, a verification or a restore takes only the callbacks, the cancel flag and `dry_run`.
impl Default for ConvertOptions {
    fn default() -> Self {
        Self::new(WriteOptions::new())
    }
}

impl ConvertOptions {
    /// Stores values as `write` says. Without a timestamp type, INT96 stays so only if its mode is `Legacy`,
    /// and otherwise becomes microseconds.
    pub fn new(write: WriteOptions) -> Self {
        Self {
            write,
            compression: None,
            overwrite: false,
            verify: false,
            dry_run: false,
            sync: false,
            ignores_table_definitions: false,
            allows_lost_attributes: false,
            is_in_place: false,
            on_progress: None,
            on_record: None,
            cancel_flag: Arc::default(),
        }
    }

    /// The options that [`Self::with_options`] takes.
    pub fn described() -> impl Iterator<Item = OptionInfo> {
        SETTINGS.iter().map(|setting| setting.info)
    }

    /// Sets options by their names, such as `("dry_run", "true")`.
    ///
    /// # Errors
    /// For an unknown name, or a value that does not parse.
    pub fn with_options(
        mut self,
        options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let strings = StringOptions::new(options);
        strings.apply(SETTINGS, "", &mut self)?;
        strings.refuse_unknown_keys()?;
        Ok(self)
    }

    /// Those of [`Self::described`] that differ from their defaults.
    pub(crate) fn pairs(&self) -> Vec<(&'static str, String)> {
        strings::pairs(SETTINGS, self, &Self::new(WriteOptions::new()))
    }

    /// Compresses every output with `codec`.
    ///
    /// Without it, data keeps its codec. For Spark 2.4, a codec that not every cluster reads then becomes Snappy.
    pub fn with_compression(self, codec: Codec) -> Self {
        Self {
            compression: Some(codec),
            ..self
        }
    }

    /// Replaces existing regular files that are not this conversion's finished work.
    pub fn with_overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Reads each output back, and compares it with its input row for row, before it gets its name.
    pub fn with_verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Checks footers, schemas and existing files, and writes nothing.
    pub fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Makes a mirror follow its input: outputs of ours are redone if their input has changed, and removed if it is gone.
    ///
    /// A file that this mirror did not write is never removed.
    pub fn with_sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Repairs a table even if its definition has to change with it.
    ///
    /// That is so if it is bucketed by a column that changes, gets wall clocks, or is read through Hive's Avro SerDe.
    pub fn with_ignore_table_definitions(self, ignores_table_definitions: bool) -> Self {
        Self {
            ignores_table_definitions,
            ..self
        }
    }

    /// Replaces a file even if the new one cannot keep its owner, tags, grants or extended attributes.
    ///
    /// A mirror of an encrypted object then gets the encryption of its own store, and not the key of its input.
    pub fn with_allow_lost_attributes(self, allows_lost_attributes: bool) -> Self {
        Self {
            allows_lost_attributes,
            ..self
        }
    }

    /// Calls `on_progress` often, from any thread, with the bytes of input that are done and with their total.
    ///
    /// A conversion in place counts twice: first through all files as it inspects them, then through those that it rewrites.
    pub fn with_progress(self, on_progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self {
            on_progress: Some(OnProgress::new(on_progress)),
            ..self
        }
    }

    /// Calls `on_record` with a line of JSON for each file as it ends, and last with the totals, as `convert --json` prints them.
    ///
    /// A conversion then inspects each file once more, to tell its calendar and the columns that change.
    pub fn with_record(self, on_record: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            on_record: Some(OnRecord::new(on_record)),
            ..self
        }
    }

    /// Stops the conversion soon after `cancel_flag` is set, from any thread, with [`ErrorKind::Cancelled`].
    ///
    /// Finished files stay, and unfinished ones vanish. A later run with the same options does the rest.
    pub fn with_cancel_flag(self, cancel_flag: Arc<AtomicBool>) -> Self {
        Self {
            cancel_flag,
            ..self
        }
    }

    pub(crate) fn check_not_cancelled(&self) -> Result<()> {
        if self.cancel_flag.load(Ordering::Relaxed) {
            let error = Error::new(ErrorKind::Cancelled, "the conversion was cancelled");
            return Err(error.with_advice("run it again to finish"));
        }
        Ok(())
    }
}
