//! Refuses a footer that would cost absurd memory or stack, before `parquet` parses it.

use std::io::{self, Read};

use super::damaged;
use super::thrift::{Kind, Thrift};
use crate::error::{Error, ErrorKind, Result};

/// Decoding recurses once for each level. A list or a map takes two levels, and a struct one.
const MAX_NESTING: usize = 100;
/// `parquet` gives each leaf a copy of every name on the way to it.
const MAX_PATH_BYTES: u64 = 256 << 20;

/// The ids of the fields that are read here, from `parquet.thrift`.
const SCHEMA: i64 = 2;
const ENCRYPTION_ALGORITHM: i64 = 8;
const ELEMENT_NAME: i64 = 4;
const ELEMENT_CHILDREN: i64 = 5;

/// Walks the whole footer, which also proves that each of its lists is as long as it claims.
/// Returns whether the footer speaks of encryption.
pub(crate) fn check(footer: impl Read) -> Result<bool> {
    let mut has_encryption = false;
    let mut shape = SchemaShape::default();
    let walked = Thrift::new(footer).fields(|thrift, id, kind| match (id, kind) {
        (SCHEMA, Kind::LIST) => shape.read(thrift),
        _ => {
            has_encryption |= id == ENCRYPTION_ALGORITHM;
            thrift.skip(kind)
        }
    });
    match walked {
        Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
        Err(error) => return Err(damaged(format!("the footer cannot be read: {error}"))),
        Ok(()) => {}
    }

    if shape.nesting > MAX_NESTING {
        let message = format!(
            "the schema nests {} levels deep, and at most {MAX_NESTING} are read",
            shape.nesting
        );
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("write the file with a flatter schema"));
    }
    if shape.path_bytes > MAX_PATH_BYTES {
        let message = format!(
            "the paths of the columns take {} bytes, and at most 256 MiB are read",
            shape.path_bytes
        );
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("write the file with shorter names"));
    }
    Ok(has_encryption)
}

#[derive(Default)]
struct SchemaShape {
    /// The most groups around one element, not counting the root.
    nesting: usize,
    path_bytes: u64,
}

/// A group of which not all children have been read yet.
struct OpenGroup {
    children_left: u64,
    path_bytes: u64,
}

impl SchemaShape {
    /// The schema is stored as a flat list, depth first, in which each group tells how many children it has.
    fn read(&mut self, thrift: &mut Thrift<impl Read>) -> io::Result<()> {
        let (count, _) = thrift.list()?;
        let mut open: Vec<OpenGroup> = Vec::new();
        for position in 0..count {
            let (name_bytes, children) = read_element(thrift)?;
            if children >= count - position {
                return Err(io::Error::other(
                    "a group claims more children than the schema has",
                ));
            }
            let mut path_bytes = name_bytes;
            if let Some(parent) = open.last_mut() {
                parent.children_left -= 1;
                path_bytes += parent.path_bytes;
            }
            self.nesting = self.nesting.max(open.len().saturating_sub(1));
            self.path_bytes = self.path_bytes.saturating_add(path_bytes);

            open.push(OpenGroup {
                children_left: children,
                path_bytes,
            });
            while open.pop_if(|group| group.children_left == 0).is_some() {}
        }
        Ok(())
    }
}

/// The length of an element's name, and the number of its children.
fn read_element(thrift: &mut Thrift<impl Read>) -> io::Result<(u64, u64)> {
    let mut name_bytes = 0;
    let mut children = 0;
    thrift.fields(|thrift, id, kind| {
        match (id, kind) {
            (ELEMENT_NAME, Kind::BINARY) => name_bytes = thrift.skip_binary()?,
            (ELEMENT_CHILDREN, Kind::I32) => children = thrift.integer()?.unsigned_abs(),
            _ => thrift.skip(kind)?,
        }
        Ok(())
    })?;
    Ok((name_bytes, children))
}
