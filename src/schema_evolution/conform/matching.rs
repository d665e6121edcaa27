//! Finds the field of the data that a wanted field takes its values from.

use std::collections::HashMap;

use arrow::datatypes::{Field, Fields};

use super::{AvroFieldRules, mismatch};
use crate::error::Result;
use crate::schema_evolution::names::positions_by_lower_case;

/// How a wanted field finds its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matching {
    /// As the schemas of a table's files were merged.
    #[cfg(feature = "dataset")]
    AsInTable,
    /// By its exact name, or else by an alias, or else by its name in any letter case.
    Name,
    Position,
}

/// Looks up the fields of one struct, each in constant time.
pub(super) struct SourceFinder<'a> {
    source: &'a Fields,
    /// The source of each wanted field, if the way of matching settles them all at once.
    by_position: Option<Vec<Option<usize>>>,
    by_lower_case: HashMap<String, Vec<usize>>,
}

impl<'a> SourceFinder<'a> {
    pub fn new(matching: Matching, source: &'a Fields, wanted: &Fields) -> Self {
        let by_position = match matching {
            #[cfg(feature = "dataset")]
            Matching::AsInTable => Some(crate::schema_evolution::names::twins(
                wanted,
                source,
                crate::schema_evolution::names::LetterCase::IsIgnored,
            )),
            Matching::Position => Some(
                (0..wanted.len())
                    .map(|position| (position < source.len()).then_some(position))
                    .collect(),
            ),
            Matching::Name => None,
        };
        let by_lower_case = if matching == Matching::Position {
            HashMap::new()
        } else {
            positions_by_lower_case(source)
        };
        Self {
            source,
            by_position,
            by_lower_case,
        }
    }

    /// The source of the field `wanted`, which stands at `position`.
    pub fn find(
        &self,
        position: usize,
        wanted: &Field,
        rules: &AvroFieldRules,
    ) -> Result<Option<usize>> {
        if let Some(settled) = rules.source {
            return Ok(settled);
        }
        let name = wanted.name();
        if self.exactly(name).count() > 1 {
            return Err(mismatch(
                "several fields have this name; rename all but one".to_owned(),
                name,
            ));
        }
        if let Some(sources) = &self.by_position {
            return Ok(sources[position]);
        }

        let mut names = std::iter::once(name).chain(&rules.aliases);
        if let Some(found) = names.find_map(|name| self.exactly(name).next()) {
            return Ok(Some(found));
        }
        match self.in_any_case(name) {
            [] => Ok(None),
            [only] => Ok(Some(*only)),
            _ => Err(mismatch(
                "several fields have this name in some letter case; spell it exactly".to_owned(),
                name,
            )),
        }
    }

    fn in_any_case(&self, name: &str) -> &[usize] {
        self.by_lower_case
            .get(&name.to_lowercase())
            .map_or(&[], Vec::as_slice)
    }

    fn exactly(&self, name: &str) -> impl Iterator<Item = usize> {
        self.in_any_case(name)
            .iter()
            .copied()
            .filter(move |position| self.source[*position].name() == name)
    }
}
