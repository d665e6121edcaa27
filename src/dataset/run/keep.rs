//! What an export to a cluster in another zone keeps of each timestamp.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};

/// The value of [`ConvertOptions::with_keep`](super::ConvertOptions::with_keep).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Keep {
    /// The moment stays, so midnight in Chicago shows as 07:00 in Berlin.
    Instants,
    /// The label stays, so midnight in Chicago becomes midnight in Berlin.
    WallClocks,
}

impl FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().replace('_', "-").as_str() {
            "instants" => Ok(Self::Instants),
            "wall-clocks" => Ok(Self::WallClocks),
            _ => Err(Error::new(
                ErrorKind::InvalidOption,
                format!("{text:?} is neither instants nor wall-clocks"),
            )),
        }
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Instants => "instants",
            Self::WallClocks => "wall-clocks",
        })
    }
}
