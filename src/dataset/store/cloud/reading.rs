//! Reads what is attached to an object, from headers and from the XML documents beside it.

use object_store::HeaderMap;
use object_store::path::Path as Key;
use roxmltree::Document;

use crate::dataset::store::object::cloud::ask;
use crate::dataset::store::object::errors;
use crate::dataset::store::object::requests::Client;
use crate::error::Result;

pub(super) fn header(head: &HeaderMap, name: &str) -> Option<String> {
    Some(head.get(name)?.to_str().ok()?.to_owned())
}

/// What `read` makes of the document at the object's address with `query`. `None` if that cannot be read.
///
/// If the store has no such documents, it is the default.
pub(super) fn document<T: Default>(
    client: &Client,
    key: &Key,
    query: &'static str,
    read: impl FnOnce(&Document) -> Option<T>,
) -> Result<Option<T>> {
    let (status, body) = ask(client, key, "GET", query)?;
    let text = String::from_utf8_lossy(&body);
    match status {
        200 => Ok(Document::parse(&text)
            .ok()
            .and_then(|document| read(&document))),
        404 if !text.contains("NoSuchTagSet") => Err(errors::changed()),
        // S3 answers 400 for a token that has expired, too.
        400 if text.contains("Token") => Ok(None),
        400 | 404 | 405 | 501 => Ok(Some(T::default())),
        _ => Ok(None),
    }
}

/// The text of the first element with this name below `node`.
pub(super) fn text_of<'a>(node: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.descendants()
        .find(|element| element.has_tag_name(name))?
        .text()
}

/// The tags in a document of S3 or Azure, as both take them in a header.
#[cfg(any(feature = "s3", feature = "azure"))]
pub(super) fn tags_in(document: &Document) -> Option<String> {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    let mut pairs = Vec::new();
    for tag in document
        .descendants()
        .filter(|node| node.has_tag_name("Tag"))
    {
        let name = utf8_percent_encode(text_of(tag, "Key")?, NON_ALPHANUMERIC);
        let value =
            utf8_percent_encode(text_of(tag, "Value").unwrap_or_default(), NON_ALPHANUMERIC);
        pairs.push(format!("{name}={value}"));
    }
    Some(pairs.join("&"))
}
