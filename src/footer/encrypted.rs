//! The encrypted columns of a file whose footer is plain text. `parquet` tells them only if it is built to decrypt.

use std::collections::BTreeSet;

use super::thrift_fields::Fields;
use crate::error::Result;

/// The ids of the fields that are read here, from `parquet.thrift`.
const ROW_GROUPS: i64 = 4;
const COLUMNS: i64 = 1;
const CRYPTO_METADATA: i64 = 8;

/// The positions of the leaves that have an encrypted chunk.
pub(crate) fn leaves(footer: &[u8]) -> Result<BTreeSet<usize>> {
    let mut encrypted = BTreeSet::new();
    Fields::parse(footer)?.edit(ROW_GROUPS, |group| {
        let mut leaf = 0;
        group.edit(COLUMNS, |chunk| {
            chunk.retain(|id| id == CRYPTO_METADATA);
            if !chunk.is_empty() {
                encrypted.insert(leaf);
            }
            leaf += 1;
            Ok(())
        })
    })?;
    Ok(encrypted)
}
