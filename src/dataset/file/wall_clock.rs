//! Gives a dataset's instants as the labels that people entered.

use arrow::datatypes::{Schema, SchemaRef};

use super::input_file::InputFile;
use super::reading::ReadSettings;
use crate::arrays::wall_clock::{ToWallClock, unit_of_instants};
use crate::arrays::{BatchPlan, leaves};
use crate::error::Result;
use crate::policy::WriterZone;
use crate::policy::footer_keys::PANDAS_SCHEMA;

impl ReadSettings {
    /// The step that the batches of `file` take, which have this `schema`. `None` if they need none.
    pub(crate) fn wall_clock_step(
        &self,
        file: &InputFile,
        schema: &Schema,
    ) -> Option<WallClockStep> {
        if !self.wall_clock || !has_instants(schema) {
            return None;
        }
        let clock = WriterZone::of(&file.footer_keys(), &self.rebase);
        if let Some(fallback) = self.rebase.fallback.as_ref().filter(|_| clock.is_guess) {
            (fallback.on_use)();
        }
        Some(WallClockStep(clock))
    }
}

#[derive(Clone)]
pub(crate) struct WallClockStep(WriterZone);

impl WallClockStep {
    pub fn plan(&self, schema: &Schema) -> Result<BatchPlan<ToWallClock>> {
        let mut ops = Vec::new();
        for leaf in leaves::of(schema.fields()) {
            ops.push(ToWallClock::new(&leaf.path, leaf.value_type(), &self.0)?);
        }
        let mut schema = schema.clone();
        schema.metadata.retain(|key, _| key != PANDAS_SCHEMA);
        Ok(BatchPlan::new(&schema, ops))
    }

    pub fn output_schema(&self, schema: &Schema) -> Result<SchemaRef> {
        Ok(self.plan(schema)?.output_schema().clone())
    }
}

pub(crate) fn has_instants(schema: &Schema) -> bool {
    leaves::of(schema.fields())
        .iter()
        .any(|leaf| unit_of_instants(leaf.value_type()).is_some())
}
