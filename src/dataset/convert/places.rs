//! Where each output goes. No link, in the input or in the output, may make the two overlap.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::dataset::DataFile;
use crate::dataset::listing::Listing;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Entry, Kind, Place};

const ANOTHER_PLACE: &str = "choose another place";

#[derive(Clone)]
pub(super) struct Places {
    pub input: Place,
    pub output: Place,
    pub is_folder: bool,
}

impl Places {
    pub fn new(input: &Entry, output: &Place) -> Result<Self> {
        let refused = |message, advice| Err(refusal(message, advice, output.path()));
        let is_folder = input.kind() == Kind::Folder;
        let real_input = input.place.real_path()?;
        let real_output = output.real_path()?;
        let holds_input = is_folder && real_input.starts_with(&real_output);
        if real_output.starts_with(&real_input) || holds_input {
            return refused(
                "the output is the input, lies inside it or holds it",
                ANOTHER_PLACE,
            );
        }

        let has_output_folder = output.is_folder()?;
        if is_folder && !has_output_folder && output.occupant()?.is_some() {
            return refused(
                "the input is a folder, but the output is a file",
                "name a folder",
            );
        }
        let is_named_as_folder = output
            .path()
            .to_string_lossy()
            .ends_with(std::path::is_separator);
        if !is_folder && (has_output_folder || is_named_as_folder) {
            return refused(
                "the input is a file, but the output is a folder",
                "name a file",
            );
        }
        Ok(Self::unchecked(input, output.clone()))
    }

    /// For a worker, which relies on the checks of the plan.
    pub fn unchecked(input: &Entry, output: Place) -> Self {
        Self {
            input: input.place.clone(),
            output,
            is_folder: input.kind() == Kind::Folder,
        }
    }

    pub fn target(&self, file: &DataFile) -> Place {
        if self.is_folder {
            self.output.join(&file.relative)
        } else {
            self.output.clone()
        }
    }

    /// Makes this folder below the output and those above it, each with the permissions of the one that it mirrors.
    pub fn create_folders(&self, relative: &Path) -> Result<()> {
        self.create_folders_like(relative, |folder| self.input.join(folder))
    }

    /// Makes the folders that the output of `file` lies in.
    pub fn create_folders_for(&self, file: &DataFile) -> Result<()> {
        let Some(folder) = file.relative.parent() else {
            return Ok(());
        };
        let Some(delta) = &file.delta else {
            return self.create_folders(folder);
        };
        // A Delta table need not have folders for its partitions.
        self.create_folders_like(folder, |folder| match self.input.join(folder) {
            inside if inside.path().starts_with(file.table()) => delta.table.place.clone(),
            outside => outside,
        })
    }

    fn create_folders_like(&self, relative: &Path, model: impl Fn(&Path) -> Place) -> Result<()> {
        let innermost_first: Vec<&Path> = relative.ancestors().collect();
        for relative in innermost_first.into_iter().rev() {
            self.output.join(relative).create_folder(&model(relative))?;
        }
        Ok(())
    }

    /// `files` are those that will be written, and `source` is all that the input folder holds.
    pub fn refuse_links_between(&self, files: &[DataFile], source: &Listing) -> Result<()> {
        let real_output = self.output.real_path()?;
        let mut real_inputs = HashSet::from([self.input.real_path()?]);
        let data_files = source
            .files
            .iter()
            .chain(&source.unselected)
            .map(DataFile::path);
        let others = source.skipped.iter().chain(&source.folders);
        for path in data_files.chain(others.map(PathBuf::as_path)) {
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
            let target = self.target(file);
            let real = target.real_path()?;
            if real.ancestors().any(|place| real_inputs.contains(place)) {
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

pub(super) fn refusal(message: &str, advice: &'static str, path: &Path) -> Error {
    Error::new(ErrorKind::InvalidOption, message)
        .with_advice(advice)
        .in_file(path)
}
