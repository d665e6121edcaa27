//! What a new object takes over from its model.

use std::any::{Any, TypeId};

use bytes::Bytes;
use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, GetResult, HeaderMap, PutMode};

use super::cloud::Extras;
use super::errors;
use super::objects::{Objects, if_present};
use super::upload::{Cargo, put_whole};
use crate::dataset::store::{Attachments, Model, Role, temporary_name_in};
use crate::error::{Error, ErrorKind, Result};

struct Attached {
    /// The kind of cloud in whose terms `cargo` is.
    cloud: Option<TypeId>,
    cargo: Cargo,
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
pub(super) fn encryption(objects: &Objects, key: &Key) -> Result<Option<Attachments>> {
    let Some(cloud) = &objects.cloud else {
        return Ok(None);
    };
    let head = head_of(objects, key)?;
    let extras = head
        .extensions
        .get()
        .map(|headers| cloud.encryption(headers))
        .unwrap_or_default();
    Ok(Some(Attachments {
        names: Vec::new(),
        has_own_key: extras.has_own_key,
        modified: None,
        native: Box::new(Attached {
            cloud: kind_of_cloud(objects),
            cargo: Cargo {
                extras,
                ..Cargo::default()
            },
        }),
    }))
}

/// What is attached to an object, and when it was written.
fn read(objects: &Objects, key: &Key) -> Result<(Cargo, std::time::SystemTime)> {
    let head = head_of(objects, key)?;
    let mut extras = Extras::default();
    if let Some(cloud) = &objects.cloud
        && let Some(headers) = head.extensions.get::<HeaderMap>()
    {
        extras = cloud.extras(&objects.client, key, headers)?;
    }
    let cargo = Cargo {
        attributes: head.attributes,
        extras,
    };
    Ok((cargo, head.meta.last_modified.into()))
}

pub(super) fn attachments(objects: &Objects, key: &Key) -> Result<Attachments> {
    let (cargo, modified) = read(objects, key)?;
    let mut names = cargo.extras.left_behind.clone();
    names.extend(
        cargo
            .extras
            .optional
            .iter()
            .map(|(name, _)| (*name).to_owned()),
    );
    if has_metadata(&cargo.attributes) {
        names.push("metadata".to_owned());
    }
    Ok(Attachments {
        names,
        has_own_key: cargo.extras.has_own_key,
        modified: Some(modified),
        native: Box::new(Attached {
            cloud: kind_of_cloud(objects),
            cargo,
        }),
    })
}

fn has_metadata(attributes: &Attributes) -> bool {
    attributes
        .iter()
        .any(|(name, _)| matches!(name, Attribute::Metadata(_)))
}

/// What to upload the object `key` with. No store lets it choose its time of modification.
pub(super) fn inherit(objects: &Objects, key: &Key, model: Option<&Model>) -> Result<Cargo> {
    let mut cargo = Cargo::default();
    let Some(model) = model else {
        return Ok(cargo);
    };
    if model.role == Role::Mirror {
        return cargo_of_mirror(objects, model);
    }
    let attachments = model.attachments()?;
    match attachments.native.downcast_ref::<Attached>() {
        Some(attached) if attached.cloud == kind_of_cloud(objects) => {
            cargo = attached.cargo.clone()
        }
        _ => cargo.extras.left_behind = attachments.leave_behind()?,
    }
    if !cargo.extras.fixed_access.is_empty() {
        compare_access(objects, key, &mut cargo.extras)?;
    }
    if cargo.extras.owner.is_some()
        && model.role != Role::Backup
        && owner_of_new_objects(objects, key)? != cargo.extras.owner
    {
        cargo.extras.left_behind.push("owner".to_owned());
    }
    Ok(cargo)
}

fn cargo_of_mirror(objects: &Objects, model: &Model) -> Result<Cargo> {
    let Some(encryption) = model.key_to_keep()? else {
        return Ok(Cargo::default());
    };
    match encryption.native.downcast_ref::<Attached>() {
        Some(attached) if attached.cloud == kind_of_cloud(objects) => Ok(attached.cargo.clone()),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            "the input is encrypted under a key that this store cannot use",
        )
        .with_advice("see that the store encrypts new objects, and set `allow_lost_attachments`")),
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
        &Cargo::default(),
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
            "this would be more open than its original, as the store gives a new file here {entry:?}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
            "take that out of the defaults of its folder or bucket, or convert into a new folder",
        ));
    }
    if usual.fixed_access != extras.fixed_access {
        extras.left_behind.push("access control list".to_owned());
    }
    Ok(())
}
