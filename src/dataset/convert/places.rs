//! Where each output goes. No link, in the input or in the output, may make the two overlap.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::dataset::DataFile;
use crate::dataset::listing::Entries;
use crate::error::{Error, ErrorKind, Result};

const ANOTHER_PLACE: &str = "choose another place";

pub(super) struct Places<'a> {
    input: &'a Path,
    output: &'a Path,
    pub is_folder: bool,
}

impl<'a> Places<'a> {
    pub fn new(input: &'a Path, output: &'a Path) -> Result<Self> {
        let is_folder = input.is_dir();
        let real_input = input.canonicalize()?;
        let real_output = resolved(output)?;
        let holds_input = is_folder && real_input.starts_with(&real_output);
        if real_output.starts_with(&real_input) || holds_input {
            return Err(refusal(
                "the output is the input, lies inside it or holds it",
                ANOTHER_PLACE,
                output,
            ));
        }
        if output.exists() && is_folder && !output.is_dir() {
            return Err(refusal(
                "the input is a folder, but the output is a file",
                "name a folder",
                output,
            ));
        }
        if !is_folder && output.is_dir() {
            return Err(refusal(
                "the input is a file, but the output is a folder",
                "name a file",
                output,
            ));
        }
        Ok(Self {
            input,
            output,
            is_folder,
        })
    }

    pub fn target(&self, file: &DataFile) -> PathBuf {
        if self.is_folder {
            self.output.join(&file.relative)
        } else {
            self.output.to_owned()
        }
    }

    /// The folders of the input above `file`, each with its mirror, the outermost first.
    pub fn mirrored_folders(&self, file: &DataFile) -> Vec<(PathBuf, PathBuf)> {
        let mut folders = Vec::new();
        for relative in file.relative.ancestors().skip(1) {
            folders.push((self.input.join(relative), self.output.join(relative)));
        }
        folders.reverse();
        folders
    }

    /// Everything that can be known about the targets of a folder before one is written.
    pub fn check_targets(&self, files: &[DataFile]) -> Result<()> {
        if !self.is_folder {
            return Ok(());
        }
        self.refuse_links_between(files)?;
        if self.output.exists() {
            self.refuse_strays(files)?;
        }
        Ok(())
    }

    fn refuse_links_between(&self, files: &[DataFile]) -> Result<()> {
        let real_output = resolved(self.output)?;
        let entries = Entries::under(self.input)?;
        let mut real_inputs = HashSet::from([self.input.canonicalize()?]);
        let data_files = entries.files.iter().map(|file| &file.path);
        for path in data_files
            .chain(&entries.empty_files)
            .chain(&entries.folders)
        {
            let real = path
                .canonicalize()
                .map_err(|error| Error::from(error).in_file(path))?;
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
            let real = resolved(&target)?;
            if real.ancestors().any(|place| real_inputs.contains(place)) {
                return Err(refusal(
                    "a link makes this output a part of the input",
                    ANOTHER_PLACE,
                    &target,
                ));
            }
            if !real_targets.insert(real) {
                return Err(refusal(
                    "a link makes this the place of two outputs",
                    "remove the link",
                    &target,
                ));
            }
        }
        Ok(())
    }

    /// A data file that no input accounts for may be another table's.
    fn refuse_strays(&self, files: &[DataFile]) -> Result<()> {
        let expected: HashSet<&Path> = files.iter().map(|file| file.relative.as_path()).collect();
        for found in Entries::under(self.output)?.files {
            if !expected.contains(found.relative.as_path()) {
                let message = "the input has no such file, so the output would hold extra rows";
                return Err(refusal(
                    message,
                    "choose another place, or move it away",
                    &found.path,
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

/// `path` without links and dots, though its last parts need not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        if let Ok(real) = resolved.canonicalize() {
            resolved = real;
        }
    }
    Ok(resolved)
}
