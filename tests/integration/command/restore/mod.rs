//! `restore`, and the backups that it goes by.

mod earlier_releases;
mod journal;
mod originals;

use super::*;
