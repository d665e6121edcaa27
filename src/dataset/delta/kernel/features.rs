//! Which features of the protocol we can read, and which let us rewrite files. Any that is not named here is refused.

use delta_kernel::Snapshot;
use delta_kernel::table_features::TableFeature;

use crate::error::{Error, ErrorKind, Result};

/// The kernel knows more, whose files we would misread.
const FOR_READERS: &[TableFeature] = &[
    TableFeature::ColumnMapping,
    TableFeature::DeletionVectors,
    TableFeature::TimestampWithoutTimezone,
    TableFeature::TypeWidening,
    TableFeature::TypeWideningPreview,
    TableFeature::V2Checkpoint,
    TableFeature::VacuumProtocolCheck,
    TableFeature::VariantType,
    TableFeature::VariantTypePreview,
];

/// These hold for a new file with the same rows. Row ids would be lost, and Iceberg's copy of the log would go stale.
const FOR_WRITERS: &[TableFeature] = &[
    TableFeature::AllowColumnDefaults,
    TableFeature::AppendOnly,
    TableFeature::ChangeDataFeed,
    TableFeature::CheckConstraints,
    TableFeature::ClusteredTable,
    TableFeature::DomainMetadata,
    TableFeature::GeneratedColumns,
    TableFeature::IdentityColumns,
    TableFeature::InCommitTimestamp,
    TableFeature::Invariants,
    TableFeature::MaterializePartitionColumns,
];

/// From this version on, the protocol lists its features. Earlier ones imply only some of those above.
const LAST_WRITER_VERSION: i32 = 7;

pub(super) fn check_readable(snapshot: &Snapshot) -> Result<()> {
    let needed = snapshot
        .table_configuration()
        .protocol()
        .reader_features()
        .unwrap_or_default();
    let Some(feature) = needed.iter().find(|feature| !FOR_READERS.contains(feature)) else {
        return Ok(());
    };
    let message = format!(
        "this is a Delta table with the feature {:?}, which is not supported",
        feature.to_string()
    );
    Err(Error::new(ErrorKind::Unsupported, message)
        .with_advice("use an engine that supports it, or leave the table out with `exclude`"))
}

pub(super) fn check_rewritable(snapshot: &Snapshot, changes_data: bool) -> Result<()> {
    let protocol = snapshot.table_configuration().protocol();
    let is_unknown =
        |feature: &&TableFeature| !FOR_READERS.contains(feature) && !FOR_WRITERS.contains(feature);
    let obstacle = if protocol.min_writer_version() > LAST_WRITER_VERSION {
        format!("the writer version {}", protocol.min_writer_version())
    } else if let Some(feature) = protocol
        .writer_features()
        .unwrap_or_default()
        .iter()
        .find(is_unknown)
    {
        format!("the feature {:?}", feature.to_string())
    } else if let Some(feature) = needing_the_same_rows(snapshot).filter(|_| changes_data) {
        format!(
            "the feature {:?}, and these options change what Spark reads",
            feature.to_string()
        )
    } else {
        return Ok(());
    };
    let error = Error::new(
        ErrorKind::Unsupported,
        format!("this Delta table has {obstacle}, so its files cannot be rewritten safely"),
    );
    Err(error
        .with_advice("convert it into a new folder, or rewrite it with the engine that wrote it"))
}

/// A feature in use that forbids changed rows, or under which they would have to be recorded or checked.
fn needing_the_same_rows(snapshot: &Snapshot) -> Option<TableFeature> {
    let table = snapshot.table_configuration();
    let schema = table.metadata().schema_string();
    let has_constraint = table
        .metadata()
        .configuration()
        .keys()
        .any(|key| key.starts_with("delta.constraints."));
    let uses = [
        (
            TableFeature::AppendOnly,
            table.is_feature_enabled(&TableFeature::AppendOnly),
        ),
        (
            TableFeature::ChangeDataFeed,
            table.is_feature_enabled(&TableFeature::ChangeDataFeed),
        ),
        (TableFeature::CheckConstraints, has_constraint),
        (
            TableFeature::GeneratedColumns,
            schema.contains("delta.generationExpression"),
        ),
        (
            TableFeature::Invariants,
            schema.contains("delta.invariants"),
        ),
    ];
    uses.into_iter()
        .find_map(|(feature, is_in_use)| is_in_use.then_some(feature))
}
