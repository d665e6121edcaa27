//! Ties a converted file to the input and the options that it was made from.
//!
//! Files of earlier releases carry a stamp's text, so it is a format.

use std::fmt;
use std::path::Path;

use super::outdated::is_outdated_output;
use super::settings::Settings;
use crate::calendar::zone::TimeZone;
use crate::dataset::file::InputFile;
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::DataFile;
use crate::error::Result;
use crate::policy::WriterZone;
use crate::policy::footer_keys::{LABELS_NOTE, NOTE_SEPARATOR, SOURCE, note};

const FIRST_SETTING: &str = " modes=";
const VIEW: &str = " delta=";
const ROOT_NOTE: &str = "root=";
const NAME_NOTE: &str = "name=";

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

    pub fn parse(text: &str) -> Option<Self> {
        let main = text.split(NOTE_SEPARATOR).next()?;
        let (main, view) = match main.split_once(VIEW) {
            Some((main, view)) => (main, Some(view.to_owned())),
            None => (main, None),
        };
        let (input, settings) = main.split_at(main.find(FIRST_SETTING)?);
        Some(Self {
            input: input.to_owned(),
            settings: Settings::parse(settings.trim_start())?,
            view,
            root: note(text, ROOT_NOTE).map(str::to_owned),
            name: note(text, NAME_NOTE).map(str::to_owned),
            labels: note(text, LABELS_NOTE).map(str::to_owned),
            is_carried: false,
            is_outdated: false,
        })
    }

    pub fn in_file(file: &InputFile) -> Option<Self> {
        let footer_keys = file.footer_keys();
        Some(Self {
            is_carried: footer_keys.has_carried(SOURCE),
            is_outdated: is_outdated_output(file),
            ..Self::parse(footer_keys.get(SOURCE)?)?
        })
    }

    /// `None` also if `entry` is no file that we can read.
    pub fn found_in(entry: &Entry) -> Result<Option<Self>> {
        match InputFile::peek(entry) {
            Ok(file) => Ok(Self::in_file(&file)),
            Err(error) if error.is_about_access() => Err(error.in_file(entry.path())),
            Err(_) => Ok(None),
        }
    }

    /// The zone that the options gave, unless the input recorded its own.
    pub fn given_zone(&self) -> Option<&TimeZone> {
        let given = self.settings.read.time_zone()?;
        self.labels
            .as_ref()
            .is_none_or(|labels| *labels == given.to_string())
            .then_some(given)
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

    /// Compares the size and the tail's checksum, which are the two fields of a fingerprint that survive a copy.
    pub fn is_made_from_a_copy_of(&self, copy: &Entry) -> Result<bool> {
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
        write!(f, "{} {}", self.input, self.settings)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "size=9 tail=0000000a modes=auto,auto,corrected,corrected zones=,, flags=000000 type= schema=00000000";

    #[test]
    fn every_spelling_of_the_releases_parses_and_prints_back() {
        let endings = [
            "",
            " in-place",
            " int96-conversion replace-utf8 codec=zstd wall-clock",
            " unknown_calendar=legacy in-place",
            " of_a_later_release=7",
            " delta=0000000b",
        ];
        for text in endings.map(|ending| format!("{PLAIN}{ending}")) {
            let stamp = Stamp::parse(&text).unwrap();
            assert_eq!(stamp.to_string(), text);
            assert_eq!(stamp.is_of_a_repair(), text.ends_with("in-place"));
            assert_eq!(stamp.settings.wall_clock, text.contains("wall-clock"));
            assert_eq!(
                stamp.is_of_same_work(&Stamp::parse(PLAIN).unwrap()),
                text == PLAIN
            );
        }
        let legacy = "size=9 modes=legacy,auto,legacy,legacy zones=Asia/Tokyo,,UTC flags=101100 type=Int96 schema=0000abcd";
        let stamp = Stamp::parse(legacy).unwrap();
        assert_eq!(stamp.to_string(), legacy);
        assert_eq!(stamp.given_zone().unwrap().to_string(), "Asia/Tokyo");
    }

    #[test]
    fn other_text_is_no_stamp() {
        for (from, to) in [
            (" modes=", " "),
            ("auto,auto", "auto"),
            ("zones=,,", "zones=Mars,,"),
            ("=000000 ", "=0 "),
            (" schema=00000000", ""),
        ] {
            assert!(Stamp::parse(&PLAIN.replace(from, to)).is_none(), "{to:?}");
        }
    }
}
