//! Gives each error of a scan the name of its file. DataFusion's own errors have none.

use std::sync::Arc;
use std::task::Poll;

use arrow::array::RecordBatch;
use datafusion::error::{DataFusionError, Result};
use datafusion_datasource::morsel::{Morsel, MorselPlan, MorselPlanner};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::reader::FileScan;
use crate::arrays::text::is_decoders_text_error;
use crate::error::Error;
use crate::panics::{catch_async_decoder_panic, catch_decoder_panic};

/// One step of opening a file. Whatever comes of it is wrapped in turn.
#[derive(Debug)]
pub(super) struct NamingPlanner {
    inner: Box<dyn MorselPlanner>,
    scan: Arc<FileScan>,
}

impl NamingPlanner {
    pub fn around(inner: Box<dyn MorselPlanner>, scan: Arc<FileScan>) -> Box<dyn MorselPlanner> {
        Box::new(Self { inner, scan })
    }
}

impl MorselPlanner for NamingPlanner {
    fn plan(self: Box<Self>) -> Result<Option<MorselPlan>> {
        let Self { inner, scan } = *self;
        let Some(mut plan) =
            catch_decoder_panic(|| inner.plan()).map_err(|error| named(error, &scan))?
        else {
            return Ok(None);
        };

        let mut morsels: Vec<Box<dyn Morsel>> = Vec::new();
        for inner in plan.take_morsels() {
            morsels.push(Box::new(NamingMorsel {
                inner,
                scan: scan.clone(),
            }));
        }
        let planners = plan
            .take_ready_planners()
            .into_iter()
            .map(|inner| Self::around(inner, scan.clone()))
            .collect();
        let mut wrapped = MorselPlan::new()
            .with_morsels(morsels)
            .with_planners(planners);
        if let Some(pending) = plan.take_pending_planner() {
            wrapped.set_pending_planner(async move {
                let inner = catch_async_decoder_panic(pending)
                    .await
                    .map_err(|error| named(error, &scan))?;
                Ok(Self::around(inner, scan))
            });
        }
        Ok(Some(wrapped))
    }
}

#[derive(Debug)]
struct NamingMorsel {
    inner: Box<dyn Morsel>,
    scan: Arc<FileScan>,
}

impl Morsel for NamingMorsel {
    fn into_stream(self: Box<Self>) -> BoxStream<'static, Result<RecordBatch>> {
        let Self { inner, scan } = *self;
        let mut batches = inner.into_stream();
        let without_panics = futures::stream::poll_fn(move |context| {
            catch_decoder_panic(|| Ok(batches.poll_next_unpin(context)))
                .unwrap_or_else(|error| Poll::Ready(Some(Err(error))))
        });
        without_panics
            .or_else(move |error| explain(error, scan.clone()))
            .boxed()
    }
}

async fn explain(error: DataFusionError, scan: Arc<FileScan>) -> Result<RecordBatch> {
    if is_decoders_text_error(&error)
        && let Some(with_column) = scan.find_invalid_text().await
    {
        return Err(named(with_column.into(), &scan));
    }
    Err(named(error, &scan))
}

fn named(error: DataFusionError, scan: &FileScan) -> DataFusionError {
    match Error::find(&error) {
        Some(ours) => ours.clone().in_file(scan.location()).into(),
        None => error.context(format!("cannot read {}", scan.location())),
    }
}
