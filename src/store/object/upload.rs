//! Puts an object in place whole, or not at all.
//!
//! An object appears only when its upload is complete. So a new one goes straight to its name, and is deleted if it
//! fails its checks. One that replaces another goes to a hidden name first, so that the other stays until then.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::path::Path as Key;
use object_store::{MultipartUpload, ObjectStoreExt, PutMode, PutPayload};

use super::requests::Pending;
use super::source::OpenObject;
use super::{Bucket, FOLDER_MODE, errors, key};
use crate::error::Result;
use crate::store::{Input, Staged, Status, Store, temporary_name_in};

const PRIVATE_FOLDER_MODE: u32 = 0o700;
const PART_BYTES: usize = 8 << 20;
/// S3 takes 10,000 parts at most, so they grow after this many.
const PARTS_OF_ONE_SIZE: usize = 2000;
const PARTS_UNDER_WAY: usize = 2;
/// The end of a converted file holds its stamp, or a random sync marker.
const COMPARED_BYTES: usize = 64 << 10;

pub(super) struct StagedObject {
    upload: Upload,
    /// Where the upload goes.
    path: PathBuf,
    target: Key,
    like: Option<Key>,
    overwrite: bool,
    /// Set while there is an object at `path` that has to go unless it is committed.
    uploaded: Option<Status>,
    private_folder: Option<Key>,
}

impl StagedObject {
    pub fn new(
        bucket: Bucket,
        target: &Path,
        like: Option<&Path>,
        overwrite: bool,
    ) -> Result<Self> {
        let hidden = temporary_name_in(target.parent().unwrap_or(target));
        let mut private_folder = None;
        let path = if let Some(file_system) = &bucket.file_system {
            // A rename costs nothing there. A new file is open to all, so it starts in a folder that is not.
            file_system.create_folder(&key(target.parent().unwrap_or(target))?, FOLDER_MODE)?;
            file_system.create_folder(private_folder.insert(key(&hidden)?), PRIVATE_FOLDER_MODE)?;
            hidden.join("staged")
        } else if overwrite && bucket.occupant(target)?.is_some() {
            hidden
        } else {
            target.to_owned()
        };
        let hides = path != target;
        Ok(Self {
            upload: Upload::new(bucket, key(&path)?, hides || overwrite),
            path,
            target: key(target)?,
            like: like.map(key).transpose()?,
            overwrite,
            uploaded: None,
            private_folder,
        })
    }

    fn rename(&self) -> Result<()> {
        let from = self.upload.key.clone();
        let to = self.target.clone();
        let overwrite = self.overwrite;
        let rename = self.upload.bucket.client.send(|store| async move {
            if overwrite {
                store.rename(&from, &to).await
            } else {
                store.rename_if_not_exists(&from, &to).await
            }
        });
        rename.wait()
    }

    fn upload_again(&self, uploaded: &Status) -> Result<()> {
        let bucket = &self.upload.bucket;
        let mut upload = Upload::new(bucket.clone(), self.target.clone(), self.overwrite);
        io::copy(
            &mut Input(bucket.open(&self.path, uploaded)?).read_through(),
            &mut upload,
        )?;
        upload.complete()
    }
}

impl Write for StagedObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.upload.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Staged for StagedObject {
    fn finish(&mut self) -> Result<(PathBuf, Status)> {
        self.upload.complete()?;
        // From here on the object has to go if anything fails, even the question what it looks like.
        self.uploaded = Some(Status::new(crate::store::Kind::File, 0));
        let status = self
            .upload
            .bucket
            .head(&self.upload.key)?
            .ok_or_else(errors::changed)?;
        self.uploaded = Some(status.clone());
        Ok((self.path.clone(), status))
    }

    fn commit(&mut self) -> Result<()> {
        let bucket = &self.upload.bucket;
        if let (Some(file_system), Some(like)) = (&bucket.file_system, &self.like) {
            file_system.copy_permissions(like, &self.upload.key)?;
            if *like == self.target {
                file_system.try_to_copy_owner(like, &self.upload.key)?;
            }
        }
        if self.upload.key != self.target {
            match &self.uploaded {
                // The hidden object is deleted when this is dropped.
                Some(uploaded) if uploaded.size > bucket.largest_rename => {
                    return self.upload_again(uploaded);
                }
                _ => self.rename()?,
            }
        }
        self.uploaded = None;
        Ok(())
    }

    fn disown(&mut self) {
        if self.upload.key == self.target {
            self.uploaded = None;
        }
    }
}

