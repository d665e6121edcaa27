//! Gives each page header the allowed name of its encoding, and refuses a page that `parquet` should not have made.

use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_writer::{PageKey, PageStore, PageStoreArgs, PageStoreFactory};
use parquet::basic::Encoding;
use parquet::errors::Result;

use super::allowed::{Compatibility, Feature};
use crate::error::{Error, ErrorKind};
use crate::footer::page_header::{PageHeader, PageKind};

/// An encoding is one byte in a header, so renaming it moves nothing.
const PLAIN_DICTIONARY_IN_THRIFT: u8 = 2 * Encoding::PLAIN_DICTIONARY as u8;

impl Compatibility {
    /// `page`, which starts with `header`, under the allowed name for a dictionary.
    pub fn renamed(&self, page: Bytes, header: &PageHeader) -> Bytes {
        let new_name = match header.kind {
            PageKind::Dictionary => Encoding::PLAIN,
            _ => Encoding::RLE_DICTIONARY,
        };
        if !self.renames_dictionaries() || !header.has_encoding(new_name) {
            return page;
        }
        let mut page = Vec::from(page);
        page[header.encoding_position as usize] = PLAIN_DICTIONARY_IN_THRIFT;
        page.into()
    }

    fn allows_page(&self, header: &PageHeader) -> bool {
        let has_allowed_encoding = header.has_encoding(Encoding::RLE_DICTIONARY)
            || self
                .encodings
                .encodings()
                .any(|encoding| header.has_encoding(encoding));
        let is_version_1 = matches!(header.kind, PageKind::Data | PageKind::Dictionary);
        self.has(Feature::PagesV2) || (is_version_1 && has_allowed_encoding)
    }
}

/// Where `parquet`'s encoders put their pages. That is the only place at which those can be seen.
#[derive(Debug)]
pub(crate) struct CheckedPageStores {
    pub stores: Arc<dyn PageStoreFactory>,
    pub allowed: Compatibility,
}

impl PageStoreFactory for CheckedPageStores {
    fn create(&self, column: &PageStoreArgs<'_>) -> Result<Box<dyn PageStore>> {
        Ok(Box::new(CheckedPageStore {
            store: self.stores.create(column)?,
            allowed: self.allowed.clone(),
            rest_of_page: None,
        }))
    }
}

/// `parquet` puts a header, and then the contents of its page.
struct CheckedPageStore {
    store: Box<dyn PageStore>,
    allowed: Compatibility,
    /// The length of the contents that come next. `None` if a header does.
    rest_of_page: Option<u64>,
}

impl PageStore for CheckedPageStore {
    fn put(&mut self, bytes: Bytes) -> Result<PageKey> {
        let length = bytes.len() as u64;
        if self.rest_of_page.take() == Some(length) {
            return self.store.put(bytes);
        }
        match PageHeader::read(bytes.as_ref()) {
            Ok(header) if header.header_bytes == length && self.allowed.allows_page(&header) => {
                self.rest_of_page = Some(header.stored_bytes);
                self.store.put(self.allowed.renamed(bytes, &header))
            }
            _ => {
                let message = "this release of `parquet` made a page that old readers may refuse";
                let error = Error::new(ErrorKind::Internal, message);
                Err(error.with_advice("please report it").into())
            }
        }
    }

    fn take(&mut self, key: PageKey) -> Result<Bytes> {
        self.store.take(key)
    }

    fn memory_size(&self) -> usize {
        self.store.memory_size()
    }
}
