//! The settings for reaching stores, and the way from a path or a URL to its store.

use std::fmt;
use std::path::Path;
#[cfg(feature = "object-store")]
use std::sync::Arc;

#[cfg(feature = "object-store")]
use super::connect::Connections;
use super::url::Address;
use super::{Location, local};
use crate::error::{Error, ErrorKind, Result};
use crate::location::local_path;

/// How the stores behind URLs are reached. What is not set here comes from the environment.
///
/// Its `Debug` form shows no values, since they may be secret.
///
/// ```
/// use parquet_rebase::dataset::StorageOptions;
///
/// let error = StorageOptions::new().with_option("aws_secret", "hunter2").unwrap_err().to_string();
/// assert!(error.contains("aws_secret") && !error.contains("hunter2"));
/// ```
///
/// Calls block, and run their requests on threads of their own. A store's failure never has the kind `InvalidFile`, which means
/// a damaged file.
///
/// # Requests
///
/// A footer takes one request, or two if it is longer than 64 KiB. After that only the needed columns and pages are fetched,
/// neighbours together. Each object is read in the version that was listed, and it is an error if that has been replaced.
///
/// A conversion for Spark 2.4 fetches the chunks that it copies twice, because it has to see their page headers first. Avro
/// inputs are fetched a second time to count their rows, and verifying fetches the input once more.
///
/// # Beside other writers
///
/// A file gets its name on a condition: that the name is free, or that it still holds the version that the run has seen. The run
/// looks at the name just before it writes, and asks the store to check too. Where the store cannot, a file that someone writes
/// between that look and the next request is overwritten.
///
/// | Store | Creating | Replacing |
/// |---|---|---|
/// | S3 and Azure | Checked by the store | Checked by the store |
/// | GCS, and an `ObjectStore` of yours | Checked by the store, up to `max_single_upload_mib` | The same |
/// | HDFS and the local disk | Checked by the store | Only the look |
/// | A store that ignores conditions, or S3 with `aws_conditional_put=disabled` | Only the look | Only the look |
///
/// An `ObjectStore` of yours finds the condition of an upload in parts as a `PutMode` among that upload's extensions.
///
/// # What the clients lack
///
/// | Refused by name | The way out |
/// |---|---|
/// | S3's client-side encryption (`CSE-KMS`, `CSE-CUSTOM`), and `fs.s3a.encryption.context` | Copy the table out with Hadoop. |
/// | Credentials for GCS of the types `external_account`, `external_account_authorized_user` and `impersonated_service_account` | Set `GOOGLE_BEARER_TOKEN` to what `gcloud auth print-access-token` prints. |
/// | A mount table with `linkRegex`, `linkNfly` or `linkMerge`, and a directory that has mount points below it | Give the `hdfs://` URL. |
#[derive(Clone, Default)]
pub struct StorageOptions {
    #[cfg(feature = "object-store")]
    connections: Connections,
}

impl StorageOptions {
    /// No settings but those of the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one option, such as `aws_region`. The manual's page on stores lists them.
    ///
    /// # Errors
    /// If no store of this build knows `key`, or a number is invalid.
    pub fn with_option(self, key: &str, value: impl Into<String>) -> Result<Self> {
        #[cfg(feature = "object-store")]
        if super::connect::is_known(key) {
            let connections = self.connections.with_option(key, value.into())?;
            return Ok(Self { connections });
        }
        drop(value);
        // What was meant as a value may have been given as the key.
        let is_like_a_key = key
            .chars()
            .all(|symbol| symbol.is_ascii_alphanumeric() || "_.-".contains(symbol))
            && (key.contains(['_', '.']) || key.len() < 16);
        let shown = if is_like_a_key {
            format!("{key:?}")
        } else {
            "one key".to_owned()
        };
        let error = Error::new(
            ErrorKind::InvalidOption,
            format!("{shown} is not an option of any store in this build"),
        );
        Err(error.with_advice("the manual's page on stores lists them"))
    }

    /// Uses `store` for every URL that starts as `url` does, such as `s3://lake` or `memory://`.
    ///
    /// The path of such a URL is the key in `store`.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset, OpenOptions, StorageOptions};
    /// use parquet_rebase::{WriteOptions, object_store::memory::InMemory};
    ///
    /// let storage = StorageOptions::new().with_object_store("s3://lake", Arc::new(InMemory::new()))?;
    /// let options = OpenOptions::new().with_storage_options(storage);
    /// let legacy = Dataset::open_with_options(["testdata/spark-4.3.0-legacy-int96.parquet"], &options)?;
    /// legacy.convert("s3://lake/a.parquet", &ConvertOptions::new(WriteOptions::new()), |_, _| {})?;
    ///
    /// let corrected = Dataset::open_with_options(["s3a://lake/a.parquet"], &options)?;
    /// assert!(!corrected.inspect(&corrected.files()[0])?.is_affected());
    /// # Ok::<(), parquet_rebase::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `url` is a local path, or has more than a scheme and a bucket or host.
    #[cfg(feature = "object-store")]
    pub fn with_object_store(
        self,
        url: &str,
        store: Arc<dyn object_store::ObjectStore>,
    ) -> Result<Self> {
        let url = Path::new(url);
        match Address::of(url)? {
            Some(address) if super::url::key_of(url).is_empty() => Ok(Self {
                connections: self.connections.with_store(address, store),
            }),
            _ => {
                let error = Error::new(
                    ErrorKind::InvalidOption,
                    "this is not the URL of a whole store",
                );
                Err(error.with_advice("write it as in s3://bucket").in_file(url))
            }
        }
    }

    /// The place that a path or a URL names.
    pub(crate) fn locate(&self, location: &Path) -> Result<Location> {
        let found = match Address::of(location)? {
            Some(address) => self.in_store(&address, location),
            None => local_path(location).map(|path| Location {
                store: local::disk(),
                path,
            }),
        };
        found.map_err(|error| error.in_file(location))
    }

    #[cfg(feature = "object-store")]
    fn in_store(&self, address: &Address, url: &Path) -> Result<Location> {
        #[cfg(feature = "hdfs")]
        if let Some(mounted) = self.connections.behind_mount(address, url)? {
            return self.locate(&mounted);
        }
        Ok(Location {
            store: self.connections.store(address)?,
            path: url.to_owned(),
        })
    }

    #[cfg(not(feature = "object-store"))]
    fn in_store(&self, address: &Address, _: &Path) -> Result<Location> {
        Err(super::url::unsupported(address))
    }
}

impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StorageOptions").finish_non_exhaustive()
    }
}
