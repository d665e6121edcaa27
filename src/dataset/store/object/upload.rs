//! Uploads an object that appears whole or not at all, and only if the store finds a condition met.

use std::collections::VecDeque;

use bytes::Bytes;
use object_store::path::Path as Key;
use object_store::{Attributes, MultipartUpload, PutMode, PutMultipartOptions, PutOptions};
use parquet::file::reader::Length;

use super::cloud::{Extras, Headers, Step, condition_of, with_headers};
use super::objects::Objects;
use super::requests::{Client, Pending};
use crate::dataset::store::Input;
use crate::error::Result;

pub(in crate::dataset::store) const PART_BYTES: u64 = 8 << 20;
/// The limit of S3 and GCS.
const MOST_PARTS: u64 = 10_000;
const PARTS_UNDER_WAY: usize = 3;

/// What goes with the bytes of an object.
#[derive(Clone, Default)]
pub(super) struct UploadOptions {
    /// The user's metadata, the content type and the like.
    pub attributes: Attributes,
    pub extras: Extras,
}

fn headers(objects: &Objects, step: Step, upload_options: &UploadOptions) -> Headers {
    match &objects.cloud {
        Some(cloud) => cloud.headers(step, &upload_options.extras),
        None => Headers::new(),
    }
}

/// In `mode` lies the condition.
pub(super) fn put_whole(
    objects: &Objects,
    key: &Key,
    bytes: Bytes,
    mode: PutMode,
    upload_options: &UploadOptions,
) -> Result<()> {
    let key = key.clone();
    let mut options = PutOptions::from(mode);
    options.attributes = upload_options.attributes.clone();
    let headers = headers(objects, Step::Whole, upload_options);
    let put = objects.client.send(|store| {
        with_headers(headers, async move {
            let outcome = store
                .put_opts(&key, bytes.clone().into(), options.clone())
                .await;
            if !matches!(outcome, Err(object_store::Error::NotImplemented { .. })) {
                return outcome;
            }
            // In a store without conditions, the caller's look has to do.
            options.mode = PutMode::Overwrite;
            store.put_opts(&key, bytes.into(), options).await
        })
    });
    put.wait().map(drop)
}

/// An upload in parts. No reader sees them before it is completed, and dropping it aborts it.
pub(super) struct Multipart {
    client: Client,
    /// `None` once it is completed.
    upload: Option<Box<dyn MultipartUpload>>,
    under_way: VecDeque<Pending<()>>,
    for_completion: Headers,
}

impl Multipart {
    pub fn send(
        objects: &Objects,
        key: &Key,
        bytes: &Input,
        mode: PutMode,
        upload_options: &UploadOptions,
    ) -> Result<Self> {
        let mut for_completion = headers(objects, Step::Completion, upload_options);
        if objects
            .cloud
            .as_ref()
            .is_some_and(|cloud| cloud.has_condition_for_parts())
        {
            for_completion.extend(condition_of(&mode));
        }
        let key = key.clone();
        let mut options = PutMultipartOptions::from(upload_options.attributes.clone());
        // The options have no field for a condition, but a caller's own store may heed it here.
        options.extensions.insert(mode);
        let begun = objects.client.send(|store| {
            let begin = async move { store.put_multipart_opts(&key, options).await };
            with_headers(headers(objects, Step::Begin, upload_options), begin)
        });
        let mut parts = Self {
            client: objects.client.clone(),
            upload: Some(begun.wait()?),
            under_way: VecDeque::new(),
            for_completion,
        };

        let part_bytes = PART_BYTES.max(bytes.len().div_ceil(MOST_PARTS));
        let mut start = 0;
        while start < bytes.len() {
            let end = bytes.len().min(start + part_bytes);
            parts.wait_until_under_way(PARTS_UNDER_WAY - 1)?;
            parts.send_next(
                bytes.read(start..end)?,
                headers(objects, Step::Part, upload_options),
            );
            start = end;
        }
        parts.wait_until_under_way(0)?;
        Ok(parts)
    }

    fn send_next(&mut self, bytes: Bytes, headers: Headers) {
        if let Some(upload) = &mut self.upload {
            let part = with_headers(headers, upload.put_part(bytes.into()));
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
        let headers = std::mem::take(&mut self.for_completion);
        let completed = self.client.send(|_| async move {
            let outcome = with_headers(headers, upload.complete()).await;
            if outcome.is_err() {
                _ = upload.abort().await;
            }
            outcome.map(drop)
        });
        completed.wait()
    }
}

/// Stores keep the parts of an upload that is merely dropped, and charge for them.
impl Drop for Multipart {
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
