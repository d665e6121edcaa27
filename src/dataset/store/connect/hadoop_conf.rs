//! The properties in Hadoop's XML files, where its users keep the keys and the addresses of their stores.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

/// Files that include each other would go on for ever.
const DEEPEST_INCLUDE: usize = 8;

pub(super) fn core_site() -> Result<Vec<(String, String)>> {
    properties_in("core-site.xml")
}

/// Empty if neither `HADOOP_CONF_DIR` nor `HADOOP_HOME` leads to a file of this name.
pub(super) fn properties_in(name: &str) -> Result<Vec<(String, String)>> {
    let in_home = || Some(PathBuf::from(std::env::var_os("HADOOP_HOME")?).join("etc/hadoop"));
    match std::env::var_os("HADOOP_CONF_DIR")
        .map(PathBuf::from)
        .or_else(in_home)
    {
        Some(directory) => read(&directory.join(name), 0),
        None => Ok(Vec::new()),
    }
}

fn read(path: &Path, depth: usize) -> Result<Vec<(String, String)>> {
    let invalid = |message: String| {
        Error::new(ErrorKind::InvalidOption, message)
            .with_advice("mend it, or unset HADOOP_CONF_DIR")
            .in_file(path)
    };
    if !path.exists() {
        return Ok(Vec::new());
    }
    if depth > DEEPEST_INCLUDE {
        return Err(invalid("this includes itself".to_owned()));
    }
    let text = std::fs::read_to_string(path).map_err(|error| Error::from(error).in_file(path))?;
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    // The parser's own message may quote a secret.
    let document = roxmltree::Document::parse_with_options(&text, options)
        .map_err(|error| invalid(format!("this is not well-formed XML, at {}", error.pos())))?;

    let mut properties = Vec::new();
    for property in document.descendants() {
        if let Some(included) = property
            .attribute("href")
            .filter(|_| property.has_tag_name("include"))
        {
            properties.extend(read(&path.with_file_name(included), depth + 1)?);
        }
        if !property.has_tag_name("property") {
            continue;
        }
        let text_of = |tag| {
            Some(
                property
                    .children()
                    .find(|node| node.has_tag_name(tag))?
                    .text()?
                    .trim(),
            )
        };
        if let (Some(name), Some(value)) = (text_of("name"), text_of("value").and_then(expanded)) {
            properties.push((name.to_owned(), value));
        }
    }
    Ok(properties)
}

/// `${env.NAME}` is that variable. A value that is empty, or refers to anything else, counts as unset.
fn expanded(value: &str) -> Option<String> {
    if let Some(name) = value
        .strip_prefix("${env.")
        .and_then(|rest| rest.strip_suffix('}'))
    {
        return std::env::var(name).ok();
    }
    (!value.is_empty() && !value.contains("${")).then(|| value.to_owned())
}
