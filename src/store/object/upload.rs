//! Uploads an object that appears whole or not at all, and only if the store finds a condition met.

use std::collections::VecDeque;

use bytes::Bytes;
use object_store::path::Path as Key;
use object_store::{MultipartUpload, PutMode, PutMultipartOptions, PutOptions};
use parquet::file::reader::Length;

use super::attached::Attached;
use super::requests::{Client, Pending};
use crate::error::Result;
use crate::store::Input;

const PART_BYTES: u64 = 8 << 20;
/// The limit of S3 and GCS.
const MOST_PARTS: u64 = 10_000;
const PARTS_UNDER_WAY: usize = 3;

/// In `mode` lies the condition.
pub(super) fn put_whole(
    client: &Client,
    key: &Key,
    bytes: Bytes,
    mode: PutMode,
    attached: &Attached,
) -> Result<()> {
    let key = key.clone();
    let mut options = PutOptions::from(mode);
    options.attributes = attached.attributes.clone();
    let put = client.send(|store| async move {
        let outcome = store
            .put_opts(&key, bytes.clone().into(), options.clone())
            .await;
        if !matches!(outcome, Err(object_store::Error::NotImplemented { .. })) {
            return outcome;
        }
        // In a store without conditions, the caller's look has to do.
        options.mode = PutMode::Overwrite;
        store.put_opts(&key, bytes.into(), options).await
    });
    put.wait().map(drop)
}

/// An upload in parts. No reader sees them before it is completed, and dropping it aborts it.
pub(super) struct Parts {
    client: Client,
    /// `None` once it is completed.
    upload: Option<Box<dyn MultipartUpload>>,
    under_way: VecDeque<Pending<()>>,
}

impl Parts {
    pub fn send(
        client: &Client,
        key: &Key,
        bytes: &Input,
        mode: PutMode,
        attached: &Attached,
    ) -> Result<Self> {
        let key = key.clone();
        let mut options = PutMultipartOptions::from(attached.attributes.clone());
        // The options have no field for a condition, but a caller's own store may heed it here.
        options.extensions.insert(mode);
        let begun =
            client.send(|store| async move { store.put_multipart_opts(&key, options).await });
        let mut parts = Self {
            client: client.clone(),
            upload: Some(begun.wait()?),
            under_way: VecDeque::new(),
        };

        let part_bytes = PART_BYTES.max(bytes.len().div_ceil(MOST_PARTS));
        let mut start = 0;
        while start < bytes.len() {
            let end = bytes.len().min(start + part_bytes);
            parts.wait_until_under_way(PARTS_UNDER_WAY - 1)?;
            parts.send_next(bytes.read(start..end)?);
            start = end;
        }
        parts.wait_until_under_way(0)?;
        Ok(parts)
    }

    fn send_next(&mut self, bytes: Bytes) {
        if let Some(upload) = &mut self.upload {
            let part = upload.put_part(bytes.into());
            self.under_way.push_back(self.client.send(|_| part));
        }
    }

    fn wait_until_under_way(&mut self, count: usize) -> Result<()> {
        while self.under_way.len() > count
            && let Some(part) = self.under_way.pop_front()
        {
            part.wait()?;
        }
        Ok(())
    }

    pub fn complete(mut self) -> Result<()> {
        let Some(mut upload) = self.upload.take() else {
            return Ok(());
        };
        let completed = self.client.send(|_| async move {
            let outcome = upload.complete().await;
            if outcome.is_err() {
                _ = upload.abort().await;
            }
            outcome.map(drop)
        });
        completed.wait()
    }
}

/// Stores keep the parts of an upload that is merely dropped, and charge for them.
impl Drop for Parts {
    fn drop(&mut self) {
        // A part that arrived after the abort would stay. The error that led here is the one to report.
        for part in self.under_way.drain(..) {
            _ = part.wait();
        }
        if let Some(mut upload) = self.upload.take() {
            let aborted = self.client.send(|_| async move { upload.abort().await });
            _ = aborted.wait();
        }
    }
}
