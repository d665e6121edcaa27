//! The owner, the mode and the access control list of a local file.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use xattr::FileExt;

use crate::dataset::store::access::{Access, Guarded, Named, Rights};
use crate::error::Result;

/// Linux keeps the list in this attribute: a version, and then for each entry a tag, its rights and an id.
pub(super) const LIST: &str = "system.posix_acl_access";
const LIST_VERSION: u32 = 2;
const OWNER: u16 = 0x01;
const NAMED_USER: u16 = 0x02;
const GROUP: u16 = 0x04;
const NAMED_GROUP: u16 = 0x08;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;
const NO_ID: u32 = u32::MAX;

impl Guarded for File {
    type Id = u32;

    fn access(&self) -> Result<Access<u32>> {
        let metadata = self.metadata()?;
        let access = Access::of_mode(
            metadata.uid(),
            metadata.gid(),
            metadata.mode(),
            metadata.is_dir(),
        );
        Ok(match stored_list(self)? {
            Some(list) => with_list(access, &list),
            None => access,
        })
    }

    fn set_owner(&self, owner: &u32) -> Result<bool> {
        Ok(fchown(self, Some(*owner), None).is_ok())
    }

    fn set_group(&self, group: &u32) -> Result<bool> {
        Ok(fchown(self, None, Some(*group)).is_ok())
    }

    fn set_rights(&self, access: &Access<u32>) -> Result<bool> {
        if let Some(mask) = access.mask {
            // The file system may have no lists, or not know an id.
            if self.set_xattr(LIST, &list_of(access, mask)).is_err() {
                return Ok(false);
            }
        } else if stored_list(self)?.is_some() {
            // The directory has passed it on.
            self.remove_xattr(LIST)?;
        }
        match self.set_permissions(PermissionsExt::from_mode(access.mode())) {
            Ok(()) => Ok(true),
            // Some mounts, of Windows shares and of object stores, have one mode for all files.
            Err(error)
                if is_unsupported(&error) || error.kind() == io::ErrorKind::PermissionDenied =>
            {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }
}

pub(super) fn is_unsupported(error: &io::Error) -> bool {
    let code = rustix::io::Errno::from_io_error(error);
    error.kind() == io::ErrorKind::Unsupported || code == Some(rustix::io::Errno::NOTSUP)
}

fn stored_list(file: &File) -> Result<Option<Vec<u8>>> {
    match file.get_xattr(LIST) {
        Err(error) if is_unsupported(&error) => Ok(None),
        list => Ok(list?),
    }
}

fn with_list(access: Access<u32>, list: &[u8]) -> Access<u32> {
    let after_version = list.get(size_of_val(&LIST_VERSION)..).unwrap_or_default();
    let (entries, _) = after_version.as_chunks::<8>();
    let mut of_group = 0;
    let mut named = Vec::new();
    for entry in entries {
        let tag = u16::from_le_bytes([entry[0], entry[1]]);
        let rights = Rights::from(entry[2]);
        let id = u32::from_le_bytes([entry[4], entry[5], entry[6], entry[7]]);
        match tag {
            GROUP => of_group = rights,
            NAMED_USER | NAMED_GROUP => named.push(Named {
                is_group: tag == NAMED_GROUP,
                id,
                rights,
            }),
            // The mode repeats the others.
            _ => {}
        }
    }
    access.with_list(of_group, named)
}

fn list_of(access: &Access<u32>, mask: Rights) -> Vec<u8> {
    let mut entries = vec![
        (OWNER, NO_ID, access.of_owner),
        (GROUP, NO_ID, access.of_group),
        (MASK, NO_ID, mask),
        (OTHERS, NO_ID, access.of_others),
    ];
    for entry in &access.named {
        let tag = if entry.is_group {
            NAMED_GROUP
        } else {
            NAMED_USER
        };
        entries.push((tag, entry.id, entry.rights));
    }
    // Linux takes them in no other order.
    entries.sort_unstable();

    let mut list = LIST_VERSION.to_le_bytes().to_vec();
    for (tag, id, rights) in entries {
        list.extend(tag.to_le_bytes());
        list.extend((rights as u16).to_le_bytes());
        list.extend(id.to_le_bytes());
    }
    list
}
