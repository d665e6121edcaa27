//! The operations on a dataset. Each is one function over an [executor](super::executor), and `api` makes them methods.

mod api;
mod audit;
mod iceberg;
mod in_place;
mod mirror;
mod pairing;
mod repair;
mod restore;
mod survey;
mod verify;

pub use audit::Objection;
pub use iceberg::Successors;
