//! The one way by which datasets reach their files: list, read ranges, write a draft and publish it.
//!
//! The code above sees a [`Location`] and an [`Entry`], and does not know what kind of store is behind them.
//!
//! One blocking reader serves every store. Before it decodes a row group, it tells its input which ranges it will read. The
//! local disk ignores that, and a store fetches them ahead.
//!
//! Nothing under a final name is ever cleaned up. A new file is a [`StagedFile`], which has a made-up name or none. A staged
//! object waits on the local machine: a hidden object would have to be copied, which few stores do on a condition.

#[cfg(any(unix, feature = "hdfs"))]
mod access;
mod attributes;
mod backend;
#[cfg(any(feature = "s3", feature = "gcs", feature = "azure"))]
mod cloud;
#[cfg(feature = "object-store")]
mod connect;
#[cfg(feature = "hdfs")]
mod hdfs;
mod input;
mod local;
mod location;
#[cfg(feature = "object-store")]
mod object;
mod options;
mod publication;
mod staged_file;
mod status;
mod temporary;
mod url;

pub(crate) use backend::{Enters, Lock, Role};
pub(crate) use input::{Input, Order};
pub(crate) use location::{Entry, Location};
pub use options::StorageOptions;
pub(crate) use publication::{Conflict, Precondition, PutResult, Version};
pub(crate) use staged_file::{StagedFile, create_unless_there, remove_checksum_of};
pub(crate) use status::{Kind, Status};
pub(crate) use temporary::TEMPORARY_PREFIX;
pub use url::may_be_a_secret_url;

use attributes::FileAttributes;
#[cfg(feature = "object-store")]
use backend::LONGEST_NAME;
use backend::{AttributeSource, PendingWrite, Store, create_by_rename, locked_by_another};
use input::Source;
#[cfg(feature = "object-store")]
use temporary::temporary_name_in;
use temporary::{TEMPORARY_SUFFIX, has_temporary_name};
