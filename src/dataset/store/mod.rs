//! The one way by which datasets reach their files: list, read ranges, write a draft and publish it.
//!
//! The code above sees a [`Place`] and an [`Entry`], and does not know what kind of store is behind them.

#[cfg(any(unix, feature = "hdfs"))]
mod access;
mod attachments;
mod backend;
#[cfg(any(feature = "s3", feature = "gcs", feature = "azure"))]
mod cloud;
#[cfg(feature = "object-store")]
mod connect;
mod draft;
#[cfg(feature = "hdfs")]
mod hdfs;
mod input;
mod local;
#[cfg(feature = "object-store")]
mod object;
mod options;
mod place;
mod publication;
mod status;
mod temporary;
mod url;

pub(crate) use backend::{Claim, Enters, Role};
pub(crate) use draft::{Draft, create_unless_there, remove_checksum_of};
pub(crate) use input::{Input, Order};
pub use options::StorageOptions;
pub(crate) use place::{Entry, Place};
pub(crate) use publication::{Condition, Conflict, Publication, Version};
pub(crate) use status::{Kind, Status};
pub(crate) use temporary::TEMPORARY_PREFIX;

use attachments::Attachments;
#[cfg(feature = "object-store")]
use backend::LONGEST_NAME;
use backend::{Model, Staged, Store, claimed_by_another, create_by_rename};
use input::Source;
#[cfg(feature = "object-store")]
use temporary::temporary_name_in;
use temporary::{TEMPORARY_SUFFIX, has_temporary_name};
