//! The footer that a writer reports. Its bounds go into table logs, so they are those of the values that were given.

use std::sync::Arc;

use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData, RowGroupMetaData};

use super::layout::Layout;
use super::stale_keys::StaleKeys;
use crate::footer::view::{self, Audience};
use crate::policy::footer_keys::FooterKeys;
use crate::policy::{Decision, ReadOptions};

#[derive(Debug)]
pub(super) struct Reported {
    /// The file's footer before its first row group.
    empty: ParquetMetaData,
    decision: Decision,
    /// The row groups so far with rebased bounds, or `None` if they are stored so.
    groups: Option<Vec<RowGroupMetaData>>,
    late_keys: StaleKeys,
}

impl Reported {
    pub fn new(layout: &Layout) -> Self {
        let properties = &layout.properties;
        let file = FileMetaData::new(
            1,
            0,
            Some(properties.created_by().to_owned()),
            Some(layout.calendar_keys()),
            Arc::new(layout.parquet.clone()),
            None,
        );
        Self {
            decision: Decision::new(&FooterKeys::Parquet(&file), &ReadOptions::new()),
            empty: ParquetMetaData::new(file, Vec::new()),
            groups: layout
                .leaves
                .iter()
                .any(|leaf| leaf.is_rebased())
                .then(Vec::new),
            late_keys: StaleKeys::default(),
        }
    }

    /// Takes in those of the `stored` row groups that are new.
    pub fn update(&mut self, stored: &[RowGroupMetaData]) -> Result<()> {
        if let Some(groups) = &mut self.groups
            && groups.len() < stored.len()
        {
            let new = self
                .empty
                .clone()
                .into_builder()
                .set_row_groups(stored[groups.len()..].to_vec())
                .build();
            groups.extend_from_slice(
                view::view(&Arc::new(new), &self.decision, Audience::Caller)?.row_groups(),
            );
        }
        Ok(())
    }

    pub fn row_groups<'a>(&'a self, stored: &'a [RowGroupMetaData]) -> &'a [RowGroupMetaData] {
        self.groups.as_deref().unwrap_or(stored)
    }

    /// Notes a key that the caller adds while the file is being written.
    pub fn note_key(&mut self, pair: &KeyValue) {
        self.late_keys = self
            .late_keys
            .or(StaleKeys::of([(pair.key.as_str(), pair.value.as_deref())]));
    }

    /// Fails if the file must not get its footer.
    pub fn check(&self, stored: &[RowGroupMetaData]) -> Result<()> {
        Ok(self.late_keys.check_written(&self.empty, stored)?)
    }

    pub fn footer(&self, stored: ParquetMetaData) -> Result<ParquetMetaData> {
        if self.groups.is_none() {
            return Ok(stored);
        }
        let rebased = view::for_caller(
            &Arc::new(stored),
            &self.decision,
            &self.decision,
            &ReadOptions::new(),
        )?;
        Ok(Arc::unwrap_or_clone(rebased))
    }
}
