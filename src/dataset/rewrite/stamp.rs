//! Ties a converted file to the input and the options that it was made from.
//!
//! Files of earlier releases carry a stamp's text, so it is a format.

use std::fmt;
use std::path::Path;

use super::outdated::is_outdated_output;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::file::{InputFile, ReadSettings};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::DataFile;
use crate::error::Result;
use crate::policy::WriterZone;
use crate::policy::footer_keys::{LABELS_NOTE, NOTE_SEPARATOR, SOURCE, note};

const FIRST_SETTING: &str = " modes=";
const IN_PLACE: &str = " in-place";
const WALL_CLOCK: &str = " wall-clock";
const VIEW: &str = " delta=";
const ROOT_NOTE: &str = "root=";
const NAME_NOTE: &str = "name=";

/// The options that [`Settings::of`] spells in a way of its own, and those that cannot change an output.
const NOT_APPENDED: [&str; 21] = [
    "allow_lost_attributes",
    "datetime_rebase_mode",
    "int96_rebase_mode",
    "time_zone",
    "output_time_zone",
    "ignore_footer",
    "for_spark_2_4",
    "allow_truncation",
    "zoneless_as_wall_clock",
    "allow_moved_labels",
    "timestamp_type",
    "int96_timestamp_conversion",
    "replace_invalid_utf8",
    "compression",
    "int96_unit",
    "overwrite",
    "sync",
    "verify",
    "dry_run",
    "trust_time_zone",
    "ignore_table_definitions",
];

#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    /// The fingerprint of the input.
    input: String,
    pub settings: Settings,
    /// The checksum of how the input's table shows it, if that has a say.
    view: Option<String>,
    /// The checksum of the path that the conversion was given. The first release has none.
    root: Option<String>,
    /// The checksum of the file's path below that root. It tells an output from a copy of one. Releases up to 0.1.2 have none.
    name: Option<String>,
    /// The zone in which the input was rebased.
    pub labels: Option<String>,
    /// Whether another program wrote the file, and took the stamp along from one of ours.
    is_carried: bool,
    /// Whether its file is an [outdated output](is_outdated_output), whose work has to be done again.
    pub is_outdated: bool,
}

/// Every option that can change an output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    text: String,
    /// Such a file took the place of its input, and so may be the only copy of its rows.
    pub is_in_place: bool,
}

impl Settings {
    pub fn of(dataset: &Dataset, options: &ConvertOptions) -> Self {
        let reading = &dataset.reading;
        let mut text = of_first_settings(reading, options);
        if reading.rebase.int96_timestamp_conversion {
            text += " int96-conversion";
        }
        if reading.rebase.replace_invalid_utf8 {
            text += " replace-utf8";
        }
        if let Some(codec) = options.compression {
            text += &format!(" codec={codec}");
        }
        if reading.wall_clock {
            text += WALL_CLOCK;
        }
        // Any newer option counts without a word here, and only if it is set.
        for (name, value) in [
            reading.rebase.pairs(),
            options.write.pairs(),
            options.pairs(),
        ]
        .concat()
        {
            if !NOT_APPENDED.contains(&name) {
                text += &format!(" {name}={value}");
            }
        }
        Self {
            text,
            is_in_place: options.is_in_place,
        }
    }
}

fn of_first_settings(reading: &ReadSettings, options: &ConvertOptions) -> String {
    let read = &reading.rebase;
    let write = &options.write;
    let zones = [
        read.time_zone.as_ref(),
        read.fallback.as_ref().map(|fallback| &fallback.zone),
        write.output_time_zone.as_ref(),
    ];
    let modes = [
        read.datetime_rebase_mode,
        read.int96_rebase_mode,
        write.datetime_rebase_mode,
        write.int96_rebase_mode,
    ];
    let flags = [
        read.ignore_footer,
        reading.positional_field_matching,
        write.for_spark_2_4,
        write.allow_truncation,
        write.zoneless_as_wall_clock,
        // This was a flag that could only make a conversion fail.
        false,
    ];
    format!(
        "modes={} zones={} flags={} type={} schema={:08x}",
        modes.map(|mode| mode.to_string()).join(","),
        zones
            .map(|zone| zone.map(ToString::to_string).unwrap_or_default())
            .join(","),
        String::from_iter(flags.map(|flag| if flag { '1' } else { '0' })),
        write
            .timestamp_type
            .map(|kind| format!("{kind:?}"))
            .unwrap_or_default(),
        reading
            .avro_schema
            .as_ref()
            .map_or(0, |schema| crc32fast::hash(schema.json.as_bytes())),
    )
}

impl Stamp {
    /// The stamp that a conversion of `file` gives its output, but for its labels.
    pub fn new(file: &DataFile, settings: Settings) -> Result<Self> {
        let view = file.checksum_of_view().filter(|_| !settings.is_in_place);
        Ok(Self {
            input: file.entry.fingerprint()?,
            settings,
            view: view.map(|checksum| format!("{checksum:08x}")),
            root: Some(checksum_of_root(&file.table.root)?),
            name: Some(checksum_of_path(&file.relative)),
            labels: None,
            is_carried: false,
            is_outdated: false,
        })
    }

