//! Publishes a file on HDFS: it is written in a hidden directory beside its target, and then renamed.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use hdfs_native::file::FileWriter;
use object_store::path::Path as Key;

use super::attributes::{inherit, write_options};
use super::cluster::Cluster;
use super::permissions::Node;
use crate::dataset::store::access::Guarded;
use crate::dataset::store::object::errors;
use crate::dataset::store::object::objects::key;
use crate::dataset::store::object::requests::Pending;
use crate::dataset::store::object::source::OpenObject;
use crate::dataset::store::{
    AttributeSource, PendingWrite, Precondition, PutResult, Source, temporary_name_in,
};
use crate::error::Result;

const PRIVATE_DIRECTORY_MODE: u32 = 0o700;
/// So many bytes are gathered while as many are under way.
const BLOCK_BYTES: usize = 4 << 20;

/// A directory with a made-up name that only this user can enter. Dropping it removes it, with what it holds.
struct PrivateDirectory {
    cluster: Cluster,
    key: Key,
}

impl PrivateDirectory {
    fn beside(cluster: &Cluster, target: &Path) -> Result<Self> {
        let parent = target.parent().unwrap_or(target);
        cluster.create_directory(&key(parent)?, 0o777 & !cluster.umask)?;
        let directory = Self {
            cluster: cluster.clone(),
            key: key(&temporary_name_in(parent))?,
        };
        cluster.create_directory(&directory.key, PRIVATE_DIRECTORY_MODE)?;
        Ok(directory)
    }

    fn staged(&self) -> Key {
        self.key.clone().join("staged")
    }
}

impl Drop for PrivateDirectory {
    fn drop(&mut self) {
        // If this fails, the next run removes it.
        _ = self.cluster.call(&self.key, |hdfs, path| async move {
            hdfs.delete(&path, true).await
        });
    }
}

/// Makes `directory` with the defaults of its place, as far as they leave it no more open than `like`.
pub(super) fn create_directory(
    cluster: &Cluster,
    directory: &Path,
    like: Option<&Path>,
) -> Result<()> {
    let target = key(directory)?;
    let mode = 0o777 & !cluster.umask;
    let Some(like) = like else {
        return cluster.create_directory(&target, mode);
    };
    // It gets its name only with its permissions, since a later run would leave those as they are.
    let private = PrivateDirectory::beside(cluster, directory)?;
    let staged = private.staged();
    cluster.create_directory(&staged, mode)?;
    let mirror = Node {
        cluster,
        key: &staged,
    };
    let model = Node {
        cluster,
        key: &key(like)?,
    };
    model
        .access()?
        .behind(&model.closed_only_above(&target)?)
        .within(&mirror.access()?, true)
        .give_to(&mirror)?;
    match cluster.rename(&staged, &target, false) {
        // Another worker was faster.
        Err(_) if cluster.is_directory(&target)? => Ok(()),
        outcome => outcome,
    }
}

pub(super) struct TemporaryFile {
    /// It comes back when it has written the last block. `None` once the file is closed.
    writer: Option<Pending<FileWriter>>,
    block: Vec<u8>,
    directory: PrivateDirectory,
    target: Key,
    model: Option<AttributeSource>,
}

impl TemporaryFile {
    pub fn new(cluster: &Cluster, target: &Path, model: Option<AttributeSource>) -> Result<Self> {
        let directory = PrivateDirectory::beside(cluster, target)?;
        let options = write_options(model.as_ref(), cluster.umask)?;
        let writer = cluster.call(&directory.staged(), |hdfs, path| async move {
            hdfs.create(&path, options).await
        })?;
        Ok(Self {
            writer: Some(cluster.send(async { Ok(writer) })),
            block: Vec::new(),
            directory,
            target: key(target)?,
            model,
        })
    }

    fn send_block(&mut self, is_last: bool) -> Result<()> {
        let mut writer = self.writer.take().ok_or_else(errors::changed)?.wait()?;
        let block = std::mem::take(&mut self.block);
        let sent = self.directory.cluster.send(async move {
            writer.write_bytes(block.into()).await?;
            if is_last {
                writer.close().await?;
            }
            Ok(writer)
        });
        if is_last {
            sent.wait()?;
        } else {
            self.writer = Some(sent);
        }
        Ok(())
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.send_block(false).map_err(io::Error::other)?;
        }
        let count = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PendingWrite for TemporaryFile {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        self.send_block(true)?;
        let objects = &self.directory.cluster.objects;
        let staged = self.directory.staged();
        let status = objects.head(&staged)?.ok_or_else(errors::changed)?;
        Ok(Arc::new(OpenObject::new(
            objects.client.clone(),
            staged,
            status,
        )))
    }

    fn publish(self: Box<Self>, condition: &Precondition) -> Result<PutResult> {
        let cluster = &self.directory.cluster;
        let staged = self.directory.staged();
        let mut lost_attributes = Vec::new();
        if let Some(model) = &self.model {
            lost_attributes = inherit(
                model,
                &Node {
                    cluster,
                    key: &staged,
                },
                &self.target,
            )?;
            model.check_loss(&lost_attributes)?;
        }
        let own_version = cluster.objects.current_version(&staged)?;

        // No rename has the condition that the target is unchanged, so this look comes last before it.
        let found = cluster.objects.current_version(&self.target)?;
        if let Some(conflict) = condition.unmet_by(found.as_ref()) {
            return Ok(PutResult::Refused(conflict));
        }
        let Err(error) = cluster.rename(&staged, &self.target, found.is_some()) else {
            return Ok(PutResult::Done { lost_attributes });
        };

        // The error does not tell what happened: the rename may have been made, and only its answer lost.
        let found = cluster.objects.current_version(&self.target)?;
        match condition.unmet_by(found.as_ref()) {
            Some(_) if found.is_some() && found == own_version => {
                Ok(PutResult::Done { lost_attributes })
            }
            Some(conflict) => Ok(PutResult::Refused(conflict)),
            None => Err(error),
        }
    }
}
