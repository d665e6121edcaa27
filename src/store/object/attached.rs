//! What a new object takes over from its model.

use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions};

use super::errors;
use super::objects::{Objects, if_present};
use crate::error::Result;
use crate::store::{Attachments, Model, Role};

#[derive(Default)]
pub(super) struct Attached {
    /// The user's metadata, the content type and the like.
    pub attributes: Attributes,
    /// The names of what cannot be read or carried over.
    pub left_behind: Vec<String>,
}

pub(super) fn attachments(objects: &Objects, key: &Key) -> Result<Attachments> {
    let key = key.clone();
    let head = objects.client.send(|store| async move {
        store
            .get_opts(&key, GetOptions::new().with_head(true))
            .await
    });
    let head = if_present(head.wait())?.ok_or_else(errors::changed)?;
    let attached = Attached {
        attributes: head.attributes,
        left_behind: Vec::new(),
    };

    let mut names = attached.left_behind.clone();
    if attached
        .attributes
        .iter()
        .any(|(name, _)| matches!(name, Attribute::Metadata(_)))
    {
        names.push("metadata".to_owned());
    }
    Ok(Attachments {
        native: Box::new(attached),
        names,
        has_own_key: false,
        modified: Some(head.meta.last_modified.into()),
    })
}

/// What to upload an object with. No store lets it choose its time of modification.
pub(super) fn inherited_from(model: Option<&Model>) -> Result<Attached> {
    let Some(model) = model.filter(|model| model.role != Role::Mirror) else {
        return Ok(Attached::default());
    };
    let mut attachments = model.attachments()?;
    if let Some(attached) = attachments.native.downcast_mut::<Attached>() {
        return Ok(std::mem::take(attached));
    }
    Ok(Attached {
        left_behind: attachments.leave_behind()?,
        ..Attached::default()
    })
}
