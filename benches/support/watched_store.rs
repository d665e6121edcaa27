//! A store around another, which notes each request, and can delay it or make it fail. The tests use it too.
#![allow(dead_code, reason = "the benchmark and the tests each use a part")]

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parquet_rebase::object_store::path::Path;
use parquet_rebase::object_store::*;

/// S3 lists this many keys a request.
const KEYS_PER_PAGE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Get,
    Head,
    List,
    Put,
    Delete,
    Copy,
    BeginUpload,
    PutPart,
    CompleteUpload,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub key: String,
    /// How many a `Get` asks for.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The store answers 503.
    SlowDown,
    /// The store does what it is asked, but the connection is cut before its answer is whole.
    CutConnection,
    /// A `Get` gives other bytes than were stored.
    Garbled,
    /// The store answers 404, whatever it holds.
    StrayNotFound,
    /// The store answers 403.
    Denied,
}

/// Is given the number of each request, from 0 on.
type Faults = dyn Fn(usize, &Request) -> Option<Fault> + Send + Sync;

#[derive(Clone)]
pub struct WatchedStore {
    pub inner: Arc<dyn ObjectStore>,
    pub latency: Duration,
    pub faults: Arc<Faults>,
    requests: Arc<Mutex<Vec<Request>>>,
    open_uploads: Arc<AtomicUsize>,
}

impl WatchedStore {
    pub fn new(inner: Arc<dyn ObjectStore>) -> Self {
        Self {
            inner,
            latency: Duration::ZERO,
            faults: Arc::new(|_, _| None),
            requests: Arc::default(),
            open_uploads: Arc::default(),
        }
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// The uploads in parts that were neither completed nor aborted.
    pub fn open_uploads(&self) -> usize {
        self.open_uploads.load(Ordering::SeqCst)
    }

    async fn begin(&self, verb: Verb, key: &Path, bytes: u64) -> Result<Option<Fault>> {
        let request = Request {
            verb,
            key: key.to_string(),
            bytes,
        };
        let number = {
            let mut requests = self.requests.lock().unwrap();
            requests.push(request.clone());
            requests.len() - 1
        };
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        match (self.faults)(number, &request) {
            Some(Fault::SlowDown) => Err(failure(
                "Server returned non-2xx status code: 503 Service Unavailable",
            )),
            Some(Fault::Denied) => Err(failure(
                "Server returned non-2xx status code: 403 Forbidden",
            )),
            Some(Fault::StrayNotFound) => Err(Error::NotFound {
                path: request.key,
                source: "404".into(),
            }),
            fault => Ok(fault),
        }
    }

    async fn pass_on<T>(
        &self,
        verb: Verb,
        key: &Path,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let fault = self.begin(verb, key, 0).await?;
        let answer = request.await;
        if fault == Some(Fault::CutConnection) {
            return Err(cut_connection());
        }
        answer
    }
}

fn failure(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Generic {
        store: "watched",
        source: cause.into(),
    }
}

fn cut_connection() -> Error {
    failure(std::io::Error::from(std::io::ErrorKind::ConnectionReset))
}

#[async_trait]
impl ObjectStore for WatchedStore {
    async fn put_opts(
        &self,
        key: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.pass_on(Verb::Put, key, self.inner.put_opts(key, payload, options))
            .await
    }

    async fn put_multipart_opts(
        &self,
        key: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let condition = options.extensions.get::<PutMode>().cloned();
        let inner = self
            .pass_on(
                Verb::BeginUpload,
                key,
                self.inner.put_multipart_opts(key, options),
            )
            .await?;
        self.open_uploads.fetch_add(1, Ordering::SeqCst);
        Ok(Box::new(WatchedUpload {
            store: self.clone(),
            key: key.clone(),
            condition,
            inner,
        }))
    }

