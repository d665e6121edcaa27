//! What S3 attaches to an object: a key, a storage class, tags and grants.

use std::collections::BTreeMap;

use async_trait::async_trait;
use object_store::HeaderMap;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::HttpRequest;
use object_store::path::Path as Key;
use roxmltree::Document;

use super::http::{Failure, Protocol};
use super::reading::{document, header, tags_in, text_of};
use crate::dataset::store::object::cloud::{Cloud, Extras, Headers};
use crate::dataset::store::object::requests::Client;
use crate::error::Result;

const ALGORITHM: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const BUCKET_KEY: &str = "x-amz-server-side-encryption-bucket-key-enabled";
const CUSTOMERS_KEY: &str = "x-amz-server-side-encryption-customer-algorithm";
const STORAGE_CLASS: &str = "x-amz-storage-class";
/// An object that is written in such a class cannot be read, not even to check it.
const ARCHIVES: [&str; 2] = ["GLACIER", "DEEP_ARCHIVE"];

pub(in crate::dataset::store) struct S3 {
    pub credentials: AwsCredentialProvider,
    pub region: String,
    pub has_conditions: bool,
}

impl Cloud for S3 {
    fn encryption(&self, head: &HeaderMap) -> Extras {
        let mut extras = Extras {
            has_own_key: head.contains_key(KMS_KEY) || head.contains_key(CUSTOMERS_KEY),
            ..Extras::default()
        };
        if head.contains_key(ALGORITHM) {
            // An empty value takes away what the options say for new objects.
            for name in [ALGORITHM, KMS_KEY, BUCKET_KEY] {
                extras
                    .encryption
                    .push((name, header(head, name).unwrap_or_default()));
            }
        }
        extras
    }

    fn extras(&self, client: &Client, key: &Key, head: &HeaderMap) -> Result<Extras> {
        let mut extras = self.encryption(head);
        match header(head, STORAGE_CLASS) {
            Some(class) if ARCHIVES.contains(&class.as_str()) => {
                extras.lost_attributes.push("storage class".to_owned())
            }
            Some(class) => extras
                .optional
                .push(("storage class", vec![(STORAGE_CLASS, class)])),
            None => {}
        }
        if head
            .keys()
            .any(|name| name.as_str().starts_with("x-amz-object-lock-"))
        {
            extras.lost_attributes.push("object lock".to_owned());
        }
        match document(client, key, "tagging", tags_in)? {
            Some(tags) if tags.is_empty() => {}
            Some(tags) => extras
                .optional
                .push(("tags", vec![("x-amz-tagging", tags)])),
            None => extras.lost_attributes.push("tags".to_owned()),
        }
        match document(client, key, "acl", owner_and_grants_in)? {
            Some((owner, grants)) => {
                extras.owner = owner;
                if !grants.is_empty() {
                    extras.optional.push(("grants", grants));
                }
            }
            None => extras.lost_attributes.push("grants".to_owned()),
        }
        Ok(extras)
    }

    fn has_condition_for_parts(&self) -> bool {
        self.has_conditions
    }
}

/// The grants are empty if only the owner has one. A new object gets that anyway, and most buckets refuse any such header.
fn owner_and_grants_in(document: &Document) -> Option<(Option<String>, Headers)> {
    let elements = |name: &'static str| {
        document
            .descendants()
            .filter(move |node| node.has_tag_name(name))
    };
    let owner = elements("Owner")
        .next()
        .and_then(|owner| text_of(owner, "ID"));
    let mut has_others = false;
    let mut grantees: BTreeMap<&'static str, Vec<String>> = BTreeMap::new();
    for grant in elements("Grant") {
        let name = match text_of(grant, "Permission")? {
            "FULL_CONTROL" => "x-amz-grant-full-control",
            "READ" => "x-amz-grant-read",
            "READ_ACP" => "x-amz-grant-read-acp",
            "WRITE_ACP" => "x-amz-grant-write-acp",
            // WRITE means nothing for an object.
            _ => continue,
        };
        let id = text_of(grant, "ID");
        let grantee = match (id, text_of(grant, "URI")) {
            (Some(id), _) => format!("id=\"{id}\""),
            (None, Some(uri)) => format!("uri=\"{uri}\""),
            // MinIO answers so for the owner.
            (None, None) => continue,
        };
        has_others |= id.is_none() || id != owner;
        grantees.entry(name).or_default().push(grantee);
    }
    let mut headers = Headers::new();
    if has_others {
        headers.extend(
            grantees
                .into_iter()
                .map(|(name, all)| (name, all.join(", "))),
        );
    }
    Some((owner.map(str::to_owned), headers))
}

#[async_trait]
impl Protocol for S3 {
    async fn sign_again(&self, request: &mut HttpRequest) -> Result<(), Failure> {
        if !request.headers().contains_key("authorization") {
            return Ok(());
        }
        // It is no number if the client does not sign the body.
        let digest = header(request.headers(), "x-amz-content-sha256")
            .and_then(|digest| hex::decode(digest).ok());
        let credential = self.credentials.get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.region)
            .with_sign_payload(digest.is_some())
            .try_authorize(request, digest.as_deref())?;
        Ok(())
    }
}
