//! What an executor needs from a task.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dataset::run::Context;
use crate::dataset::table::DataFile;
use crate::error::Result;

/// The task itself holds what all its files share. Running it twice on a file must do no harm.
pub(crate) trait FileTask: Serialize + DeserializeOwned + Sync {
    const KIND: TaskKind;
    /// What the task has to know about each file.
    type Input: Serialize + DeserializeOwned + Sync;
    type Output: Serialize + DeserializeOwned + Send;

    /// `original` is the file that `file` was made from, if the task needs both.
    fn run(
        &self,
        file: &DataFile,
        original: Option<&DataFile>,
        input: &Self::Input,
        context: &Context,
    ) -> Result<Self::Output>;
}

/// Tells a worker which task it has been sent.
#[derive(Serialize, Deserialize)]
pub(crate) enum TaskKind {
    Survey,
    Convert,
    Verify,
    Restore,
    HashRows,
    FindMovingSentinel,
}
