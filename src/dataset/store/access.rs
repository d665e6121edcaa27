//! Who may do what with a file, by the rules of POSIX, which HDFS follows too.
//!
//! A user gets the rights of the first of these that fits: the owner, a named user, the group or a named group, and
//! everyone else. So an entry can also shut someone out, and dropping it would let them in.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

/// The bits for reading, writing and entering.
pub(super) type Rights = u32;

const ALL: Rights = 0o7;
/// The files in a directory with this bit get the directory's group.
const PASSES_GROUP_ON: u32 = 0o2000;

/// `Id` names a user or a group.
#[derive(Clone, Debug)]
pub(super) struct Access<Id> {
    pub owner: Id,
    pub group: Id,
    pub of_owner: Rights,
    pub of_group: Rights,
    pub of_others: Rights,
    /// The access control list. Each entry is limited by `mask`, and so is `of_group`.
    pub named: Vec<Named<Id>>,
    /// `None` without a list.
    pub mask: Option<Rights>,
    pub passes_group_on: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Named<Id> {
    pub is_group: bool,
    pub id: Id,
    pub rights: Rights,
}

/// A directory that not everyone may enter. It protects the files below it, whatever their own modes are.
pub(super) struct ClosedDirectory<Id> {
    /// The group, if that may enter.
    group: Option<Id>,
    has_list: bool,
}

impl<Id: PartialEq> ClosedDirectory<Id> {
    /// `None` if everyone may enter. With an access control list, the group's bits are only a mask.
    pub fn of(mode: u32, group: Id, has_list: bool) -> Option<Self> {
        let admits_group = mode & 0o010 != 0;
        (mode & 0o001 == 0).then(|| Self {
            group: (admits_group && !has_list).then_some(group),
            has_list: admits_group && has_list,
        })
    }

    /// Those above `model` that have no equal above `copy`. Both paths are real.
    pub fn only_above(
        model: &Path,
        copy: &Path,
        look: impl Fn(&Path) -> Result<Option<Self>>,
    ) -> Result<Vec<Self>> {
        let mut closed = Vec::new();
        for directory in model
            .ancestors()
            .skip(1)
            .take_while(|directory| !copy.starts_with(directory))
        {
            closed.extend(look(directory)?);
        }
        for directory in copy.ancestors().skip(1) {
            if closed.is_empty() {
                break;
            }
            if let Some(own) = look(directory)? {
                closed.retain(|other| !own.is_as_closed_as(other));
            }
        }
        Ok(closed)
    }

    /// A directory with a list is taken for the mirror of another with a list.
    fn is_as_closed_as(&self, other: &Self) -> bool {
        (!self.has_list || other.has_list) && (self.group.is_none() || self.group == other.group)
    }
}

/// A file or a directory that this run has made. Each setter returns `false` if the file system does not let it.
pub(super) trait Guarded {
    type Id: Clone + PartialEq;

    fn access(&self) -> Result<Access<Self::Id>>;

    fn set_owner(&self, owner: &Self::Id) -> Result<bool>;

    fn set_group(&self, group: &Self::Id) -> Result<bool>;

    /// Replaces the mode and the list.
    fn set_rights(&self, access: &Access<Self::Id>) -> Result<bool>;
}

impl<Id: Clone + PartialEq> Access<Id> {
    pub fn of_mode(owner: Id, group: Id, mode: u32, is_directory: bool) -> Self {
        Self {
            owner,
            group,
            of_owner: (mode >> 6) & ALL,
            of_group: (mode >> 3) & ALL,
            of_others: mode & ALL,
            named: Vec::new(),
            mask: None,
            passes_group_on: is_directory && mode & PASSES_GROUP_ON != 0,
        }
    }

    /// Adds the list of a file. The bits for the group in its mode were then the mask.
    pub fn with_list(self, of_group: Rights, named: Vec<Named<Id>>) -> Self {
        Self {
            mask: Some(self.of_group),
            of_group,
            named,
            ..self
        }
    }

    pub fn mode(&self) -> u32 {
        let special = if self.passes_group_on {
            PASSES_GROUP_ON
        } else {
            0
        };
        special | (self.of_owner << 6) | (self.mask.unwrap_or(self.of_group) << 3) | self.of_others
    }

    fn masked(&self, rights: Rights) -> Rights {
        rights & self.mask.unwrap_or(ALL)
    }

    /// What anyone at all may do.
    fn of_everyone(&self) -> Rights {
        let mut rights = self.of_others & self.masked(self.of_group);
        for entry in &self.named {
            rights &= self.masked(entry.rights);
        }
        rights
    }

