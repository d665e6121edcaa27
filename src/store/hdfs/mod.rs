//! What HDFS has beyond an object store: folders, renames and permissions.

mod cluster;
mod output;

use std::path::Path;

use object_store::path::Path as Key;

pub(super) use cluster::Cluster;

use super::Staged;
use super::object::FileSystem;
use super::object::objects::key;
use crate::error::Result;

pub(super) struct Hdfs(pub Cluster);

impl FileSystem for Hdfs {
    fn likely_identity(&self) -> u64 {
        self.0.root_modified
    }

    fn is_folder(&self, key: &Key) -> Result<bool> {
        self.0.is_folder(key)
    }

    fn create_folder(&self, folder: &Path, like: Option<&Path>) -> Result<()> {
        let folder = key(folder)?;
        if !self.0.is_folder(&folder)? {
            self.0.create_folder(&folder, output::FOLDER_MODE)?;
            if let Some(like) = like {
                self.0.copy_permissions(&key(like)?, &folder)?;
            }
        }
        Ok(())
    }

    fn stage(&self, target: &Path, like: Option<&Path>) -> Result<Box<dyn Staged>> {
        Ok(Box::new(output::StagedFile::new(&self.0, target, like)?))
    }
}
