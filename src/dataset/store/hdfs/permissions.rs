//! The owner, the mode and the access control list of a file on HDFS.

use std::path::Path;

use hdfs_native::HdfsError;
use hdfs_native::acl::{AclEntry, AclEntryScope, AclEntryType, FsAction};
use object_store::path::Path as Key;

use super::cluster::Cluster;
use crate::dataset::store::access::{Access, ClosedDirectory, Guarded, Named, Rights};
use crate::error::{ErrorKind, Result};

/// By the rights that they stand for.
const ACTIONS: [FsAction; 8] = [
    FsAction::None,
    FsAction::Execute,
    FsAction::Write,
    FsAction::WriteExecute,
    FsAction::Read,
    FsAction::ReadExecute,
    FsAction::ReadWrite,
    FsAction::PermAll,
];

/// A file or a directory.
pub(super) struct Node<'a> {
    pub cluster: &'a Cluster,
    pub key: &'a Key,
}

impl Node<'_> {
    /// The entries that the mode does not tell. What a directory passes on is not among them.
    fn list(&self) -> Result<Vec<AclEntry>> {
        let mut entries = self.cluster.call(self.key, |hdfs, path| async move {
            match hdfs.get_acl_status(&path).await {
                Err(error) if has_lists_turned_off(&error) => Ok(Vec::new()),
                status => Ok(status?.entries),
            }
        })?;
        entries.retain(|entry| entry.scope == AclEntryScope::Access);
        Ok(entries)
    }

    /// The closed directories that protect this file, and would not protect a copy at `copy`.
    pub fn closed_only_above(&self, copy: &Key) -> Result<Vec<ClosedDirectory<String>>> {
        ClosedDirectory::only_above(
            Path::new(self.key.as_ref()),
            Path::new(copy.as_ref()),
            |directory| {
                let key = Key::parse(directory.to_string_lossy()).unwrap_or_default();
                let status = self.cluster.status(&key)?;
                let has_list = status.permission & super::attributes::HAS_LIST != 0;
                Ok(ClosedDirectory::of(
                    status.permission.into(),
                    status.group,
                    has_list,
                ))
            },
        )
    }

    fn try_to_set(&self, owner: Option<String>, group: Option<String>) -> Result<bool> {
        let outcome = self.cluster.call(self.key, |hdfs, path| async move {
            hdfs.set_owner(&path, owner.as_deref(), group.as_deref())
                .await
        });
        match outcome {
            Err(error) if error.kind() == ErrorKind::Denied => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

impl Guarded for Node<'_> {
    type Id = String;

    fn access(&self) -> Result<Access<String>> {
        let status = self.cluster.status(self.key)?;
        let access = Access::of_mode(status.owner, status.group, status.permission.into(), false);
        let list = self.list()?;
        if list.is_empty() {
            return Ok(access);
        }
        let mut of_group = 0;
        let mut named = Vec::new();
        for entry in list {
            let is_group = entry.r#type == AclEntryType::Group;
            let rights = entry.permissions as Rights;
            match entry.name {
                Some(id) => named.push(Named {
                    is_group,
                    id,
                    rights,
                }),
                None if is_group => of_group = rights,
                None => {}
            }
        }
        Ok(access.with_list(of_group, named))
    }

    fn set_owner(&self, owner: &String) -> Result<bool> {
        self.try_to_set(Some(owner.clone()), None)
    }

    fn set_group(&self, group: &String) -> Result<bool> {
        self.try_to_set(None, Some(group.clone()))
    }

    fn set_rights(&self, access: &Access<String>) -> Result<bool> {
        // A new file may have a list from its directory, which a mode would leave in place.
        if access.mask.is_none() && self.list()?.is_empty() {
            let mode = access.mode();
            self.cluster.call(self.key, |hdfs, path| async move {
                hdfs.set_permission(&path, mode).await
            })?;
            return Ok(true);
        }
        let list = list_of(access);
        self.cluster.call(self.key, |hdfs, path| async move {
            match hdfs.set_acl(&path, list).await {
                Err(error) if has_lists_turned_off(&error) => Ok(false),
                outcome => outcome.map(|()| true),
            }
        })
    }
}

fn has_lists_turned_off(error: &HdfsError) -> bool {
    matches!(error, HdfsError::RPCError(_, message) if message.contains("dfs.namenode.acls.enabled"))
}

fn list_of(access: &Access<String>) -> Vec<AclEntry> {
    let entry = |kind, rights: Rights, name| {
        AclEntry::new(
            kind,
            AclEntryScope::Access,
            ACTIONS[rights as usize].clone(),
            name,
        )
    };
    let mut list = vec![
        entry(AclEntryType::User, access.of_owner, None),
        entry(AclEntryType::Group, access.of_group, None),
        entry(AclEntryType::Other, access.of_others, None),
    ];
    if let Some(mask) = access.mask {
        list.push(entry(AclEntryType::Mask, mask, None));
    }
    for named in &access.named {
        let kind = if named.is_group {
            AclEntryType::Group
        } else {
            AclEntryType::User
        };
        list.push(entry(kind, named.rights, Some(named.id.clone())));
    }
    list
}
