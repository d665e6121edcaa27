//! The operations on a dataset. Each is one function over an [executor](super::executor), and `api` makes them methods.

mod any_order;
mod api;
mod for_spark_2_4;
mod iceberg;
mod in_place;
mod mirror;
mod other_zone;
mod pairing;
mod repair;
mod restore;
mod survey;
mod verify;

pub use for_spark_2_4::Objection;
pub use iceberg::Successors;
