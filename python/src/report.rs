//! The verdicts of an audit, and the pages that report on a run.

use std::path::PathBuf;

use parquet_rebase::__private::{self as library, Findings};
use pyo3::prelude::*;

use crate::background;
use crate::dataset::Dataset;
use crate::errors::Result;

#[pyclass(frozen, get_all, module = "parquet_rebase._native")]
pub struct Audit {
    plan: String,
    summary_as_html: String,
    page: String,
}

#[pymethods]
impl Audit {
    /// `findings` are those of all shards of `dataset`, in their order. Without a `command` there is no page.
    #[new]
    fn new(
        py: Python<'_>,
        dataset: &Dataset,
        findings: Vec<String>,
        command: Option<String>,
    ) -> Result<Self> {
        let dataset = dataset.inner.clone();
        background::run(py, move || {
            let mut all = Findings::default();
            for of_shard in findings {
                all.merge(of_shard.parse()?);
            }
            let audit = library::Audit::new(&dataset, all)?;
            Ok(Self {
                plan: audit.plan()?,
                summary_as_html: audit.summary_as_html(),
                page: command
                    .map(|command| audit.page(&command))
                    .unwrap_or_default(),
            })
        })
    }
}

#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct ReportFile(library::ReportFile);

#[pymethods]
impl ReportFile {
    #[new]
    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self(library::ReportFile::new(&path)?))
    }

    fn write(&self, page: &str) -> Result<()> {
        Ok(self.0.write(page)?)
    }

    fn write_run(&self, title: &str, record: Vec<String>) -> Result<()> {
        self.write(&library::run_page(title, &record))
    }
}

#[pyfunction]
pub fn may_be_a_secret_url(text: &str) -> bool {
    library::may_be_a_secret_url(text)
}
