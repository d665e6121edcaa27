//! What a new file on HDFS takes over from its model.

use std::time::{Duration, UNIX_EPOCH};

use hdfs_native::WriteOptions;
use hdfs_native::client::FileStatus;

use object_store::path::Path as Key;

use super::permissions::Node;
use crate::dataset::store::access::{Access, Guarded};
use crate::dataset::store::attributes::not_under_its_key;
use crate::dataset::store::object::objects::{if_present, key};
use crate::dataset::store::{AttributeSource, FileAttributes, Role};
use crate::error::Result;

/// The name node adds these bits to a mode.
pub(super) const HAS_LIST: u16 = 1 << 12;
const ENCRYPTED: u16 = 1 << 13;
const ERASURE_CODED: u16 = 1 << 14;
/// As a time, it leaves the old one in place.
const SAME_TIME: u64 = u64::MAX;

struct Attached {
    access: Access<String>,
    status: FileStatus,
}

pub(super) fn attributes_of(file: &Node) -> Result<FileAttributes> {
    let access = file.access()?;
    let status = file.cluster.status(file.key)?;
    let mut names = Vec::new();
    if access.mask.is_some() {
        names.push("access control list".to_owned());
    }
    Ok(FileAttributes {
        names,
        has_own_key: status.permission & ENCRYPTED != 0,
        modified: UNIX_EPOCH.checked_add(Duration::from_millis(status.modification_time)),
        native: Box::new(Attached { access, status }),
    })
}

/// What has to be chosen before the first byte is written.
pub(super) fn write_options(model: Option<&AttributeSource>, umask: u32) -> Result<WriteOptions> {
    let mut options = WriteOptions::default()
        .permission(0o666 & !umask)
        .create_parent(false);
    let Some(model) = model.filter(|model| model.role != Role::Mirror) else {
        return Ok(options);
    };
    match model.attributes_of()?.native.downcast_ref::<Attached>() {
        // Such a file counts as one replica, which would be too few outside its directory.
        Some(Attached { status, .. }) if status.permission & ERASURE_CODED != 0 => {}
        Some(Attached { status, .. }) => {
            options.block_size = status.blocksize;
            options.replication = status.replication;
        }
        // Who may read a file from another kind of store is unknown.
        None => options.permission = 0o600,
    }
    Ok(options)
}

/// Returns the names of what `file` does not get.
pub(super) fn inherit(model: &AttributeSource, file: &Node, target: &Key) -> Result<Vec<String>> {
    if model.role == Role::Mirror {
        limit_mirror(model, file, target)?;
        return Ok(Vec::new());
    }
    let attributes = model.attributes_of()?;
    if model.role != Role::Successor
        && let Some(modified) = attributes.modified
    {
        let millis = modified
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_millis() as u64;
        file.cluster.call(file.key, |hdfs, path| async move {
            hdfs.set_times(&path, millis, SAME_TIME).await
        })?;
    }
    let Some(attached) = attributes.native.downcast_ref::<Attached>() else {
        return attributes.leave_behind();
    };
    if model.role == Role::Backup && model.is_in_same_store {
        let original = Node {
            cluster: file.cluster,
            key: &key(&model.path)?,
        };
        attached
            .access
            .check_needs_none_of(&original.closed_only_above(target)?)?;
    }
    if attributes.has_own_key && file.cluster.status(file.key)?.permission & ENCRYPTED == 0 {
        return Err(not_under_its_key());
    }
    attached.access.copy_to(file)
}

/// Leaves `file` no more open than its model, nor than the file at `target` that it will replace.
fn limit_mirror(model: &AttributeSource, file: &Node, target: &Key) -> Result<()> {
    let cluster = file.cluster;
    let mut access = file.access()?;
    if model.is_in_same_store {
        let original = Node {
            cluster,
            key: &key(&model.path)?,
        };
        access = original
            .access()?
            .behind(&original.closed_only_above(target)?)
            .within(&access, false);
    }
    if model.key_to_keep()?.is_some() && cluster.status(file.key)?.permission & ENCRYPTED == 0 {
        access = Access::of_mode(access.owner, access.group, 0o600, false);
    }
    if let Some(replaced) = if_present(
        Node {
            cluster,
            key: target,
        }
        .access(),
    )? {
        access = access.in_place_of(&replaced);
    }
    access.give_to(file).map(drop)
}