    /// For the mirror of this file, which would get `defaults` from its place: whatever both allow.
    pub fn within(&self, defaults: &Self, is_directory: bool) -> Self {
        let mut named = Vec::new();
        for entry in &self.named {
            let limit = match defaults.entry_like(entry) {
                Some(inherited) => defaults.masked(inherited.rights),
                None => defaults.masked(defaults.of_group),
            };
            let rights = self.masked(entry.rights) & limit;
            named.push(Named {
                rights,
                ..entry.clone()
            });
        }
        for inherited in &defaults.named {
            if self.entry_like(inherited).is_none() {
                let rights = defaults.masked(inherited.rights) & self.of_everyone();
                named.push(Named {
                    rights,
                    ..inherited.clone()
                });
            }
        }

        let of_group = self.masked(self.of_group) & defaults.masked(defaults.of_group);
        let mask = named
            .iter()
            .fold(of_group, |mask, entry| mask | entry.rights);
        let mut of_others = self.of_others & defaults.of_others;
        if mask == 0 && !named.is_empty() {
            // Linux ignores a list whose mask is empty, and those whom it names then count as others.
            of_others &= self.of_everyone();
        }
        Self {
            // We have to write into a directory, in this run and in the next.
            of_owner: if is_directory {
                ALL
            } else {
                self.of_owner & defaults.of_owner
            },
            of_group,
            of_others,
            mask: (!named.is_empty()).then_some(mask),
            named,
            passes_group_on: is_directory && (self.passes_group_on || defaults.passes_group_on),
            owner: defaults.owner.clone(),
            group: self.group.clone(),
        }
    }

    /// The rights that are left to those who have to pass these `directories` first.
    pub fn behind(mut self, directories: &[ClosedDirectory<Id>]) -> Self {
        for directory in directories {
            if directory.group.as_ref() != Some(&self.group) {
                self.of_group = 0;
            }
            self.of_others = 0;
            self.named.clear();
            self.of_group = self.masked(self.of_group);
            self.mask = None;
        }
        self
    }

    /// Fails if a backup with this access would be open to someone whom these `directories` keep from its original.
    pub fn check_needs_none_of(&self, directories: &[ClosedDirectory<Id>]) -> Result<()> {
        if self.clone().behind(directories).mode() == self.mode() {
            return Ok(());
        }
        let message =
            "only a closed directory protects the original, and the backup's directory is open";
        Err(Error::new(ErrorKind::Unsupported, message).with_advice(
            "close it with chmod, or set `backup` to a directory that does not exist yet",
        ))
    }

    /// No more than both this and the file that it will replace allow.
    pub fn in_place_of(self, replaced: &Self) -> Self {
        let own = if self.group == replaced.group {
            self
        } else {
            self.under_another_group()
        };
        Self {
            of_owner: own.of_owner,
            ..replaced.within(&own, false)
        }
    }

    fn entry_like(&self, other: &Named<Id>) -> Option<&Named<Id>> {
        self.named
            .iter()
            .find(|entry| entry.is_group == other.is_group && entry.id == other.id)
    }

    /// Anyone may be in that group, and the members of the right one may now count as others.
    fn under_another_group(self) -> Self {
        Self {
            of_group: self.of_everyone(),
            of_others: self.of_others & self.masked(self.of_group),
            ..self
        }
    }

    /// Those whom the list names now count as the group or as others.
    fn without_list(self) -> Self {
        let mut of_group = self.masked(self.of_group);
        let mut of_others = self.of_others;
        for entry in &self.named {
            of_group &= self.masked(entry.rights);
            of_others &= self.masked(entry.rights);
        }
        Self {
            of_group,
            of_others,
            named: Vec::new(),
            mask: None,
            ..self
        }
    }

    /// Gives `file` these rights and this group, or else fewer rights. Returns the names of what it could not give.
    pub fn give_to(mut self, file: &impl Guarded<Id = Id>) -> Result<Vec<String>> {
        let mut not_given = Vec::new();
        if file.access()?.group != self.group && !file.set_group(&self.group)? {
            self = self.under_another_group();
            not_given.push("group".to_owned());
        }
        if !file.set_rights(&self)? && self.mask.is_some() {
            file.set_rights(&self.without_list())?;
            not_given.push("access control list".to_owned());
        }
        Ok(not_given)
    }

    /// As [`Self::give_to`], for a file that stands in for the one with this access. It gets the owner too.
    ///
    /// It fails if the file stays more open, as on a mount that has one mode for all files.
    pub fn copy_to(&self, copy: &impl Guarded<Id = Id>) -> Result<Vec<String>> {
        let mut not_given = self.clone().give_to(copy)?;
        let found = copy.access()?;
        let is_more_open = found.mode() & !self.mode() & 0o077 != 0
            || found
                .named
                .iter()
                .any(|entry| self.entry_like(entry).is_none());
        if is_more_open {
            let message = format!(
                "refusing to write: the file system gives this file the mode {:o} or an ACL that is more permissive than the original's {:o}",
                found.mode(),
                self.mode()
            );
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_advice("choose a place that keeps permissions"));
        }
        // Only the superuser may give a file away.
        if found.owner != self.owner && !copy.set_owner(&self.owner)? {
            not_given.push("owner".to_owned());
        }
        Ok(not_given)
    }
}
