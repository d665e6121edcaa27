//! What S3, Azure and GCS have beyond the `ObjectStore` interface.
//!
//! `object_store` has no option for some headers, such as the key of one object. So a request names them in an
//! [`Amendment`], and the HTTP layer under the client adds them. Addresses, credentials and retries stay the client's.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use object_store::path::Path as Key;
use object_store::{HeaderMap, PutMode};

use super::requests::Client;
use crate::error::Result;

/// An empty value takes the header away.
pub(in crate::dataset::store) type Headers = Vec<(&'static str, String)>;

pub(in crate::dataset::store) trait Cloud: Any + Send + Sync {
    /// The encryption of an object whose HEAD request was answered with `head`.
    fn encryption(&self, head: &HeaderMap) -> Extras;

    /// All that is attached to such an object.
    fn extras(&self, client: &Client, key: &Key, head: &HeaderMap) -> Result<Extras>;

    /// The headers for one request of an upload.
    fn headers(&self, step: Step, extras: &Extras) -> Headers {
        match step {
            Step::Whole | Step::Begin => extras.all_headers(),
            Step::Part | Step::Completion => Headers::new(),
        }
    }

    /// Whether an upload in parts can be completed on a condition.
    fn has_condition_for_parts(&self) -> bool;

    /// Whether objects have to be deleted one by one.
    fn refuses_batch_deletes(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::dataset::store) enum Step {
    /// An upload in one request.
    Whole,
    Begin,
    Part,
    Completion,
}

/// What is attached to an object beyond its attributes.
#[derive(Clone, Default)]
pub(in crate::dataset::store) struct Extras {
    /// They put an object under the same key.
    pub encryption: Headers,
    /// Whether someone has chosen that key.
    pub has_own_key: bool,
    /// Each with its name. If the store refuses them, the last is given up first.
    pub optional: Vec<(&'static str, Headers)>,
    /// The account that owns the object, if the store tells it.
    pub owner: Option<String>,
    /// Who may do what, where an upload cannot say so.
    pub fixed_access: BTreeSet<String>,
    /// The names of what cannot be read or carried over.
    pub lost_attributes: Vec<String>,
}

impl Extras {
    pub fn all_headers(&self) -> Headers {
        let mut headers = self.encryption.clone();
        for (_, optional) in &self.optional {
            headers.extend_from_slice(optional);
        }
        headers
    }
}

pub(super) fn condition_of(mode: &PutMode) -> Headers {
    match mode {
        PutMode::Create => vec![("if-none-match", "*".to_owned())],
        PutMode::Update(version) => {
            Vec::from_iter(version.e_tag.clone().map(|e_tag| ("if-match", e_tag)))
        }
        PutMode::Overwrite => Headers::new(),
    }
}

#[derive(Clone)]
#[cfg_attr(
    not(any(feature = "s3", feature = "gcs", feature = "azure")),
    expect(dead_code, reason = "only a cloud's HTTP layer reads it")
)]
pub(in crate::dataset::store) enum Amendment {
    Add(Headers),
    /// Another request goes to the object's address.
    Instead(Arc<SideRequest>),
}

#[cfg_attr(
    not(any(feature = "s3", feature = "gcs", feature = "azure")),
    expect(dead_code, reason = "only a cloud's HTTP layer reads it")
)]
pub(in crate::dataset::store) struct SideRequest {
    pub method: &'static str,
    pub query: &'static str,
    /// Its status and body, once there is an answer that a retry would not change.
    pub answer: OnceLock<(u16, Bytes)>,
}

tokio::task_local! {
    /// It holds for every request that the current task sends.
    pub(in crate::dataset::store) static AMENDMENT: Amendment;
}

pub(super) fn with_headers<F: Future>(
    headers: Headers,
    request: F,
) -> impl Future<Output = F::Output> {
    AMENDMENT.scope(Amendment::Add(headers), request)
}

/// Sends a request without a body to the address of an object. Returns the status and the body of the answer.
pub(in crate::dataset::store) fn ask(
    client: &Client,
    key: &Key,
    method: &'static str,
    query: &'static str,
) -> Result<(u16, Bytes)> {
    let key = key.clone();
    let request = Arc::new(SideRequest {
        method,
        query,
        answer: OnceLock::new(),
    });
    let asked = client.send(|store| async move {
        let head = store.get_opts(&key, object_store::GetOptions::new().with_head(true));
        let outcome = AMENDMENT
            .scope(Amendment::Instead(request.clone()), head)
            .await;
        match request.answer.get() {
            // The client has expected another answer, so what it makes of this one does not count.
            Some(answer) => Ok(answer.clone()),
            None => outcome.map(|_| (0, Bytes::new())),
        }
    });
    asked.wait()
}
