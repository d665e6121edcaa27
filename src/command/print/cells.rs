//! The text of each value, for a table and for CSV.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::TimeZone;
use crate::calendar::Label;
use anyhow::Result;
use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Field;
use arrow::error::ArrowError;
use arrow::util::display::{
    ArrayFormatter, ArrayFormatterFactory, DisplayIndex, FormatOptions, FormatResult,
};

const NULL: &str = "NULL";

/// Formats dates and timestamps, with instants as wall clocks in one zone.
#[derive(Debug)]
pub struct Cells {
    /// An unknown zone is an error only if there is an instant to show.
    zone: crate::Result<TimeZone>,
    /// Whether an instant was shown, so that the zone is worth naming.
    is_used: AtomicBool,
}

impl Cells {
    pub fn new(zone: crate::Result<TimeZone>) -> Self {
        Self {
            zone,
            is_used: AtomicBool::new(false),
        }
    }

    /// One for each column of `batch`.
    pub fn formatters<'a>(&'a self, batch: &'a RecordBatch) -> Result<Vec<ArrayFormatter<'a>>> {
        let options = FormatOptions::new()
            .with_null(NULL)
            .with_formatter_factory(Some(self));
        let mut formatters = Vec::new();
        for array in batch.columns() {
            // Arrow asks the factory only about nested arrays, so it is asked about columns here.
            match self.create_array_formatter(array, &options, None)? {
                Some(formatter) => formatters.push(formatter),
                None => formatters.push(ArrayFormatter::try_new(array, &options)?),
            }
        }
        Ok(formatters)
    }

    /// The sentence that names the zone, if an instant has been shown.
    pub fn note_on_zone(&self) -> Option<String> {
        let zone = self
            .zone
            .as_ref()
            .ok()
            .filter(|_| self.is_used.load(Ordering::Relaxed))?;
        Some(format!("Instants are shown in {zone}."))
    }

    fn show(&self, label: Label) -> crate::Result<Label> {
        if !label.is_instant() {
            return Ok(label);
        }
        // Threads would take turns at a flag that each of them writes for every value.
        if !self.is_used.load(Ordering::Relaxed) {
            self.is_used.store(true, Ordering::Relaxed);
        }
        let zone = self.zone.as_ref().map_err(Clone::clone)?;
        label.in_zone(zone)
    }
}

impl ArrayFormatterFactory for Cells {
    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        _: &FormatOptions<'a>,
        _: Option<&'a Field>,
    ) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
        let Some(mut labels) = super::labels(array)? else {
            return Ok(None);
        };
        for label in labels.iter_mut().flatten() {
            *label = self.show(*label)?;
        }
        let writes_errors_as_text = false;
        Ok(Some(ArrayFormatter::new(
            Box::new(Labels(labels)),
            writes_errors_as_text,
        )))
    }
}

struct Labels(Vec<Option<Label>>);

impl DisplayIndex for Labels {
    fn write(&self, index: usize, text: &mut dyn fmt::Write) -> FormatResult {
        match self.0[index] {
            Some(label) => Ok(label.write_to(b' ', text)?),
            None => Ok(text.write_str(NULL)?),
        }
    }
}
