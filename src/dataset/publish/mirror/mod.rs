//! Converts a file or a directory into another, so that a second run finishes what the first left.

mod begin;
mod finish;
mod markers;
mod outputs;
mod strays;
mod tables;

pub(crate) use begin::{begin_directory, begin_file};
pub(crate) use finish::Mirroring;
pub(crate) use markers::Markers;
pub(crate) use outputs::Mirror;
pub(crate) use tables::Tables;
