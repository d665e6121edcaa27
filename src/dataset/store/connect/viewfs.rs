//! Hadoop's mount tables, by which one `viewfs:` URL stands for another.
//!
//! A URL is resolved before anything else is done with it. So two names of one directory cannot hide an overlap.

use std::path::{Path, PathBuf};

use super::hadoop_conf;
use super::settings::Settings;
use crate::dataset::store::url::{Address, key_of};
use crate::error::{Error, ErrorKind, Result};

pub(super) const SCHEME: &str = "viewfs";

pub(super) fn resolve(address: &Address, url: &Path, settings: &Settings) -> Result<PathBuf> {
    let mut properties = hadoop_conf::core_site()?;
    properties.extend_from_slice(&settings.options);
    let prefix = format!("fs.viewfs.mounttable.{}.", table_name(address, &properties));
    let path = PathBuf::from(format!("/{}", key_of(url)));

    let mut behind_link = None;
    let mut behind_fallback = None;
    for (name, target) in &properties {
        let Some(entry) = name.strip_prefix(&prefix) else {
            continue;
        };
        if let Some(mount) = entry.strip_prefix("link.").map(Path::new) {
            if let Ok(rest) = path.strip_prefix(mount) {
                behind_link = Some(below(target, rest));
            } else if mount.starts_with(&path) {
                let message = format!(
                    "this directory has the mount point {} below it",
                    mount.display()
                );
                return Err(refusal(
                    message,
                    "name a directory at or below a mount point",
                ));
            }
        } else if entry == "linkFallback" || entry == "linkMergeSlash" {
            behind_fallback = Some(below(target, path.strip_prefix("/").unwrap_or(&path)));
        } else if let Some(kind) = ["linkRegex", "linkNfly", "linkMerge"]
            .iter()
            .find(|kind| entry.starts_with(*kind))
        {
            let message =
                format!("the mount table has an entry of the kind {kind}, which we cannot follow");
            return Err(refusal(
                message,
                "give the hdfs:// URL that this one stands for",
            ));
        }
    }
    let is_resolved = |url: &PathBuf| {
        matches!(Address::of(url), Ok(Some(address)) if address.scheme != SCHEME)
            || url.starts_with("file:")
    };
    behind_link
        .or(behind_fallback)
        .filter(is_resolved)
        .ok_or_else(|| {
            refusal(
                format!("no entry of {prefix}* leads from this path to a store"),
                "check HADOOP_CONF_DIR, or give the hdfs:// URL that this one stands for",
            )
        })
}

/// A URL without a name is of the default file system, if that is a mount table.
fn table_name<'a>(address: &'a Address, properties: &'a [(String, String)]) -> &'a str {
    let value_of = |name: &str| {
        Some(
            properties
                .iter()
                .rfind(|(found, _)| found == name)?
                .1
                .as_str(),
        )
    };
    let of_default = value_of("fs.defaultFS").and_then(|url| url.strip_prefix("viewfs://"));
    let names = [
        Some(address.authority.as_str()),
        of_default.map(|name| name.trim_end_matches('/')),
        value_of("fs.viewfs.mounttable.default.name.key"),
    ];
    names
        .into_iter()
        .flatten()
        .find(|name| !name.is_empty())
        .unwrap_or("default")
}

fn below(target: &str, rest: &Path) -> PathBuf {
    // Joining nothing would add a slash.
    if rest.as_os_str().is_empty() {
        return target.into();
    }
    Path::new(target).join(rest)
}

fn refusal(message: String, advice: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, message).with_advice(advice)
}
