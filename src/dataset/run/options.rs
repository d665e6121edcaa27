//! The settings of a conversion.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::keep::Keep;
use crate::dataset::file::ReadSettings;
use crate::dataset::rewrite::codec::Codec;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::strings::{self, Setting, StringOptions, set_flag, set_some};
use crate::policy::{OptionInfo, TimestampType, WriteOptions};

/// How [`Dataset::convert`](crate::dataset::Dataset::convert) writes. See [the module](crate::dataset) for an example.
///
/// The default is the corrected calendar. A verification or a restore takes only the callbacks, the cancel flag, `dry_run` and
/// `allow_lost_attributes`.
#[derive(Clone, Default)]
pub struct ConvertOptions {
    pub(crate) write: WriteOptions,
    pub(crate) compression: Option<Codec>,
    pub(crate) keep: Option<Keep>,
    pub(crate) overwrite: bool,
    pub(crate) verify: bool,
    pub(crate) dry_run: bool,
    pub(crate) sync: bool,
    pub(crate) ignores_table_definitions: bool,
    pub(crate) allows_lost_attributes: bool,
    pub(crate) on_progress: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
    pub(crate) on_record: Option<OnRecord>,
    /// How the run was started, for its record.
    pub(crate) command: String,
    pub(crate) cancel_flag: Arc<AtomicBool>,
}

type OnRecord = Arc<dyn Fn(&str) + Send + Sync>;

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
        info: OptionInfo::with_value(
            "keep",
            "WHAT",
            &["instants", "wall-clocks"],
            "What timestamps keep if the legacy cluster runs in another zone than their writer. It is required if they have sentinels",
        ),
        spark_keys: &[],
        get: |options| options.keep.map(|keep| keep.to_string()),
        set: |options, text| set_some(&mut options.keep, text),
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

impl fmt::Debug for ConvertOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConvertOptions")
            .field(&self.write)
            .field(&self.pairs())
            .finish()
    }
}

/// The callbacks and the cancel flag are left out.
#[doc(hidden)]
impl Serialize for ConvertOptions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (
            self.write.to_string(),
            self.pairs(),
            self.on_record.is_some(),
        )
            .serialize(serializer)
    }
}

#[doc(hidden)]
impl<'de> Deserialize<'de> for ConvertOptions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (write, pairs, has_record) =
            <(String, Vec<(String, String)>, bool)>::deserialize(deserializer)?;
        let options = write
            .parse()
            .and_then(|write| Self::new(write).with_options(pairs))
            .map_err(de::Error::custom)?;
        // A worker prints no record, but has to gather its facts.
        Ok(if has_record {
            options.with_record("", |_| {})
        } else {
            options
        })
    }
}

impl ConvertOptions {
    /// Stores values as `write` says. Without a timestamp type, INT96 stays so only if its mode is `Legacy`,
    /// and otherwise becomes microseconds.
    pub fn new(write: WriteOptions) -> Self {
        Self {
            write,
            ..Self::default()
        }
    }

    /// The options that [`Self::with_options`] takes.
    #[doc(hidden)]
    pub fn described() -> impl Iterator<Item = OptionInfo> {
        SETTINGS.iter().map(|setting| setting.info)
    }

    /// Sets options by their names, such as `("dry_run", "true")`.
    ///
    /// # Errors
    /// For an unknown name, or a value that does not parse.
    #[doc(hidden)]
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

    /// What timestamps keep in a legacy output whose zone is not that of their writer.
    ///
    /// Without it, they keep their instants, and a conversion is refused if that would move a sentinel such as 0001-01-01 00:00.
    pub fn with_keep(self, keep: Keep) -> Self {
        Self {
            keep: Some(keep),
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
            on_progress: Some(Arc::new(on_progress)),
            ..self
        }
    }

    /// Calls `on_record` with a line of JSON for each file as it ends, and last with the totals, as `convert --json` prints them.
    ///
    /// A conversion then inspects each file once more, to tell its calendar and the columns that change, and takes
    /// the checksums of both sides. `command` must hold no secret.
    #[doc(hidden)]
    pub fn with_record(
        self,
        command: &str,
        on_record: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        Self {
            command: command.to_owned(),
            on_record: Some(Arc::new(on_record)),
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

    /// Fails if these options contradict each other, or how the input is read.
    pub(crate) fn check_fits(&self, reading: &ReadSettings) -> Result<()> {
        let write = &self.write;
        write.validate()?;
        if self.keep.is_some() && !write.is_legacy() {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "only a legacy output has a zone to move to",
            );
            return Err(error.with_advice(
                "leave `keep` out, and for timestamps without a zone set `wall_clock`",
            ));
        }
        if reading.wall_clock
            && (write.is_legacy()
                || write.for_spark_2_4
                || write.timestamp_type == Some(TimestampType::Int96))
        {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "neither INT96 nor a legacy file can hold wall clocks",
            );
            return Err(error.with_advice("leave `wall_clock` out"));
        }
        Ok(())
    }

    /// Whether the output would be anything but the corrected calendar, with instants and wall clocks as they are.
    pub(crate) fn changes_calendar_or_zones(&self, reading: &ReadSettings) -> bool {
        self.write.is_legacy()
            || self.write.for_spark_2_4
            || self.write.zoneless_as_wall_clock
            || reading.wall_clock
    }

    pub(crate) fn check_not_cancelled(&self) -> Result<()> {
        if self.cancel_flag.load(Ordering::Relaxed) {
            let error = Error::new(ErrorKind::Cancelled, "the conversion was cancelled");
            return Err(error.with_advice("run it again to finish"));
        }
        Ok(())
    }
}
