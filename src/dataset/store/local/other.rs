//! What a new local file takes over from its model on other systems than Unix. They pass on a directory's permissions.

use std::fs::{File, Permissions};
use std::path::Path;

use crate::dataset::store::FileAttributes;
use crate::error::Result;

pub(super) fn attributes_of(path: &Path) -> Result<FileAttributes> {
    Ok(FileAttributes {
        native: Box::new(()),
        names: Vec::new(),
        has_own_key: false,
        modified: path.metadata()?.modified().ok(),
    })
}

pub(super) fn copy_attributes(attributes: &FileAttributes, _heir: &File) -> Result<Vec<String>> {
    attributes.leave_behind()
}

pub(super) fn limit_to(_model: Option<&Path>, _mirror: &File, _target: &Path) -> Result<()> {
    Ok(())
}

pub(super) fn check_place_of_backup(_model: &Path, _target: &Path) -> Result<()> {
    Ok(())
}

pub(super) fn usual_permissions() -> Option<Permissions> {
    None
}

pub(super) fn create_mirror_directory(directory: &Path, _model: &Path) -> Result<()> {
    Ok(std::fs::create_dir_all(directory)?)
}
