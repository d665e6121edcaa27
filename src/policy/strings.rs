//! Options as text: Spark's keys and ours, and the `key=value` form that our options print in.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use super::RebaseMode;
use super::option_info::OptionInfo;
use crate::error::{Error, ErrorKind, Result};

/// One option of `T`. A list of these is all that parsing, printing, the command's flags and the stamp know about `T`.
pub(crate) struct Setting<T> {
    pub info: OptionInfo,
    /// Spark's keys for it, the newest first. `{format}` stands for `parquet` or `avro`.
    pub spark_keys: &'static [&'static str],
    /// Its value as text, or `None` if it is not set.
    pub get: fn(&T) -> Option<String>,
    pub set: fn(&mut T, &str) -> Result<()>,
}

/// Keys and values, looked up without regard to letter case, `_` and `-`.
pub(crate) struct StringOptions {
    pairs: Vec<(String, String)>,
    /// Every key that was looked up so far, so that a caller can tell which are left over.
    known: RefCell<HashSet<String>>,
}

impl StringOptions {
    pub fn new(options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut pairs = Vec::new();
        for (key, value) in options {
            pairs.push((key.as_ref().to_owned(), value.as_ref().to_owned()));
        }
        Self {
            pairs,
            known: RefCell::default(),
        }
    }

    /// Takes apart a text such as `time_zone=UTC,ignore_footer=true`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut pairs = Vec::new();
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let Some((key, value)) = pair.split_once('=') else {
                return Err(invalid(format!(
                    "{pair:?} is not an option; write it as key=value"
                )));
            };
            pairs.push((key.trim(), value));
        }
        Ok(Self::new(pairs))
    }

    pub fn is_known(&self, key: &str) -> bool {
        self.known.borrow().contains(&fold(key))
    }

    /// Fails at the first key that nothing has looked up.
    pub(crate) fn refuse_unknown_keys(&self) -> Result<()> {
        for (key, _) in &self.pairs {
            if !self.is_known(key) {
                return Err(invalid(format!("there is no option {key:?}")));
            }
        }
        Ok(())
    }

    /// The value of the first of `keys` that is present. If a key is given twice, the later value wins.
    pub fn text(&self, keys: &[impl AsRef<str>]) -> Option<&str> {
        let mut found = None;
        for key in keys {
            let key = fold(key.as_ref());
            if found.is_none() {
                found = self.pairs.iter().rfind(|(name, _)| fold(name) == key);
            }
            self.known.borrow_mut().insert(key);
        }
        found.map(|(_, value)| value.trim())
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let Some(text) = self.text(&[key]) else {
            return Ok(None);
        };
        parse_flag(text)
            .map(Some)
            .map_err(|error| error.in_option(key))
    }

    /// Sets in `options` whatever is given here, and leaves the rest. `format` is `parquet` or `avro`.
    pub(crate) fn apply<T>(
        &self,
        settings: &[Setting<T>],
        format: &str,
        options: &mut T,
    ) -> Result<()> {
        for setting in settings {
            let mut keys = vec![setting.info.name().to_owned()];
            for key in setting.spark_keys {
                keys.push(key.replace("{format}", format));
            }
            if let Some(text) = self.text(&keys) {
                (setting.set)(options, text)
                    .map_err(|error| error.in_option(setting.info.name()))?;
            }
        }
        Ok(())
    }

    /// The datetime and the INT96 mode under the one switch that Spark's 3.0 previews had.
    pub(crate) fn modes_of_old_switch(
        &self,
        format: &str,
    ) -> Result<Option<(RebaseMode, RebaseMode)>> {
        // INT96 was rebased whichever way the switch stood.
        Ok(
            match self.flag(&format!("spark.sql.legacy.{format}.rebaseDateTime.enabled"))? {
                Some(true) => Some((RebaseMode::Legacy, RebaseMode::Legacy)),
                Some(false) => Some((RebaseMode::Corrected, RebaseMode::Legacy)),
                None => None,
            },
        )
    }
}

/// The names and the values of the options that differ from `defaults`.
pub(crate) fn pairs<T>(
    settings: &[Setting<T>],
    options: &T,
    defaults: &T,
) -> Vec<(&'static str, String)> {
    let mut pairs = Vec::new();
    for setting in settings {
        if let Some(value) = (setting.get)(options)
            && (setting.get)(defaults).as_ref() != Some(&value)
        {
            pairs.push((setting.info.name(), value));
        }
    }
    pairs
}

/// Writes `pairs` in the form that [`StringOptions::parse`] takes.
pub(crate) fn write_pairs(pairs: &[(&str, String)], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let pairs: Vec<String> = pairs
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    f.write_str(&pairs.join(","))
}

/// The names that a rebase mode parses from.
pub(super) const MODES: &[&str] = &["auto", "exception", "corrected", "legacy"];

pub(super) fn set_mode(slot: &mut RebaseMode, text: &str) -> Result<()> {
    let mode = text.parse::<RebaseMode>();
    *slot = mode.map_err(|error| Error::new(ErrorKind::InvalidOption, error.to_string()))?;
    Ok(())
}

pub(crate) fn set_some<T: FromStr<Err = Error>>(slot: &mut Option<T>, text: &str) -> Result<()> {
    *slot = Some(text.parse()?);
    Ok(())
}

pub(crate) fn set_flag(slot: &mut bool, text: &str) -> Result<()> {
    *slot = parse_flag(text)?;
    Ok(())
}

fn parse_flag(text: &str) -> Result<bool> {
    text.to_ascii_lowercase()
        .parse()
        .map_err(|_| invalid(format!("it must be true or false, not {text:?}")))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOption, message)
}

fn fold(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}
