//! Lists what lies under a directory of a store.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use object_store::ObjectMeta;
use object_store::path::Path as Key;

use super::objects::{key, status_of};
use super::requests::Client;
use crate::dataset::store::{Enters, Kind, Status};
use crate::error::Result;

/// Hadoop marks a directory on an object store by an empty object whose name ends so.
pub(in crate::dataset::store) const DIRECTORY_MARKER: &str = "_$folder$";

/// Gets a thousand keys a request however deep they lie, and infers the directories from them.
pub(super) fn by_prefix(
    client: &Client,
    root: &Path,
    enters: &Enters,
) -> Result<Vec<(PathBuf, Status)>> {
    let prefix = key(root)?;
    let listed = prefix.clone();
    let objects: Vec<ObjectMeta> = client
        .send(|store| async move { store.list(Some(&listed)).try_collect().await })
        .wait()?;

    let mut directories = HashSet::new();
    let mut found = Vec::new();
    'objects: for object in objects {
        let names: Vec<&str> = names_below(&prefix, &object.location).collect();
        let Some((name, directory_names)) = names.split_last() else {
            continue;
        };
        let mut path = root.to_owned();
        for directory in directory_names {
            path.push(directory);
            if !directories.contains(&path) {
                directories.insert(path.clone());
            }
            if !enters(&path) {
                continue 'objects;
            }
        }
        match name.strip_suffix(DIRECTORY_MARKER) {
            Some("") => {}
            Some(directory) => _ = directories.insert(path.join(directory)),
            None => found.push((path.join(name), status_of(&object))),
        }
    }

    found.retain(|(path, status)| status.kind != Kind::EmptyObject || !directories.contains(path));
    found.extend(
        directories
            .into_iter()
            .map(|path| (path, Status::new(Kind::Directory, 0))),
    );
    Ok(found)
}

/// Lists all directories of one depth at once. This shows the empty ones, and never enters one that is hidden.
pub(super) fn directory_by_directory(
    client: &Client,
    root: &Path,
    enters: &Enters,
) -> Result<Vec<(PathBuf, Status)>> {
    let mut found = Vec::new();
    let mut unlisted = vec![root.to_owned()];
    while !unlisted.is_empty() {
        let mut listings = Vec::new();
        for directory in unlisted.drain(..) {
            let prefix = key(&directory)?;
            let listing =
                client.send(|store| async move { store.list_with_delimiter(Some(&prefix)).await });
            listings.push((directory, listing));
        }

        for (directory, listing) in listings {
            let listing = listing.wait().map_err(|error| error.in_file(&directory))?;
            let path_of = |key: &Key| directory.join(key.filename().unwrap_or_default());
            for object in &listing.objects {
                found.push((
                    path_of(&object.location),
                    Status {
                        kind: Kind::File,
                        ..status_of(object)
                    },
                ));
            }
            for path in listing.common_prefixes.iter().map(path_of) {
                if enters(&path) {
                    unlisted.push(path.clone());
                }
                found.push((path, Status::new(Kind::Directory, 0)));
            }
        }
    }
    Ok(found)
}

fn names_below<'a>(prefix: &Key, key: &'a Key) -> impl Iterator<Item = &'a str> + use<'a> {
    let below = key
        .as_ref()
        .strip_prefix(prefix.as_ref())
        .unwrap_or_default();
    below.split('/').filter(|name| !name.is_empty())
}
