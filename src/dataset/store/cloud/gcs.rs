//! What GCS attaches to an object: a key, a storage class and an access control list.

use std::collections::BTreeSet;

use async_trait::async_trait;
use object_store::HeaderMap;
use object_store::client::HttpRequest;
use object_store::path::Path as Key;
use roxmltree::Document;

use super::http::{Failure, Protocol};
use super::reading::{document, header, text_of};
use crate::dataset::store::object::cloud::{Cloud, Extras};
use crate::dataset::store::object::requests::Client;
use crate::error::Result;

const KMS_KEY: &str = "x-goog-encryption-kms-key-name";
const STORAGE_CLASS: &str = "x-goog-storage-class";

pub(in crate::dataset::store) struct Gcs;

impl Cloud for Gcs {
    fn encryption(&self, head: &HeaderMap) -> Extras {
        let mut extras = Extras::default();
        if let Some(version) = header(head, KMS_KEY) {
            // An object tells the version of its key, but an upload names only the key.
            let name = version
                .split("/cryptoKeyVersions/")
                .next()
                .unwrap_or_default();
            extras.encryption.push((KMS_KEY, name.to_owned()));
            extras.has_own_key = true;
        }
        extras
    }

    fn extras(&self, client: &Client, key: &Key, head: &HeaderMap) -> Result<Extras> {
        let mut extras = self.encryption(head);
        if let Some(class) = header(head, STORAGE_CLASS) {
            extras
                .optional
                .push(("storage class", vec![(STORAGE_CLASS, class)]));
        }
        // A bucket with uniform access answers that it has no such lists.
        match document(client, key, "acl", access_in)? {
            Some(access) => extras.fixed_access = access,
            None => extras
                .lost_attributes
                .push("access control list".to_owned()),
        }
        Ok(extras)
    }

    fn has_condition_for_parts(&self) -> bool {
        false
    }
}

/// Each entry but the owner's, such as `AllUsers READ`.
fn access_in(document: &Document) -> Option<BTreeSet<String>> {
    let element = |name: &'static str| {
        document
            .descendants()
            .filter(move |node| node.has_tag_name(name))
    };
    let owner = element("Owner")
        .next()
        .and_then(|owner| text_of(owner, "ID"));
    // This keeps the set from being empty for an object that only its owner can read.
    let mut access = BTreeSet::from(["the owner".to_owned()]);
    for entry in element("Entry") {
        let scope = entry.children().find(|node| node.has_tag_name("Scope"))?;
        let who = ["ID", "EmailAddress", "Domain"]
            .into_iter()
            .find_map(|name| text_of(scope, name))
            .or(scope.attribute("type"))?;
        if Some(who) != owner {
            access.insert(format!("{who} {}", text_of(entry, "Permission")?));
        }
    }
    Some(access)
}

#[async_trait]
impl Protocol for Gcs {
    /// A token holds for any request.
    async fn sign_again(&self, _: &mut HttpRequest) -> Result<(), Failure> {
        Ok(())
    }
}
