//! Where each output goes. No link, in the input or in the output, may make the two overlap.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::dataset::store::{Entry, Kind, Location};
use crate::dataset::table::names::below;
use crate::dataset::table::{DataFile, Listing, Refusal};
use crate::error::{Error, ErrorKind, Result};

const ANOTHER_PLACE: &str = "choose another place";

#[derive(Clone)]
pub(crate) struct Route {
    pub input: Location,
    pub output: Location,
    pub is_directory: bool,
}

impl Route {
    pub fn new(input: &Entry, output: &Location) -> Result<Self> {
        let refused = |message, advice| Err(refusal(message, advice, output.path()));
        let is_directory = input.kind() == Kind::Directory;
        let real_input = input.location.real_path()?;
        let real_output = output.real_path()?;
        let holds_input = is_directory && real_input.starts_with(&real_output);
        if real_output.starts_with(&real_input) || holds_input {
            return refused(
                "the output is the input, lies inside it or holds it",
                ANOTHER_PLACE,
            );
        }

        let has_output_directory = output.is_directory()?;
        if is_directory && !has_output_directory && output.head()?.is_some() {
            return refused(
                "the input is a directory, but the output is a file",
                "name a directory",
            );
        }
        let is_named_as_directory = output
            .path()
            .to_string_lossy()
            .ends_with(std::path::is_separator);
        if !is_directory && (has_output_directory || is_named_as_directory) {
            return refused(
                "the input is a file, but the output is a directory",
                "name a file",
            );
        }
        Ok(Self::unchecked(input, output.clone()))
    }

    /// For a worker, which relies on the checks of the plan.
    pub fn unchecked(input: &Entry, output: Location) -> Self {
        Self {
            input: input.location.clone(),
            output,
            is_directory: input.kind() == Kind::Directory,
        }
    }

    /// As [`Self::unchecked`], from the root of `file`.
    pub fn of_file(file: &DataFile, output: Location) -> Self {
        Self {
            input: file.table.root.clone(),
            output,
            is_directory: !file.is_named_itself(),
        }
    }

    /// Whether the path `relative` lies in one of these tables of the input.
    pub fn is_in_any(&self, relative: &Path, refusals: &[Refusal]) -> bool {
        refusals
            .iter()
            .any(|refusal| relative.starts_with(below(self.input.path(), &refusal.table)))
    }

    /// Makes this directory below the output and those above it, each as a mirror of its input.
    pub fn create_directories(&self, relative: &Path) -> Result<()> {
        let innermost_first: Vec<&Path> = relative.ancestors().collect();
        let mut model = None;
        for relative in innermost_first.into_iter().rev() {
            let output = self.output.join(relative);
            // A table with a log need not have directories for its partitions, nor a listed one a directory of its own.
            let input = self.input.join(relative);
            if input.lends_permissions_to(&output)? {
                model = Some(input);
            }
            match &model {
                Some(model) => output.create_directory(model)?,
                None => output.create_plain_directory()?,
            }
        }
        Ok(())
    }

    /// Makes the directories that the output of the file at `relative` lies in.
    pub fn create_directories_above(&self, relative: &Path) -> Result<()> {
        relative
            .parent()
            .map_or(Ok(()), |directory| self.create_directories(directory))
    }

    /// `files` are those that will be written, and `rest` is what else the input directory holds.
    pub fn refuse_links_between(&self, files: &[DataFile], rest: &Listing) -> Result<()> {
        let real_output = self.output.real_path()?;
        let mut real_inputs = HashSet::from([self.input.real_path()?]);
        let data_files = files.iter().chain(&rest.unselected).map(DataFile::path);
        let others = [&rest.dead_files, &rest.empty_files, &rest.directories];
        for path in data_files.chain(others.into_iter().flatten().map(PathBuf::as_path)) {
            let real = self.input.with_path(path).real_path()?;
            if real.starts_with(&real_output) {
                return Err(refusal(
                    "a link makes this input a part of the output",
                    ANOTHER_PLACE,
                    path,
                ));
            }
            real_inputs.insert(real);
        }

        let mut real_targets = HashSet::new();
        for file in files {
            let target = self.output.join(&file.relative);
            let real = target.real_path()?;
            if real
                .ancestors()
                .any(|location| real_inputs.contains(location))
            {
                return Err(refusal(
                    "a link makes this output a part of the input",
                    ANOTHER_PLACE,
                    target.path(),
                ));
            }
            if !real_targets.insert(real) {
                return Err(refusal(
                    "a link makes this the place of two outputs",
                    "remove the link",
                    target.path(),
                ));
            }
        }
        Ok(())
    }
}

pub(crate) fn refusal(message: &str, advice: &'static str, path: &Path) -> Error {
    Error::new(ErrorKind::InvalidOption, message)
        .with_advice(advice)
        .in_file(path)
}

pub(crate) fn refuse_link(file: &DataFile) -> Result<()> {
    let location = &file.entry.location;
    let without_links = file
        .table
        .root
        .with_path(file.table.root.real_path()?)
        .join(&file.relative);
    if location.is_link()? || location.real_path()? != without_links.path() {
        let message = "this is a link or lies behind one, so the backup could not restore it";
        return Err(refusal(
            message,
            "convert what the link leads to",
            file.path(),
        ));
    }
    Ok(())
}
