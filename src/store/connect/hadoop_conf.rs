//! The properties in Hadoop's `core-site.xml`, where its users keep the keys to their stores.

use std::path::PathBuf;

use crate::error::{Error, ErrorKind, Result};

/// Empty if neither `HADOOP_CONF_DIR` nor `HADOOP_HOME` leads to that file.
pub(super) fn properties() -> Result<Vec<(String, String)>> {
    let in_home = || Some(PathBuf::from(std::env::var_os("HADOOP_HOME")?).join("etc/hadoop"));
    let Some(folder) = std::env::var_os("HADOOP_CONF_DIR")
        .map(PathBuf::from)
        .or_else(in_home)
    else {
        return Ok(Vec::new());
    };
    let path = folder.join("core-site.xml");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let text = std::fs::read_to_string(&path).map_err(|error| Error::from(error).in_file(&path))?;
    parse(&text).map_err(|error| {
        // The parser's own message may quote a secret.
        let message = format!("this is not well-formed XML, at {}", error.pos());
        Error::new(ErrorKind::InvalidOption, message)
            .with_advice("mend it, or unset HADOOP_CONF_DIR")
            .in_file(&path)
    })
}

fn parse(text: &str) -> Result<Vec<(String, String)>, roxmltree::Error> {
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    let document = roxmltree::Document::parse_with_options(text, options)?;
    let mut properties = Vec::new();
    for property in document
        .descendants()
        .filter(|node| node.has_tag_name("property"))
    {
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
