//! What Azure attaches to a blob: an encryption scope, a tier, tags, and in a data lake a list of who may read it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::HeaderMap;
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use object_store::client::HttpRequest;
use object_store::path::Path as Key;
use roxmltree::Document;

use super::http::{Failure, Protocol};
use super::reading::{document, header, tags_in, text_of};
use crate::dataset::store::object::DIRECTORY_MARKER;
use crate::dataset::store::object::cloud::{Cloud, Extras, Headers, Step};
use crate::dataset::store::object::requests::Client;
use crate::error::Result;

const SCOPE: &str = "x-ms-encryption-scope";
const TIER: &str = "x-ms-access-tier";

pub(in crate::dataset::store) struct Azure {
    pub credentials: AzureCredentialProvider,
    pub account: String,
}

impl Cloud for Azure {
    fn encryption(&self, head: &HeaderMap) -> Extras {
        let scope = header(head, SCOPE).filter(|scope| scope != "$account-encryption-key");
        let mut extras = Extras {
            has_own_key: scope.is_some() || head.contains_key("x-ms-encryption-key-sha256"),
            ..Extras::default()
        };
        if let Some(scope) = scope {
            extras.encryption.push((SCOPE, scope));
        }
        extras
    }

    fn extras(&self, client: &Client, key: &Key, head: &HeaderMap) -> Result<Extras> {
        let mut extras = self.encryption(head);
        extras.fixed_access = access_in(head);
        let follows_account =
            header(head, "x-ms-access-tier-inferred").is_some_and(|inferred| inferred == "true");
        if let Some(tier) = header(head, TIER).filter(|_| !follows_account) {
            extras.optional.push(("access tier", vec![(TIER, tier)]));
        }
        if header(head, "x-ms-tag-count").is_some_and(|count| count != "0") {
            match document(client, key, "comp=tags", tags_in)? {
                Some(tags) if !tags.is_empty() => {
                    extras.optional.push(("tags", vec![("x-ms-tags", tags)]))
                }
                _ => extras.lost_attributes.push("tags".to_owned()),
            }
        }
        Ok(extras)
    }

    /// A blob comes to be when its blocks are put together, but each block is encrypted as it arrives.
    fn headers(&self, step: Step, extras: &Extras) -> Headers {
        match step {
            Step::Whole | Step::Completion => extras.all_headers(),
            Step::Begin | Step::Part => extras.encryption.clone(),
        }
    }

    fn has_condition_for_parts(&self) -> bool {
        true
    }

    /// OneLake does, and a batch of one gains nothing elsewhere.
    fn refuses_batch_deletes(&self) -> bool {
        true
    }
}

/// Each right that someone other than the owner has, such as `user:ID r`. Empty for an account without real directories.
fn access_in(head: &HeaderMap) -> BTreeSet<String> {
    let Some(mode) = header(head, "x-ms-permissions") else {
        return BTreeSet::new();
    };
    let of_group = mode.get(3..6).unwrap_or_default();
    let of_others = mode.get(6..9).unwrap_or_default();
    let list = header(head, "x-ms-acl").unwrap_or(format!("group::{of_group},other::{of_others}"));
    let group = header(head, "x-ms-group").unwrap_or_default();

    // This keeps the set from being empty for a file that only its owner can read.
    let mut access = BTreeSet::from(["the owner".to_owned()]);
    for entry in list.split(',') {
        let Some((who, rights)) = entry.rsplit_once(':') else {
            continue;
        };
        // With a list, the mode's rights for the group are the mask.
        let (who, mask) = match who {
            "user:" | "mask:" => continue,
            "other:" => (who.to_owned(), "rw"),
            "group:" => (format!("group:{group}"), of_group),
            named => (named.to_owned(), of_group),
        };
        for right in ['r', 'w'] {
            if rights.contains(right) && mask.contains(right) {
                access.insert(format!("{who} {right}"));
            }
        }
    }
    access
}

#[async_trait]
impl Protocol for Azure {
    async fn sign_again(&self, request: &mut HttpRequest) -> Result<(), Failure> {
        // A token holds for any request.
        let authorization = header(request.headers(), "authorization").unwrap_or_default();
        if authorization.starts_with("SharedKey") {
            request.headers_mut().remove("authorization");
            let credential = self.credentials.get_credential().await?;
            AzureAuthorizer::new(&credential, &self.account).try_authorize(request)?;
        }
        Ok(())
    }

    /// The client drops a data lake's directories from a listing, though an empty one can mean that a table was emptied.
    fn normalize_listing(&self, page: Bytes) -> Bytes {
        with_directories_as_markers(&page).map_or(page, Bytes::from)
    }
}

/// `None` if there is no directory to show, or the client will refuse the page anyway.
fn with_directories_as_markers(page: &[u8]) -> Option<String> {
    let text = str::from_utf8(page)
        .ok()
        .filter(|text| text.contains(">directory<"))?;
    let document = Document::parse(text).ok()?;
    let mut normalized = String::new();
    let mut copied_up_to = 0;
    for blob in document
        .descendants()
        .filter(|node| node.has_tag_name("Blob"))
    {
        if text_of(blob, "ResourceType") == Some("directory") {
            let entry = text[blob.range()]
                .replacen("</Name>", &format!("{DIRECTORY_MARKER}</Name>"), 1)
                .replacen(">directory</ResourceType>", ">file</ResourceType>", 1);
            normalized += &text[copied_up_to..blob.range().start];
            normalized += &entry;
            copied_up_to = blob.range().end;
        }
    }
    Some(normalized + &text[copied_up_to..])
}
