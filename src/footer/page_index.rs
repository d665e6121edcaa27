//! A page index that replaces some entries of another.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use parquet::file::metadata::ParquetMetaData;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

/// Entries are keyed by row group and leaf. `None` hides the entry of the base.
#[derive(Debug)]
pub(crate) struct Overlay {
    base: Option<Arc<dyn PageIndexProvider>>,
    pub columns: HashMap<(usize, usize), Option<ColumnIndexMetaData>>,
    pub offsets: HashMap<(usize, usize), Option<OffsetIndexMetaData>>,
}

impl Overlay {
    pub fn over(metadata: &ParquetMetaData) -> Self {
        Self {
            base: metadata.page_index().cloned(),
            columns: HashMap::new(),
            offsets: HashMap::new(),
        }
    }

    /// The index that the one of `metadata` lies over, if that is an overlay.
    pub fn base_of(metadata: &ParquetMetaData) -> Option<Arc<dyn PageIndexProvider>> {
        metadata
            .page_index()?
            .as_any()
            .downcast_ref::<Self>()?
            .base
            .clone()
    }

    pub fn into_provider(self) -> Option<Arc<dyn PageIndexProvider>> {
        if self.columns.is_empty() && self.offsets.is_empty() {
            self.base
        } else {
            Some(Arc::new(self))
        }
    }
}

impl PageIndexProvider for Overlay {
    fn has_offset_indexes(&self) -> bool {
        !self.offsets.is_empty()
            || self
                .base
                .as_ref()
                .is_some_and(|base| base.has_offset_indexes())
    }

    fn has_column_indexes(&self) -> bool {
        !self.columns.is_empty()
            || self
                .base
                .as_ref()
                .is_some_and(|base| base.has_column_indexes())
    }

    fn column_index(&self, group: usize, leaf: usize) -> Option<&ColumnIndexMetaData> {
        match self.columns.get(&(group, leaf)) {
            Some(replacement) => replacement.as_ref(),
            None => self.base.as_ref()?.column_index(group, leaf),
        }
    }

    fn offset_index(&self, group: usize, leaf: usize) -> Option<&OffsetIndexMetaData> {
        match self.offsets.get(&(group, leaf)) {
            Some(replacement) => replacement.as_ref(),
            None => self.base.as_ref()?.offset_index(group, leaf),
        }
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