    pub fn note_labels(&mut self, clock: &WriterZone) {
        self.labels = clock.rebased_in().map(ToString::to_string);
    }

    fn parse(text: &str) -> Option<Self> {
        let main = text.split(NOTE_SEPARATOR).next()?;
        let (main, view) = match main.split_once(VIEW) {
            Some((main, view)) => (main, Some(view.to_owned())),
            None => (main, None),
        };
        let without_suffix = main.strip_suffix(IN_PLACE);
        let main = without_suffix.unwrap_or(main);
        let (input, settings) = main.split_at(main.find(FIRST_SETTING)?);
        Some(Self {
            input: input.to_owned(),
            settings: Settings {
                text: settings.trim_start().to_owned(),
                is_in_place: without_suffix.is_some(),
            },
            view,
            root: note(text, ROOT_NOTE).map(str::to_owned),
            name: note(text, NAME_NOTE).map(str::to_owned),
            labels: note(text, LABELS_NOTE).map(str::to_owned),
            is_carried: false,
            is_outdated: false,
        })
    }

    pub fn in_file(file: &InputFile) -> Result<Option<Self>> {
        file.with_footer_keys(|footer_keys| {
            Some(Self {
                is_carried: footer_keys.has_carried(SOURCE),
                is_outdated: is_outdated_output(file),
                ..Self::parse(footer_keys.get(SOURCE)?)?
            })
        })
    }

    /// `None` also if `entry` is no file that we can read.
    pub fn found_in(entry: &Entry) -> Result<Option<Self>> {
        let read = || {
            Self::in_file(&InputFile::open(
                entry.open()?,
                Default::default(),
                Default::default(),
            )?)
        };
        match read() {
            Err(error) if !error.is_about_access() => Ok(None),
            outcome => outcome.map_err(|error| error.in_file(entry.path())),
        }
    }

    /// The zone that the options gave, unless the input recorded its own.
    pub fn given_zone(&self) -> Option<&str> {
        let (_, zones) = self.settings.text.split_once(" zones=")?;
        let (given, _) = zones.split_once(',')?;
        let was_used = self.labels.as_deref().is_none_or(|labels| labels == given);
        (was_used && !given.is_empty()).then_some(given)
    }

    /// Whether its file was converted from `input` as that is now, with whatever options.
    pub fn is_made_from(&self, input: &Entry) -> Result<bool> {
        Ok(!self.is_carried && self.input == input.fingerprint()?)
    }

    /// The fingerprint of the file that it was made from, unless another program took it along.
    pub fn input(&self) -> Option<&str> {
        (!self.is_carried).then_some(&self.input)
    }

    /// Whether its file is one that a repair wrote.
    pub fn is_of_a_repair(&self) -> bool {
        !self.is_carried && self.settings.is_in_place
    }

    pub fn has_wall_clocks(&self) -> bool {
        self.settings.text.contains(WALL_CLOCK)
    }

    /// Whether `copy` has the bytes of its input, as far as the parts of a fingerprint show that a copy keeps.
    pub fn is_made_from_the_like_of(&self, copy: &Entry) -> Result<bool> {
        let of_copy = copy.fingerprint()?;
        let part = |fingerprint: &str, name: &str| {
            fingerprint
                .split(' ')
                .find_map(|part| Some(part.strip_prefix(name)?.to_owned()))
        };
        let has_same_tail = match (part(&self.input, "tail="), part(&of_copy, "tail=")) {
            (Some(own), Some(other)) => own == other,
            _ => true,
        };
        Ok(has_same_tail && part(&self.input, "size=") == Some(copy.size().to_string()))
    }

    /// Whether both come from one input by the same options.
    pub fn is_of_same_work(&self, other: &Self) -> bool {
        !self.is_carried
            && self.input == other.input
            && self.settings == other.settings
            && self.view == other.view
    }

    /// Whether a conversion gave its file this path below the output. `None` if the stamp is too old to tell.
    pub fn was_written_to(&self, relative: &Path) -> Option<bool> {
        Some(*self.name.as_ref()? == checksum_of_path(relative))
    }

    /// Whether a mirror of `root` wrote its file, or the one that this is a copy of.
    pub fn proves_mirror_of(&self, root: &Location) -> Result<bool> {
        Ok(!self.is_carried
            && !self.settings.is_in_place
            && self.root == Some(checksum_of_root(root)?))
    }
}

fn checksum_of_root(root: &Location) -> Result<String> {
    Ok(checksum_of_path(&root.real_path()?))
}

fn checksum_of_path(path: &Path) -> String {
    format!(
        "{:08x}",
        crc32fast::hash(path.as_os_str().as_encoded_bytes())
    )
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.input, self.settings.text)?;
        if self.settings.is_in_place {
            f.write_str(IN_PLACE)?;
        }
        if let Some(view) = &self.view {
            write!(f, "{VIEW}{view}")?;
        }
        for (name, value) in [
            (ROOT_NOTE, &self.root),
            (NAME_NOTE, &self.name),
            (LABELS_NOTE, &self.labels),
        ] {
            if let Some(value) = value {
                write!(f, "{NOTE_SEPARATOR}{name}{value}")?;
            }
        }
        Ok(())
    }
}
