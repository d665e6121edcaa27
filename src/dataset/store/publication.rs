//! On what condition a new file gets its name, and what comes of that.

/// One state of a file. Whoever writes the file gives it another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version(pub(super) String);

/// What has to be under a name for a new file to get it. There is no way to replace whatever happens to be there.
#[derive(Clone, Debug)]
pub(crate) enum Precondition {
    /// Nothing.
    Create,
    /// This very version.
    Replace(Version),
}

impl Precondition {
    /// Why the condition does not hold for a name that has the version `found`. `None` if it holds.
    pub(super) fn unmet_by(&self, found: Option<&Version>) -> Option<Conflict> {
        match self {
            Self::Create if found.is_some() => Some(Conflict::ExistsAlready),
            Self::Replace(expected) if found != Some(expected) => Some(Conflict::HasChanged),
            _ => None,
        }
    }
}

#[must_use]
#[derive(Debug)]
pub(crate) enum PutResult {
    Done {
        /// The names of what is attached to the file's model, but could not be read or carried over.
        lost_attributes: Vec<String>,
    },
    /// Another writer was faster, and its file stays.
    Refused(Conflict),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conflict {
    /// The name that was to be free is taken.
    ExistsAlready,
    /// The file that was to be replaced has another version, or is gone.
    HasChanged,
}
