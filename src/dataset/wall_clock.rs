//! Gives a dataset's instants as the labels that people entered.

use arrow::datatypes::{Schema, SchemaRef};

use super::Dataset;
use super::source::InputFile;
use crate::arrays::wall_clock::{ToWallClock, unit_of_instants};
use crate::arrays::{BatchPlan, leaves};
use crate::error::Result;
use crate::policy::marks::PANDAS_SCHEMA;
use crate::policy::{LabelClock, ReadOptions};

impl Dataset {
    /// Gives instants as timestamps without a zone, in a scan and in a conversion to the corrected calendar.
    ///
    /// Each is the wall clock in the zone that its file records, or else in that of the rebase options. So 9999-12-31
    /// 23:59:59 in Los Angeles stays that, though it is in the year 10000 in UTC. A predicate compares these wall clocks.
    pub fn with_wall_clock(self, wall_clock: bool) -> Self {
        Self {
            wall_clock,
            fixed_schema: None,
            ..self
        }
    }

    /// The step that the batches of `file` take, which have this `schema`. `None` if they need none.
    pub(super) fn wall_clock_step(
        &self,
        file: &InputFile,
        schema: &Schema,
    ) -> Result<Option<WallClockStep>> {
        if !self.wall_clock || !has_instants(schema) {
            return Ok(None);
        }
        let clock = file.label_clock(&self.options)?;
        if let Some(fallback) = self.options.fallback.as_ref().filter(|_| clock.is_guess) {
            (fallback.on_use)();
        }
        Ok(Some(WallClockStep(clock)))
    }
}

#[derive(Clone)]
pub(super) struct WallClockStep(LabelClock);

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

pub(super) fn has_instants(schema: &Schema) -> bool {
    leaves::of(schema.fields())
        .iter()
        .any(|leaf| unit_of_instants(leaf.value_type()).is_some())
}

impl InputFile {
    pub(super) fn label_clock(&self, options: &ReadOptions) -> Result<LabelClock> {
        self.with_marks(|marks| LabelClock::of(marks, options))
    }
}
