//! What a new object takes over from its model.

use std::any::{Any, TypeId};

use bytes::Bytes;
use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, GetResult, HeaderMap, PutMode};

use super::cloud::Extras;
use super::errors;
use super::objects::{Objects, if_present};
use super::upload::{UploadOptions, put_whole};
use crate::dataset::store::{AttributeSource, FileAttributes, Role, temporary_name_in};
use crate::error::{Error, ErrorKind, Result};

struct Attached {
    /// The kind of cloud in whose terms `upload_options` is.
    cloud: Option<TypeId>,
    upload_options: UploadOptions,
}

fn kind_of_cloud(objects: &Objects) -> Option<TypeId> {
    let cloud: &dyn Any = objects.cloud.as_deref()?;
    Some(cloud.type_id())
}

fn head_of(objects: &Objects, key: &Key) -> Result<GetResult> {
    let asked = key.clone();
    let head = objects.client.send(|store| async move {
        store
            .get_opts(&asked, GetOptions::new().with_head(true))
            .await
    });
    if_present(head.wait())?.ok_or_else(errors::changed)
}

/// What a mirror of the object needs to be under the same key. `None` if the store has no keys.
pub(super) fn encryption(objects: &Objects, key: &Key) -> Result<Option<FileAttributes>> {
    let Some(cloud) = &objects.cloud else {
        return Ok(None);
    };
    let head = head_of(objects, key)?;
    let extras = head
        .extensions
        .get()
        .map(|headers| cloud.encryption(headers))
        .unwrap_or_default();
    Ok(Some(FileAttributes {
        names: Vec::new(),
        has_own_key: extras.has_own_key,
        modified: None,
        native: Box::new(Attached {
            cloud: kind_of_cloud(objects),
            upload_options: UploadOptions {
                extras,
                ..UploadOptions::default()
            },
        }),
    }))
}

/// What is attached to an object, and when it was written.
fn read(objects: &Objects, key: &Key) -> Result<(UploadOptions, std::time::SystemTime)> {
    let head = head_of(objects, key)?;
    let mut extras = Extras::default();
    if let Some(cloud) = &objects.cloud
        && let Some(headers) = head.extensions.get::<HeaderMap>()
    {
        extras = cloud.extras(&objects.client, key, headers)?;
    }
    let upload_options = UploadOptions {
        attributes: head.attributes,
        extras,
    };
    Ok((upload_options, head.meta.last_modified.into()))
}

pub(super) fn attributes_of(objects: &Objects, key: &Key) -> Result<FileAttributes> {
    let (upload_options, modified) = read(objects, key)?;
    let mut names = upload_options.extras.lost_attributes.clone();
    names.extend(
        upload_options
            .extras
            .optional
            .iter()
            .map(|(name, _)| (*name).to_owned()),
    );
    if has_metadata(&upload_options.attributes) {
        names.push("metadata".to_owned());
    }
    Ok(FileAttributes {
        names,
        has_own_key: upload_options.extras.has_own_key,
        modified: Some(modified),
        native: Box::new(Attached {
            cloud: kind_of_cloud(objects),
            upload_options,
        }),
    })
}

fn has_metadata(attributes: &Attributes) -> bool {
    attributes
        .iter()
        .any(|(name, _)| matches!(name, Attribute::Metadata(_)))
}

/// What to upload the object `key` with. No store lets it choose its time of modification.
pub(super) fn inherit(
    objects: &Objects,
    key: &Key,
    model: Option<&AttributeSource>,
) -> Result<UploadOptions> {
    let mut upload_options = UploadOptions::default();
    let Some(model) = model else {
        return Ok(upload_options);
    };
    if model.role == Role::Mirror {
        return cargo_of_mirror(objects, model);
    }
    let attributes = model.attributes_of()?;
    match attributes.native.downcast_ref::<Attached>() {
        Some(attached) if attached.cloud == kind_of_cloud(objects) => {
            upload_options = attached.upload_options.clone()
        }
        _ => upload_options.extras.lost_attributes = attributes.leave_behind()?,
    }
    if !upload_options.extras.fixed_access.is_empty() {
        compare_access(objects, key, &mut upload_options.extras)?;
    }
    if upload_options.extras.owner.is_some()
        && model.role != Role::Backup
        && owner_of_new_objects(objects, key)? != upload_options.extras.owner
    {
        upload_options
            .extras
            .lost_attributes
            .push("owner".to_owned());
    }
    Ok(upload_options)
}

fn cargo_of_mirror(objects: &Objects, model: &AttributeSource) -> Result<UploadOptions> {
    let Some(encryption) = model.key_to_keep()? else {
        return Ok(UploadOptions::default());
    };
    match encryption.native.downcast_ref::<Attached>() {
        Some(attached) if attached.cloud == kind_of_cloud(objects) => {
            Ok(attached.upload_options.clone())
        }
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            "the input is encrypted under a key that this store cannot use",
        )
        .with_advice("see that the store encrypts new objects, and set `allow_lost_attributes`")),
    }
}

/// On S3, an object may belong to the account that wrote it, and not to that of the bucket.
fn owner_of_new_objects(objects: &Objects, key: &Key) -> Result<Option<String>> {
    if let Some(owner) = objects.owner_of_new.get() {
        return Ok(owner.clone());
    }
    let owner = defaults_beside(objects, key)?.owner;
    Ok(objects.owner_of_new.get_or_init(|| owner).clone())
}

/// What a new object beside `key` gets from the store. An empty one shows that.
fn defaults_beside(objects: &Objects, key: &Key) -> Result<Extras> {
    let mut probe = key.parent().unwrap_or_default();
    probe = probe.join(temporary_name_in("".as_ref()).to_string_lossy().as_ref());
    let found = put_whole(
        objects,
        &probe,
        Bytes::new(),
        PutMode::Overwrite,
        &UploadOptions::default(),
    )
    .and_then(|()| read(objects, &probe));
    objects.delete(&probe)?;
    Ok(found?.0.extras)
}

/// Fails if a new object beside `key` would be open to someone whom `extras` keep out.
fn compare_access(objects: &Objects, key: &Key, extras: &mut Extras) -> Result<()> {
    let usual = defaults_beside(objects, key)?;

    // Whatever others may do is no news for anyone.
    let is_new = |entry: &&String| {
        let right = entry.rsplit(' ').next().unwrap_or_default();
        !extras.fixed_access.contains(*entry)
            && !extras.fixed_access.contains(&format!("other: {right}"))
    };
    if let Some(entry) = usual.fixed_access.iter().find(is_new) {
        let message = format!(
            "refusing to write: the store gives a new file here {entry:?}, which is more permissive than the original"
        );
        return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
            "take that out of the defaults of its directory or bucket, or convert into a new directory",
        ));
    }
    if usual.fixed_access != extras.fixed_access {
        extras
            .lost_attributes
            .push("access control list".to_owned());
    }
    Ok(())
}