    async fn get_opts(&self, key: &Path, options: GetOptions) -> Result<GetResult> {
        let Some(GetRange::Bounded(range)) = options.range.clone() else {
            assert!(options.head, "every read has a range");
            return self
                .pass_on(Verb::Head, key, self.inner.get_opts(key, options))
                .await;
        };
        let fault = self.begin(Verb::Get, key, range.end - range.start).await?;
        let answer = self.inner.get_opts(key, options).await?;
        let Some(fault) = fault else {
            return Ok(answer);
        };

        let meta = answer.meta.clone();
        let mut bytes = answer.bytes().await?.to_vec();
        let body = if fault == Fault::Garbled {
            bytes[100] ^= 1;
            vec![Ok(bytes.into())]
        } else {
            bytes.truncate(bytes.len() / 2);
            vec![Ok(bytes.into()), Err(cut_connection())]
        };
        Ok(GetResult {
            payload: GetResultPayload::Stream(futures::stream::iter(body).boxed()),
            meta,
            range,
            attributes: Default::default(),
            extensions: Default::default(),
        })
    }

    fn delete_stream(
        &self,
        keys: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |key: Path| {
            let store = store.clone();
            async move {
                store
                    .pass_on(Verb::Delete, &key, store.inner.delete(&key))
                    .await?;
                Ok(key)
            }
        };
        keys.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let store = self.clone();
        let key = prefix.cloned().unwrap_or_default();
        let mut pages = self.inner.list(prefix).chunks(KEYS_PER_PAGE);
        let pages = async move {
            // The first request is sent even if there is no key.
            let page = store
                .pass_on(Verb::List, &key, async { Ok(pages.next().await) })
                .await?;
            let rest = pages.then(move |page| {
                let store = store.clone();
                let key = key.clone();
                async move { store.pass_on(Verb::List, &key, async { Ok(page) }).await }
            });
            Ok::<_, Error>(futures::stream::iter(page.map(Ok)).chain(rest))
        };
        futures::stream::once(pages)
            .try_flatten()
            .map_ok(futures::stream::iter)
            .try_flatten()
            .boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let key = prefix.cloned().unwrap_or_default();
        self.pass_on(Verb::List, &key, self.inner.list_with_delimiter(prefix))
            .await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.pass_on(Verb::Copy, to, self.inner.copy_opts(from, to, options))
            .await
    }
}

#[derive(Debug)]
struct WatchedUpload {
    store: WatchedStore,
    key: Path,
    condition: Option<PutMode>,
    inner: Box<dyn MultipartUpload>,
}

impl WatchedUpload {
    /// S3 and Azure check the condition of an upload when it is completed.
    async fn complete_on_condition(&mut self) -> Result<PutResult> {
        let found = self.store.inner.head(&self.key).await.ok();
        let holds = match &self.condition {
            Some(PutMode::Create) => found.is_none(),
            Some(PutMode::Update(version)) => {
                found.is_some_and(|found| found.e_tag == version.e_tag)
            }
            _ => true,
        };
        if !holds {
            return Err(Error::Precondition {
                path: self.key.to_string(),
                source: "412".into(),
            });
        }
        self.inner.complete().await
    }
}

#[async_trait]
impl MultipartUpload for WatchedUpload {
    fn put_part(&mut self, payload: PutPayload) -> UploadPart {
        let store = self.store.clone();
        let key = self.key.clone();
        let part = self.inner.put_part(payload);
        Box::pin(async move { store.pass_on(Verb::PutPart, &key, part).await })
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let store = self.store.clone();
        let key = self.key.clone();
        let answer = store
            .pass_on(Verb::CompleteUpload, &key, self.complete_on_condition())
            .await?;
        self.store.open_uploads.fetch_sub(1, Ordering::SeqCst);
        Ok(answer)
    }

    async fn abort(&mut self) -> Result<()> {
        self.store.open_uploads.fetch_sub(1, Ordering::SeqCst);
        self.inner.abort().await
    }
}

impl fmt::Debug for WatchedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("WatchedStore")
    }
}

impl fmt::Display for WatchedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
