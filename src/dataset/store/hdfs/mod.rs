//! What HDFS has beyond an object store: folders, renames and permissions.

mod attachments;
mod cluster;
mod output;
mod permissions;

use std::path::Path;

use object_store::path::Path as Key;

pub(super) use cluster::Cluster;

use super::object::FileSystem;
use super::object::objects::key;
use super::{Attachments, Model, Staged};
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
        if self.0.is_folder(&key(folder)?)? {
            return Ok(());
        }
        output::create_folder(&self.0, folder, like)
    }

    fn attachments(&self, key: &Key) -> Result<Attachments> {
        attachments::attachments(&permissions::Node {
            cluster: &self.0,
            key,
        })
    }

    fn stage(&self, target: &Path, model: Option<Model>) -> Result<Box<dyn Staged>> {
        Ok(Box::new(output::StagedFile::new(&self.0, target, model)?))
    }
}
