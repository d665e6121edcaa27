//! The caller's choice of rows, in the forms that `parquet`'s builders take.

use parquet::arrow::arrow_reader::{RowGroupSelection, RowSelection, RowSelector};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;

use crate::prune::GroupRows;

/// Either `groups` with one `selection` over them all, or `per_group`. Whatever is `None` does not restrict the rows.
#[derive(Clone, Debug, Default)]
pub(super) struct ChosenRows {
    pub groups: Option<Vec<usize>>,
    pub selection: Option<RowSelection>,
    pub per_group: Option<Vec<RowGroupSelection>>,
}

impl ChosenRows {
    pub fn of_groups(groups: Vec<GroupRows>) -> Self {
        let selections = groups
            .into_iter()
            .map(|(group, rows)| RowGroupSelection::new(group, rows))
            .collect();
        Self {
            per_group: Some(selections),
            ..Self::default()
        }
    }

    pub fn is_unset(&self) -> bool {
        self.groups.is_none() && self.selection.is_none() && self.per_group.is_none()
    }

    /// The numbers of the chosen row groups.
    pub fn row_groups(&self, footer: &ParquetMetaData) -> Result<Vec<usize>> {
        let count = footer.num_row_groups();
        let groups: Vec<usize> = match (&self.per_group, &self.groups, &self.selection) {
            (Some(chosen), None, None) => chosen
                .iter()
                .map(RowGroupSelection::row_group_index)
                .collect(),
            (Some(_), ..) => {
                let message = "use either with_row_group_selections, or with_row_groups and with_row_selection";
                return Err(ParquetError::General(message.to_owned()));
            }
            (None, Some(groups), _) => groups.clone(),
            (None, None, _) => (0..count).collect(),
        };
        if let Some(missing) = groups.iter().find(|group| **group >= count) {
            return Err(ParquetError::IndexOutOfBound(*missing, count));
        }
        Ok(groups)
    }

    /// Each chosen row group with its own part of the selection.
    pub fn by_group(&self, footer: &ParquetMetaData) -> Result<Vec<GroupRows>> {
        let groups = self.row_groups(footer)?;
        if let Some(chosen) = &self.per_group {
            return Ok(chosen
                .iter()
                .map(|group| (group.row_group_index(), group.selection().cloned()))
                .collect());
        }
        let mut rest = self.selection.clone();
        let mut by_group = Vec::with_capacity(groups.len());
        for group in groups {
            let rows = footer.row_group_num_rows(group)?;
            by_group.push((group, rest.as_mut().map(|rest| rest.split_off(rows))));
        }
        Ok(by_group)
    }

    /// The same rows with one selection for all row groups, which is the only form that the blocking reader takes.
    pub fn across_groups(self, footer: &ParquetMetaData) -> Result<Self> {
        let Some(chosen) = &self.per_group else {
            return Ok(self);
        };
        let mut groups = Vec::with_capacity(chosen.len());
        let mut selectors = Vec::new();
        for group in chosen {
            let number = group.row_group_index();
            groups.push(number);
            match group.selection() {
                Some(selection) => selectors.extend(Vec::from(selection.clone())),
                None => selectors.push(RowSelector::select(footer.row_group_num_rows(number)?)),
            }
        }
        let selection = RowSelection::from(selectors);
        let skips_rows = selection.skipped_row_count() > 0;
        Ok(Self {
            groups: Some(groups),
            selection: skips_rows.then_some(selection),
            per_group: None,
        })
    }
}
