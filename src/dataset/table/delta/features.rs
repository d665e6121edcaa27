//! Which features of the protocol we can read, and which let us rewrite files. Any that is not named here is refused.

use delta_kernel::Snapshot;
use delta_kernel::table_features::TableFeature;

use crate::dataset::store::Location;
use crate::dataset::table::logs::LogKind;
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

pub(crate) fn check_readable(snapshot: &Snapshot) -> Result<()> {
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

pub(crate) fn check_rewritable(snapshot: &Snapshot, changes_data: bool) -> Result<()> {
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
            "the feature {:?}, and this repair changes what Spark reads",
            feature.to_string()
        )
    } else {
        return Ok(());
    };
    let error = Error::new(
        ErrorKind::Unsupported,
        format!("this Delta table has {obstacle}, so its files cannot be rewritten safely"),
    );
    Err(error.with_advice(
        "convert it into a new directory, or rewrite it with the engine that wrote it",
    ))
}

/// Fails if others find the table's files by a list that our commit would leave stale.
pub(crate) fn refuse_other_lists_of_files(table: &Location) -> Result<()> {
    const MANIFESTS: &str = "_symlink_format_manifest";

    let refused = |list: &str, advice| {
        let message =
            format!("this Delta table is also read by {list}, which a repair would leave stale");
        Err(Error::new(ErrorKind::Unsupported, message).with_advice(advice))
    };
    for kind in [LogKind::Hudi, LogKind::Iceberg] {
        if kind.is_in(table)? {
            return refused(
                &format!("the log of {}", kind.kind_of_table()),
                "convert it into a new directory",
            );
        }
    }
    if table.join(MANIFESTS).is_directory()? {
        let advice =
            "remove that directory, repair the table, and run GENERATE symlink_format_manifest";
        return refused(&format!("the manifests in {MANIFESTS}"), advice);
    }
    Ok(())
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
