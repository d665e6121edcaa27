//! Publishes a file on HDFS: it is written in a hidden folder beside its target, and then renamed.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use hdfs_native::WriteOptions;
use hdfs_native::file::FileWriter;
use object_store::path::Path as Key;

use super::cluster::Cluster;
use crate::error::Result;
use crate::store::object::errors;
use crate::store::object::objects::key;
use crate::store::object::requests::Pending;
use crate::store::object::source::OpenObject;
use crate::store::{Condition, Publication, Source, Staged, temporary_name_in};

/// What Hadoop gives a new folder under its usual umask.
pub(super) const FOLDER_MODE: u32 = 0o755;
const PRIVATE_FOLDER_MODE: u32 = 0o700;
/// So many bytes are gathered while as many are under way.
const BLOCK_BYTES: usize = 4 << 20;

/// A folder with a made-up name that only this user can enter. Dropping it removes it, with what it holds.
struct PrivateFolder {
    cluster: Cluster,
    key: Key,
}

impl PrivateFolder {
    fn beside(cluster: &Cluster, target: &Path) -> Result<Self> {
        let parent = target.parent().unwrap_or(target);
        cluster.create_folder(&key(parent)?, FOLDER_MODE)?;
        let folder = Self {
            cluster: cluster.clone(),
            key: key(&temporary_name_in(parent))?,
        };
        cluster.create_folder(&folder.key, PRIVATE_FOLDER_MODE)?;
        Ok(folder)
    }

    fn staged(&self) -> Key {
        self.key.clone().join("staged")
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        // If this fails, the next run removes it.
        _ = self.cluster.call(&self.key, |hdfs, path| async move {
            hdfs.delete(&path, true).await
        });
    }
}

pub(super) struct StagedFile {
    /// It comes back when it has written the last block. `None` once the file is closed.
    writer: Option<Pending<FileWriter>>,
    block: Vec<u8>,
    folder: PrivateFolder,
    target: Key,
    like: Option<Key>,
}

impl StagedFile {
    pub fn new(cluster: &Cluster, target: &Path, like: Option<&Path>) -> Result<Self> {
        let folder = PrivateFolder::beside(cluster, target)?;
        let options = WriteOptions::default().create_parent(false);
        let writer = cluster.call(&folder.staged(), |hdfs, path| async move {
            hdfs.create(&path, options).await
        })?;
        Ok(Self {
            writer: Some(cluster.send(async { Ok(writer) })),
            block: Vec::new(),
            folder,
            target: key(target)?,
            like: like.map(key).transpose()?,
        })
    }

    fn send_block(&mut self, is_last: bool) -> Result<()> {
        let mut writer = self.writer.take().ok_or_else(errors::changed)?.wait()?;
        let block = std::mem::take(&mut self.block);
        let sent = self.folder.cluster.send(async move {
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

impl Write for StagedFile {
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

impl Staged for StagedFile {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        self.send_block(true)?;
        let objects = &self.folder.cluster.objects;
        let staged = self.folder.staged();
        let status = objects.head(&staged)?.ok_or_else(errors::changed)?;
        Ok(Arc::new(OpenObject::new(
            objects.client.clone(),
            staged,
            status,
        )))
    }

    fn publish(self: Box<Self>, condition: &Condition) -> Result<Publication> {
        let cluster = &self.folder.cluster;
        let staged = self.folder.staged();
        if let Some(like) = &self.like {
            cluster.copy_permissions(like, &staged)?;
            if *like == self.target {
                cluster.try_to_copy_owner(like, &staged)?;
            }
        }
        let own_version = cluster.objects.current_version(&staged)?;

        // No rename has the condition that the target is unchanged, so this look comes last before it.
        let found = cluster.objects.current_version(&self.target)?;
        if let Some(conflict) = condition.unmet_by(found.as_ref()) {
            return Ok(Publication::Refused(conflict));
        }
        let Err(error) = cluster.rename(&staged, &self.target, found.is_some()) else {
            return Ok(Publication::Done);
        };

        // The error does not tell what happened: the rename may have been made, and only its answer lost.
        let found = cluster.objects.current_version(&self.target)?;
        match condition.unmet_by(found.as_ref()) {
            Some(_) if found.is_some() && found == own_version => Ok(Publication::Done),
            Some(conflict) => Ok(Publication::Refused(conflict)),
            None => Err(error),
        }
    }
}
