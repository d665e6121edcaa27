//! Shows a table's folder to the kernel as an object store to read, so that its requests go the same way as all of ours.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult,
};

use crate::error::{Error, Result};
use crate::store::{Entry, Kind, Place};

const NAME: &str = "the folder of a Delta table";

#[derive(Clone, Debug)]
pub(super) struct TableStore {
    folder: Place,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Debug, Default)]
struct Shared {
    /// The files that have been listed or asked for, so that reading one takes no further request.
    known: HashMap<Key, Entry>,
    /// The kernel would bury it in its own errors.
    failure: Option<Error>,
}

impl TableStore {
    pub fn new(folder: Place) -> Self {
        Self {
            folder,
            shared: Arc::default(),
        }
    }

    /// The last failure of the real store, if there was one.
    pub fn take_failure(&self) -> Option<Error> {
        self.shared().failure.take()
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Our stores block, so they are called where that holds up no other request.
    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> object_store::Result<T> {
        let store = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&store))
            .await
            .map_err(generic)?;
        outcome.map_err(|error| {
            self.shared().failure = Some(error.clone());
            generic(error)
        })
    }

    /// `None` if there is no such file.
    fn entry(&self, key: &Key) -> Result<Option<Entry>> {
        if let Some(entry) = self.shared().known.get(key) {
            return Ok(Some(entry.clone()));
        }
        let place = self.folder.join(key.as_ref());
        let entry = match place.occupant()? {
            // A link has to be followed.
            Some(link) if link.kind() == Kind::Special => place.entry()?,
            Some(entry) => entry,
            None => return Ok(None),
        };
        self.shared().known.insert(key.clone(), entry.clone());
        Ok(Some(entry))
    }

    /// The files directly in the folder `prefix`. The kernel needs none of those below.
    fn files_in(&self, prefix: &Key) -> Result<Vec<ObjectMeta>> {
        let mut objects = Vec::new();
        for entry in self.folder.join(prefix.as_ref()).walk(&|_| false)? {
            let name = entry.path().file_name().unwrap_or_default();
            if entry.kind() != Kind::Folder {
                let key = prefix.clone().join(name.to_string_lossy().as_ref());
                objects.push(object_of(&key, &entry));
                self.shared().known.insert(key, entry);
            }
        }
        Ok(objects)
    }
}

fn object_of(key: &Key, entry: &Entry) -> ObjectMeta {
    ObjectMeta {
        location: key.clone(),
        last_modified: Default::default(),
        size: entry.size(),
        e_tag: None,
        version: None,
    }
}

fn generic(error: impl std::error::Error + Send + Sync + 'static) -> object_store::Error {
    object_store::Error::Generic {
        store: NAME,
        source: Box::new(error),
    }
}

fn not_needed(operation: &str) -> object_store::Error {
    object_store::Error::NotImplemented {
        operation: operation.to_owned(),
        implementer: NAME.to_owned(),
    }
}

#[async_trait]
impl ObjectStore for TableStore {
    async fn get_opts(&self, key: &Key, options: GetOptions) -> object_store::Result<GetResult> {
        let wanted = key.clone();
        let Some(entry) = self.clone().run(move |store| store.entry(&wanted)).await? else {
            return Err(object_store::Error::NotFound {
                path: key.to_string(),
                source: "there is no such file".into(),
            });
        };
        let meta = object_of(key, &entry);
        let range = match options.range {
            _ if options.head => 0..0,
            Some(range) => range.as_range(entry.size()).map_err(generic)?,
            None => 0..entry.size(),
        };
        let wanted = range.clone();
        let read = move |_: &Self| {
            let bytes = entry.open().and_then(|input| input.read(wanted));
            bytes.map_err(|error| error.in_file(entry.path()))
        };
        let bytes = self.clone().run(read).await?;
        Ok(GetResult {
            payload: GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed()),
            meta,
            range,
            attributes: Default::default(),
            extensions: Default::default(),
        })
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, object_store::Result<ObjectMeta>> {
        let prefix = prefix.cloned().unwrap_or_default();
        let listing = self.clone().run(move |store| store.files_in(&prefix));
        let one_by_one = |objects: Vec<ObjectMeta>| stream::iter(objects).map(Ok);
        stream::once(listing)
            .map_ok(one_by_one)
            .try_flatten()
            .boxed()
    }

    async fn put_opts(
        &self,
        _: &Key,
        _: PutPayload,
        _: PutOptions,
    ) -> object_store::Result<PutResult> {
        Err(not_needed("put_opts"))
    }

    async fn put_multipart_opts(
        &self,
        _: &Key,
        _: PutMultipartOptions,
    ) -> object_store::Result<Box<dyn MultipartUpload>> {
        Err(not_needed("put_multipart_opts"))
    }

    fn delete_stream(
        &self,
        _: BoxStream<'static, object_store::Result<Key>>,
    ) -> BoxStream<'static, object_store::Result<Key>> {
        stream::iter([Err(not_needed("delete_stream"))]).boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Key>) -> object_store::Result<ListResult> {
        Err(not_needed("list_with_delimiter"))
    }

    async fn copy_opts(&self, _: &Key, _: &Key, _: CopyOptions) -> object_store::Result<()> {
        Err(not_needed("copy_opts"))
    }
}

impl fmt::Display for TableStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)
    }
}
