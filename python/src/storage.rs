//! Where the files of a call are: in the library's own stores, in memory, or behind a file system of Python's.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::dataset::StorageOptions;
use parquet_rebase::object_store::ObjectStoreExt;
use parquet_rebase::object_store::memory::InMemory;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::file_system::PythonStore;

/// The starts of URLs that `_options.py` makes up. Errors show them.
pub const OPEN_FILES: &str = "open-file://";
pub const FILE_SYSTEM: &str = "filesystem://";

pub type Pairs = Vec<(String, String)>;

/// The attributes of `_options.Storage`.
#[derive(FromPyObject)]
pub struct Storage {
    options: Pairs,
    /// The contents of each, by the key that it has under [`OPEN_FILES`].
    open_files: Vec<(String, PyBackedBytes)>,
    file_system: Option<Py<PyAny>>,
}

impl Storage {
    pub fn calls_python(&self) -> bool {
        self.file_system.is_some()
    }

    pub fn into_options(self) -> parquet_rebase::Result<StorageOptions> {
        let open_files = InMemory::new();
        for (key, contents) in self.open_files {
            let key = key.into();
            let put = open_files.put(&key, Bytes::from_owner(contents).into());
            futures::executor::block_on(put).map_err(std::io::Error::other)?;
        }
        let storage =
            storage_options(&self.options)?.with_object_store(OPEN_FILES, Arc::new(open_files))?;
        match self.file_system {
            Some(files) => {
                storage.with_object_store(FILE_SYSTEM, Arc::new(PythonStore(Arc::new(files))))
            }
            None => Ok(storage),
        }
    }
}

pub fn storage_options(pairs: &Pairs) -> parquet_rebase::Result<StorageOptions> {
    let mut storage = StorageOptions::new();
    for (key, value) in pairs {
        storage = storage.with_option(key, value)?;
    }
    Ok(storage)
}
