//! What HDFS has beyond an object store: directories, renames and permissions.

mod attributes;
mod cluster;
mod output;
mod permissions;

use std::path::Path;

use object_store::path::Path as Key;

pub(super) use cluster::Cluster;

use super::object::FileSystem;
use super::object::objects::key;
use super::{AttributeSource, FileAttributes, PendingWrite};
use crate::error::Result;

pub(super) struct Hdfs(pub Cluster);

impl FileSystem for Hdfs {
    fn likely_identity(&self) -> u64 {
        self.0.root_modified
    }

    fn is_directory(&self, key: &Key) -> Result<bool> {
        self.0.is_directory(key)
    }

    fn create_directory(&self, directory: &Path, like: Option<&Path>) -> Result<()> {
        if self.0.is_directory(&key(directory)?)? {
            return Ok(());
        }
        output::create_directory(&self.0, directory, like)
    }

    fn attributes_of(&self, key: &Key) -> Result<FileAttributes> {
        attributes::attributes_of(&permissions::Node {
            cluster: &self.0,
            key,
        })
    }

    fn stage(
        &self,
        target: &Path,
        model: Option<AttributeSource>,
    ) -> Result<Box<dyn PendingWrite>> {
        Ok(Box::new(output::TemporaryFile::new(
            &self.0, target, model,
        )?))
    }
}