impl Drop for StagedObject {
    fn drop(&mut self) {
        if self.uploaded.is_some() {
            // The error that led here is the one to report. The next run checks or removes what is left.
            _ = self.upload.bucket.delete(&self.upload.key);
        }
        if let Some(folder) = &self.private_folder {
            self.upload.abort();
            _ = self.upload.bucket.delete(folder);
        }
    }
}

/// Sends a small object in one request, and a large one in parts, of which it holds only a few.
struct Upload {
    bucket: Bucket,
    key: Key,
    may_replace: bool,
    buffer: Vec<u8>,
    multipart: Option<Box<dyn MultipartUpload>>,
    parts_begun: usize,
    length: u64,
    under_way: VecDeque<Pending<()>>,
}

impl Upload {
    fn new(bucket: Bucket, key: Key, may_replace: bool) -> Self {
        Self {
            bucket,
            key,
            may_replace,
            buffer: Vec::new(),
            multipart: None,
            parts_begun: 0,
            length: 0,
            under_way: VecDeque::new(),
        }
    }

    fn part_bytes(&self) -> usize {
        PART_BYTES << (2 * (self.parts_begun / PARTS_OF_ONE_SIZE)).min(8)
    }

    fn send_part(&mut self) -> Result<()> {
        self.wait_for_parts(PARTS_UNDER_WAY - 1)?;
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            None => {
                let key = self.key.clone();
                let begun = self
                    .bucket
                    .client
                    .send(|store| async move { store.put_multipart(&key).await });
                self.multipart.insert(begun.wait()?)
            }
        };
        let part = multipart.put_part(std::mem::take(&mut self.buffer).into());
        self.under_way.push_back(self.bucket.client.send(|_| part));
        self.parts_begun += 1;
        Ok(())
    }

    fn wait_for_parts(&mut self, left_under_way: usize) -> Result<()> {
        while self.under_way.len() > left_under_way
            && let Some(part) = self.under_way.pop_front()
        {
            part.wait()?;
        }
        Ok(())
    }

    fn complete(&mut self) -> Result<()> {
        let ending = self.buffer[self.buffer.len().saturating_sub(COMPARED_BYTES)..].to_vec();
        match self.send_rest() {
            // The answer to a request that succeeded may be lost. Sending it again then fails.
            Err(_) if self.has_arrived(&ending).unwrap_or(false) => Ok(()),
            outcome => outcome,
        }
    }

    /// Whether the store has an object of this length that ends in `ending`.
    fn has_arrived(&self, ending: &[u8]) -> Result<bool> {
        let Some(status) = self
            .bucket
            .head(&self.key)?
            .filter(|status| status.size == self.length)
        else {
            return Ok(false);
        };
        let object = OpenObject::new(self.bucket.client.clone(), self.key.clone(), status);
        Ok(Input(Arc::new(object)).read(self.length - ending.len() as u64..self.length)? == ending)
    }

    fn send_rest(&mut self) -> Result<()> {
        if self.multipart.is_some() && !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.wait_for_parts(0)?;
        // An upload in parts cannot have a condition.
        if self.multipart.is_some() && !self.may_replace && self.bucket.head(&self.key)?.is_some() {
            return Err(errors::exists_already());
        }
        let Some(mut multipart) = self.multipart.take() else {
            return self.send_whole();
        };
        let completed = self.bucket.client.send(|_| async move {
            let outcome = multipart.complete().await;
            if outcome.is_err() {
                _ = multipart.abort().await;
            }
            outcome.map(drop)
        });
        completed.wait()
    }

    /// Stores keep the parts of an upload that is merely dropped, and charge for them.
    fn abort(&mut self) {
        // A part that arrived after the abort would stay. The error that led here is the one to report.
        for part in self.under_way.drain(..) {
            _ = part.wait();
        }
        if let Some(mut multipart) = self.multipart.take() {
            _ = self
                .bucket
                .client
                .send(|_| async move { multipart.abort().await })
                .wait();
        }
    }

    fn send_whole(&mut self) -> Result<()> {
        let key = self.key.clone();
        let payload = PutPayload::from(std::mem::take(&mut self.buffer));
        let mode = if self.may_replace {
            PutMode::Overwrite
        } else {
            PutMode::Create
        };
        let put = self.bucket.client.send(|store| async move {
            match store.put_opts(&key, payload.clone(), mode.into()).await {
                // The lock has to do for a store without conditions.
                Err(object_store::Error::NotImplemented { .. }) => store.put(&key, payload).await,
                outcome => outcome,
            }
        });
        put.wait().map(drop)
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == self.part_bytes() {
            self.send_part().map_err(io::Error::other)?;
            self.buffer.reserve_exact(self.part_bytes());
        }
        let count = bytes.len().min(self.part_bytes() - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.abort();
    }
}
