//! Ties a converted file to the input and the options that it was made from.

use super::ConvertOptions;
use crate::dataset::Dataset;
use crate::dataset::source::InputFile;
use crate::error::Result;
use crate::policy::LabelClock;
use crate::policy::marks::{LABELS_NOTE, NOTE_SEPARATOR, SOURCE, note};
use crate::store::Entry;

const IN_PLACE: &str = " in-place";
/// The note with a checksum of the path that a mirror was made from.
const ROOT_NOTE: &str = "root=";

/// Every setting that can change the output.
///
/// Files of earlier releases carry this text, so it is a format: a newer setting is appended, and only if it is set.
pub(super) fn of_options(dataset: &Dataset, options: &ConvertOptions) -> String {
    let mut stamp = of_first_settings(dataset, options);
    if dataset.options.int96_timestamp_conversion {
        stamp.push_str(" int96-conversion");
    }
    if dataset.options.replace_invalid_utf8 {
        stamp.push_str(" replace-utf8");
    }
    if let Some(codec) = options.compression {
        stamp.push_str(&format!(" codec={codec}"));
    }
    if dataset.wall_clock {
        stamp.push_str(" wall-clock");
    }
    if options.is_in_place {
        stamp.push_str(IN_PLACE);
    }
    stamp
}

/// What a stamp says beyond its input and its options.
pub(super) fn notes(dataset: &Dataset, clock: &LabelClock) -> Result<String> {
    let mut notes = format!("{NOTE_SEPARATOR}{ROOT_NOTE}{}", root_checksum(dataset)?);
    if let Some(zone) = clock.rebased_in() {
        notes += &format!("{NOTE_SEPARATOR}{LABELS_NOTE}{zone}");
    }
    Ok(notes)
}

pub(super) fn without_notes(stamp: &str) -> &str {
    stamp.split(NOTE_SEPARATOR).next().unwrap_or(stamp)
}

fn root_checksum(dataset: &Dataset) -> Result<String> {
    let root = dataset.root()?.place.real_path()?;
    Ok(format!(
        "{:08x}",
        crc32fast::hash(root.as_os_str().as_encoded_bytes())
    ))
}

/// Whether the file with this stamp belongs to a mirror of `dataset`. The stamps of the first release name no root.
pub(super) fn is_from_mirror_of(dataset: &Dataset, stamp: &str) -> Result<bool> {
    let own_root = root_checksum(dataset)?;
    Ok(!is_from_in_place(stamp) && note(stamp, ROOT_NOTE).is_none_or(|root| root == own_root))
}

/// Whether the file with this stamp was converted with these very options.
pub(super) fn has_options(
    stamp: Option<&str>,
    dataset: &Dataset,
    options: &ConvertOptions,
) -> bool {
    stamp.is_some_and(|stamp| without_notes(stamp).ends_with(&of_options(dataset, options)))
}

/// Whether the file with this stamp took the place of its input, and so may be the only copy of its rows.
pub(super) fn is_from_in_place(stamp: &str) -> bool {
    stamp.contains(IN_PLACE)
}

/// Whether `output` was converted from `input` as that is now, with whatever options.
pub(super) fn is_made_from(output: &Entry, input: &Entry) -> Result<bool> {
    let of_input = expected(input, "")?;
    Ok(found(output)?.is_some_and(|found| found.starts_with(&of_input)))
}

fn of_first_settings(dataset: &Dataset, options: &ConvertOptions) -> String {
    let read = &dataset.options;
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
        dataset.positional_field_matching,
        write.for_spark_2_4,
        write.allow_truncation,
        write.zoneless_as_wall_clock,
        write.refuse_moved_labels,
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
        dataset
            .avro_schema
            .as_ref()
            .map_or(0, |schema| crc32fast::hash(schema.json.as_bytes())),
    )
}

/// The stamp that a conversion of `input` gives its output.
pub(super) fn expected(input: &Entry, options: &str) -> Result<String> {
    Ok(format!("{} {options}", input.fingerprint()?))
}

/// The stamp that `output` carries, if it is a readable file with one.
pub(super) fn found(output: &Entry) -> Result<Option<String>> {
    match read(output) {
        Err(error) if !error.is_about_access() => Ok(None),
        outcome => outcome.map_err(|error| error.in_file(output.path())),
    }
}

pub(super) fn read(output: &Entry) -> Result<Option<String>> {
    of_file(&InputFile::open(
        output.open()?,
        Default::default(),
        Default::default(),
    )?)
}

pub(super) fn of_file(file: &InputFile) -> Result<Option<String>> {
    file.with_marks(|marks| marks.get(SOURCE).map(str::to_owned))
}
