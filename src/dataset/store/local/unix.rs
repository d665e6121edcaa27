//! What a new local file takes over from its model, on Unix.

use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use xattr::FileExt;

use super::permissions::{LIST, is_unsupported};
use super::temporary::{directory_of, temporary_file_in};
use crate::dataset::store::FileAttributes;
use crate::dataset::store::access::{Access, ClosedDirectory, Guarded};
use crate::error::{Error, ErrorKind, Result};

/// These vouch for the old bytes, and the system makes them anew.
const OF_CONTENTS: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

struct Attached {
    access: Access<u32>,
    attributes: Vec<(OsString, Vec<u8>)>,
    /// The names of the attributes that cannot be read.
    unread: Vec<String>,
}

pub(super) fn attributes_of(path: &Path) -> Result<FileAttributes> {
    let file = File::open(path)?;
    let mut attached = Attached {
        access: file.access()?,
        attributes: Vec::new(),
        unread: Vec::new(),
    };
    let attribute_names = match file.list_xattr() {
        Err(error) if is_unsupported(&error) => Vec::new(),
        names => names?.collect(),
    };
    for name in attribute_names {
        if name == LIST || OF_CONTENTS.iter().any(|skipped| name == *skipped) {
            continue;
        }
        match file.get_xattr(&name) {
            Ok(Some(value)) => attached.attributes.push((name, value)),
            Ok(None) => {}
            Err(error) => attached.unread.push(do_without(&name, error)?),
        }
    }

    let mut names = attached.unread.clone();
    if attached.access.mask.is_some() {
        names.push("access control list".to_owned());
    }
    if !attached.attributes.is_empty() {
        names.push("extended attributes".to_owned());
    }
    Ok(FileAttributes {
        native: Box::new(attached),
        names,
        has_own_key: false,
        modified: file.metadata()?.modified().ok(),
    })
}

/// Returns the names of what `copy` does not get. One from another kind of store stays its owner's alone.
pub(super) fn copy_attributes(attributes: &FileAttributes, copy: &File) -> Result<Vec<String>> {
    let Some(attached) = attributes.native.downcast_ref::<Attached>() else {
        return attributes.leave_behind();
    };
    let mut lost_attributes = attached.unread.clone();
    // These come first, since the mode may forbid writing them.
    for (name, value) in &attached.attributes {
        let has_it_already = copy
            .get_xattr(name)
            .is_ok_and(|own| own.as_ref() == Some(value));
        if !has_it_already && let Err(error) = copy.set_xattr(name, value) {
            lost_attributes.push(do_without(name, error)?);
        }
    }
    lost_attributes.extend(attached.access.copy_to(copy)?);
    Ok(lost_attributes)
}

/// The name by which to report an attribute that is left behind. It is an error if that may let someone in.
fn do_without(name: &OsString, cause: io::Error) -> Result<String> {
    // The lists of NFS and of other file systems are kept under such names.
    if name.as_encoded_bytes().starts_with(b"system.") {
        let message = format!(
            "refusing to write: without {name:?}, which cannot be copied ({cause}), the file could be more permissive than the original"
        );
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("choose a place on the same file system"));
    }
    Ok(format!("attribute {name:?}"))
}

/// Gives `mirror` the defaults of its `target`'s directory, as far as they leave it no more open than its local `model`, nor
/// than the file that it replaces.
pub(super) fn limit_to(model: Option<&Path>, mirror: &File, target: &Path) -> Result<()> {
    let is_directory = mirror.metadata()?.is_dir();
    // The system alone knows what the umask and the directory's default list come to.
    let mode = if is_directory { 0o777 } else { 0o666 };
    let probe = temporary_file_in(directory_of(target), Some(PermissionsExt::from_mode(mode)))?;
    let mut access = probe.as_file().access()?;
    access.passes_group_on = mirror.access()?.passes_group_on;
    if let Some(model) = model {
        let closed = closed_only_above(model, target)?;
        access = File::open(model)?
            .access()?
            .behind(&closed)
            .within(&access, is_directory);
    }
    if target.is_file() {
        access = access.in_place_of(&File::open(target)?.access()?);
    }
    access.give_to(mirror).map(drop)
}

pub(super) fn check_place_of_backup(model: &Path, target: &Path) -> Result<()> {
    File::open(model)?
        .access()?
        .check_needs_none_of(&closed_only_above(model, target)?)
}

fn closed_only_above(model: &Path, target: &Path) -> Result<Vec<ClosedDirectory<u32>>> {
    let target = directory_of(target)
        .canonicalize()?
        .join(target.file_name().unwrap_or_default());
    ClosedDirectory::only_above(&model.canonicalize()?, &target, |directory| {
        let metadata = directory.metadata()?;
        let has_list = xattr::get(directory, LIST).is_ok_and(|list| list.is_some());
        Ok(ClosedDirectory::of(
            metadata.mode(),
            metadata.gid(),
            has_list,
        ))
    })
}

/// The permissions of an ordinary new file, before the umask.
pub(super) fn usual_permissions() -> Option<std::fs::Permissions> {
    Some(PermissionsExt::from_mode(0o666))
}

pub(super) fn create_mirror_directory(directory: &Path, model: &Path) -> Result<()> {
    match DirBuilder::new().mode(0o700).create(directory) {
        Ok(()) => limit_to(Some(model), &File::open(directory)?, directory),
        // Another worker was faster.
        Err(_) if directory.is_dir() => Ok(()),
        Err(error) => Err(error.into()),
    }
}
