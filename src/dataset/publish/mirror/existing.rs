//! Decides what becomes of a file that a mirror has already in the place of an output.

use std::path::Path;

use crate::dataset::file::Format;
use crate::dataset::publish::route::refusal;
use crate::dataset::rewrite::RewritePlan;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::run::Context;
use crate::dataset::store::{Kind, Location, Precondition};
use crate::dataset::table::DataFile;
use crate::error::Result;

/// A single file takes the format that the name of its `output` ends in.
pub(crate) fn format_by_name(file: &DataFile, output: &Path) -> Option<Format> {
    match output
        .extension()
        .filter(|_| file.is_named_itself())?
        .to_str()?
    {
        "parquet" => Some(Format::Parquet),
        "avro" => Some(Format::Avro),
        _ => None,
    }
}

/// `None` if `target` holds the finished work. It is an error if it holds something else that may not be replaced.
pub(crate) fn precondition_for(
    target: &Location,
    plan: &RewritePlan,
    context: &Context,
) -> Result<Option<Precondition>> {
    let Some(mut existing) = target.head()? else {
        return Ok(Some(Precondition::Create));
    };
    let (file, options, path) = (plan.file, context.options, target.path());
    if matches!(existing.kind(), Kind::Directory | Kind::Special) {
        return Err(refusal(
            "this is not a regular file, so it is never replaced",
            "choose another place",
            path,
        ));
    }
    let replace = Precondition::Replace(existing.version()?);
    let mut stamp = None;
    // A scheduler may repeat the task of a single file.
    if !file.is_named_itself() || options.sync || context.is_on_worker() {
        existing.start_opening();
        stamp = Stamp::found_in(&existing)?;
    }
    let is_ours = match &stamp {
        Some(stamp) => {
            stamp.proves_mirror_of(&file.table.root)?
                && stamp.was_written_to(&file.relative) != Some(false)
        }
        None => false,
    };
    let advice = if is_ours {
        "set `sync` or `overwrite` to replace it"
    } else {
        "set `overwrite` to replace it"
    };
    let objection = match stamp.filter(|stamp| stamp.is_of_same_work(&plan.stamp)) {
        Some(stamp) if stamp.is_outdated => return Ok(Some(replace)),
        Some(_) => match plan.check(&existing) {
            Ok(()) => return Ok(None),
            Err(error) if error.is_about_access() => return Err(error),
            Err(error) => error,
        },
        None if file.is_named_itself() => refusal("the file exists", advice, path),
        None => refusal(
            "the file exists, and was not made from this input with these options",
            advice,
            path,
        ),
    };
    if options.overwrite || (options.sync && is_ours) {
        return Ok(Some(replace));
    }
    Err(objection)
}
