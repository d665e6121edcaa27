#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

mod decision;
mod error;
mod footer;
#[doc(hidden)]
pub mod internal;
mod options;
mod reason;
mod rule;
mod validity;
mod zone;

pub use decision::Decision;
pub use error::Error;
pub use footer::Footer;
pub use options::{Options, RebaseMode};
pub use reason::{Reason, TimeZoneSource};
pub use rule::{ColumnType, ReadRule, WriteRule, corrected_keys, is_calendar_key, legacy_keys};
pub use validity::Validity;
pub use zone::TimeZone;
