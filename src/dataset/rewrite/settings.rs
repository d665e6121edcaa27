//! The options in a stamp. Files of every release carry their text, so the spelling is a stored format.

use std::fmt;
use std::str::FromStr;

use super::codec::Codec;
use crate::calendar::zone::TimeZone;
use crate::dataset::file::ReadSettings;
use crate::dataset::run::{ConvertOptions, Keep};
use crate::error::Result;
use crate::policy::{ReadOptions, StringOptions, WriteOptions};

/// Every option that can change an output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(super) read: ReadOptions,
    fallback_zone: Option<TimeZone>,
    write: WriteOptions,
    compression: Option<Codec>,
    positional_field_matching: bool,
    avro_schema_checksum: u32,
    /// The options of a later release, as it wrote them.
    unknown_options: Vec<String>,
    pub wall_clock: bool,
    pub keeps_wall_clocks: bool,
    /// Such a file took the place of its input, and so may be the only copy of its rows.
    pub is_in_place: bool,
}

impl Settings {
    pub fn new(reading: &ReadSettings, options: &ConvertOptions, is_in_place: bool) -> Self {
        let read = &reading.rebase;
        Self {
            read: ReadOptions {
                fallback: None,
                int96_unit: None,
                trust_time_zone: false,
                ..read.clone()
            },
            fallback_zone: read.fallback.as_ref().map(|fallback| fallback.zone.clone()),
            write: options.write.clone().with_allow_moved_labels(false),
            compression: options.compression,
            positional_field_matching: reading.positional_field_matching,
            avro_schema_checksum: reading
                .avro_schema
                .as_ref()
                .map_or(0, |schema| crc32fast::hash(schema.json.as_bytes())),
            unknown_options: Vec::new(),
            wall_clock: reading.wall_clock,
            keeps_wall_clocks: options.keep == Some(Keep::WallClocks),
            is_in_place,
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let words: Vec<(&str, &str)> = text
            .split(' ')
            .map(|word| word.split_once('=').unwrap_or((word, "")))
            .collect();
        let [
            ("modes", modes),
            ("zones", zones),
            ("flags", flags),
            ("type", timestamp_type),
            ("schema", schema),
            rest @ ..,
        ] = words.as_slice()
        else {
            return None;
        };
        let mut settings = Self {
            avro_schema_checksum: u32::from_str_radix(schema, 16).ok()?,
            ..Self::default()
        };
        let mut named = Vec::new();
        for &(name, value) in rest {
            match name {
                "int96-conversion" => named.push(("int96_timestamp_conversion", "true")),
                "replace-utf8" => named.push(("replace_invalid_utf8", "true")),
                "codec" => settings.compression = Some(value.parse().ok()?),
                "wall-clock" => settings.wall_clock = true,
                "keep" if value == "wall-clocks" => settings.keeps_wall_clocks = true,
                "in-place" => settings.is_in_place = true,
                _ if ReadOptions::described()
                    .chain(WriteOptions::described())
                    .any(|option| option.name() == name) =>
                {
                    named.push((name, value))
                }
                _ => settings.unknown_options.push(format!("{name}={value}")),
            }
        }
        let mut read = ReadOptions::from_spark_options(named.clone()).ok()?;
        let mut write = WriteOptions::from_spark_options(named).ok()?;
        [
            read.datetime_rebase_mode,
            read.int96_rebase_mode,
            write.datetime_rebase_mode,
            write.int96_rebase_mode,
        ] = list(modes)?.map(Option::unwrap_or_default);
        [
            read.time_zone,
            settings.fallback_zone,
            write.output_time_zone,
        ] = list(zones)?;
        [write.timestamp_type] = list(timestamp_type)?;
        // The last flag could only make a conversion fail.
        [
            read.ignore_footer,
            settings.positional_field_matching,
            write.for_spark_2_4,
            write.allow_truncation,
            write.zoneless_as_wall_clock,
            _,
        ] = <[u8; 6]>::try_from(flags.as_bytes())
            .ok()?
            .map(|flag| flag == b'1');
        Some(Self {
            read,
            write,
            ..settings
        })
    }

    /// The options that the input was read with. Those that the `caller` has set win.
    pub fn read_options_under(&self, caller: &ReadOptions) -> Result<ReadOptions> {
        let time_zone = self.read.time_zone.clone().or(self.fallback_zone.clone());
        // The conversion has accepted its zone, perhaps against a sentinel.
        let own = ReadOptions {
            trust_time_zone: caller.time_zone.is_none(),
            time_zone,
            fallback: caller.fallback.clone(),
            ..self.read.clone()
        };
        own.with_strings(&StringOptions::new(caller.pairs()), "parquet")
    }

    /// The zone in which timestamps without one became instants, if they did.
    pub fn zone_of_new_instants(&self) -> Option<TimeZone> {
        self.write
            .output_time_zone
            .clone()
            .filter(|_| self.write.zoneless_as_wall_clock)
    }
}

/// `N` values between commas. An empty one is `None`.
fn list<T: FromStr, const N: usize>(text: &str) -> Option<[Option<T>; N]> {
    let values = text
        .split(',')
        .map(|value| (!value.is_empty()).then(|| value.parse()).transpose().ok());
    values.collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The options that have a place in the first words. A newer option follows by its name, and only if it is set.
        const SPELLED_FIRST: [&str; 11] = [
            "datetime_rebase_mode",
            "int96_rebase_mode",
            "time_zone",
            "output_time_zone",
            "ignore_footer",
            "for_spark_2_4",
            "allow_truncation",
            "zoneless_as_wall_clock",
            "timestamp_type",
            "int96_timestamp_conversion",
            "replace_invalid_utf8",
        ];
        let Self { read, write, .. } = self;
        let modes = [
            read.datetime_rebase_mode,
            read.int96_rebase_mode,
            write.datetime_rebase_mode,
            write.int96_rebase_mode,
        ];
        let zones = [
            &read.time_zone,
            &self.fallback_zone,
            &write.output_time_zone,
        ];
        let flags = [
            read.ignore_footer,
            self.positional_field_matching,
            write.for_spark_2_4,
            write.allow_truncation,
            write.zoneless_as_wall_clock,
            false,
        ];
        let mut words = vec![
            format!("modes={}", modes.map(|mode| mode.to_string()).join(",")),
            format!(
                "zones={}",
                zones
                    .map(|zone| zone.as_ref().map(ToString::to_string).unwrap_or_default())
                    .join(",")
            ),
            format!(
                "flags={}",
                String::from_iter(flags.map(|flag| if flag { '1' } else { '0' }))
            ),
            format!(
                "type={}",
                write
                    .timestamp_type
                    .map(|kind| format!("{kind:?}"))
                    .unwrap_or_default()
            ),
            format!("schema={:08x}", self.avro_schema_checksum),
        ];
        words.extend(
            read.int96_timestamp_conversion
                .then(|| "int96-conversion".to_owned()),
        );
        words.extend(read.replace_invalid_utf8.then(|| "replace-utf8".to_owned()));
        words.extend(self.compression.map(|codec| format!("codec={codec}")));
        words.extend(self.wall_clock.then(|| "wall-clock".to_owned()));
        words.extend(
            self.keeps_wall_clocks
                .then(|| "keep=wall-clocks".to_owned()),
        );
        let newer = [read.pairs(), write.pairs()]
            .concat()
            .into_iter()
            .filter(|(name, _)| !SPELLED_FIRST.contains(name));
        words.extend(newer.map(|(name, value)| format!("{name}={value}")));
        words.extend(self.unknown_options.iter().cloned());
        words.extend(self.is_in_place.then(|| "in-place".to_owned()));
        f.write_str(&words.join(" "))
    }
}
