//! What a local file has beside its bytes: its access control list, its extended attributes and its time.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, UNIX_EPOCH};

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";

/// Linux shows a list as one of these attributes. Its layout is in the kernel's `posix_acl_xattr.h`:
/// the version 2, and for each entry a tag, the permissions and an id.
const ACCESS_LIST: &str = "system.posix_acl_access";
const DEFAULT_LIST: &str = "system.posix_acl_default";
/// The tag of each kind of entry, and whether that kind has an id.
const TAGS: [(u16, &str, bool); 6] = [
    (0x01, "user", false),
    (0x02, "user", true),
    (0x04, "group", false),
    (0x08, "group", true),
    (0x10, "mask", false),
    (0x20, "other", false),
];

fn permissions_as_text(bits: u32) -> String {
    let letter = |(bit, letter)| if bits & bit == 0 { '-' } else { letter };
    [(4, 'r'), (2, 'w'), (1, 'x')].map(letter).iter().collect()
}

impl Sandbox {
    /// Runs a line of the shell under the usual umask. `$0` is the command.
    fn shell(&self, line: &str) -> Ran {
        let script = format!("umask 022; {line}");
        Ran::of(self.command("sh").args(["-ec", &script, BINARY]))
    }

    /// Sets a list from entries as `getfacl` prints them.
    fn set_list(&self, name: &str, attribute: &str, entries: &str) {
        let mut bytes = 2u32.to_le_bytes().to_vec();
        for entry in entries.split(' ') {
            let [kind, id, permissions] = Vec::from_iter(entry.split(':'))[..] else {
                panic!("{entry}")
            };
            let tag = TAGS
                .iter()
                .find(|tag| tag.1 == kind && tag.2 != id.is_empty());
            let bits = (0..8u16).find(|bits| permissions_as_text((*bits).into()) == permissions);
            bytes.extend(tag.unwrap().0.to_le_bytes());
            bytes.extend(bits.unwrap().to_le_bytes());
            bytes.extend(id.parse().unwrap_or(u32::MAX).to_le_bytes());
        }
        xattr::set(self.path(name), attribute, &bytes).unwrap();
    }

    /// The entries of the access control list, of which a mode has three.
    fn rights(&self, name: &str) -> String {
        let Some(bytes) = xattr::get(self.path(name), ACCESS_LIST).unwrap() else {
            let mode = self.path(name).metadata().unwrap().permissions().mode();
            let [user, group, other] = [mode >> 6, mode >> 3, mode].map(permissions_as_text);
            return format!("user::{user} group::{group} other::{other}");
        };
        let mut entries = Vec::new();
        for entry in bytes[4..].chunks(8) {
            let (_, kind, has_id) = TAGS
                .iter()
                .find(|tag| tag.0 == u16::from(entry[0]))
                .unwrap();
            let id = u32::from_le_bytes(entry[4..].try_into().unwrap());
            let id = if *has_id {
                id.to_string()
            } else {
                String::new()
            };
            entries.push(format!(
                "{kind}:{id}:{}",
                permissions_as_text(entry[2].into())
            ));
        }
        entries.join(" ")
    }
}

#[test]
fn a_repaired_file_and_its_backup_keep_the_list_and_the_attributes() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/listed", legacy_row(1))
        .put("t/plain", legacy_row(2));
    let long_ago = UNIX_EPOCH + Duration::new(1_500_000_000, 123);
    let listed = std::fs::File::open(sandbox.path("t/listed")).unwrap();
    listed.set_modified(long_ago).unwrap();
    xattr::set(sandbox.path("t/listed"), "user.origin", b"spark").unwrap();
    let list = "user::r-- user:1001:r-- group::--- group:1002:rw- mask::rw- other::---";
    sandbox.set_list("t/listed", ACCESS_LIST, list);
    sandbox.shell("chmod 664 t/plain; mkdir saved").succeeds();
    for folder in ["t", "saved"] {
        sandbox.set_list(
            folder,
            DEFAULT_LIST,
            "user::rwx user:1003:rwx group::r-x mask::rwx other::r-x",
        );
    }
    let repaired = sandbox.run(REPAIR).exits(0, &["converted 2 files"]);
    assert!(!repaired.stderr.contains("warning"), "{}", repaired.stderr);

    for folder in ["t", "saved"] {
        assert_eq!(sandbox.rights(&format!("{folder}/listed")), list);
        assert_eq!(
            sandbox.rights(&format!("{folder}/plain")),
            "user::rw- group::rw- other::r--"
        );
        let origin = xattr::get(sandbox.path(&format!("{folder}/listed")), "user.origin");
        assert_eq!(origin.unwrap().unwrap(), b"spark");
    }
    let modified = |name| sandbox.path(name).metadata().unwrap().modified().unwrap();
    assert_eq!(modified("saved/listed"), long_ago);
    assert!(modified("t/listed") > long_ago);
}

#[test]
fn a_mirror_follows_the_umask_and_is_open_to_no_one_new() {
    let sandbox = Sandbox::new();
    for name in ["private", "shared", "listed"] {
        sandbox.put(&format!("in/p=1/{name}"), legacy_row(1));
    }
    sandbox.set_list(
        "in/p=1/listed",
        ACCESS_LIST,
        "user::rw- user:1001:r-- group::--- mask::r-- other::---",
    );
    sandbox
        .shell(
            "chmod 750 in; chmod 500 in/p=1; chmod 600 in/p=1/private; chmod 666 in/p=1/shared
             $0 convert in out --to corrected
             chmod 700 in/p=1",
        )
        .succeeds();
    for (name, rights) in [
        ("out", "user::rwx group::r-x other::---"),
        ("out/p=1", "user::rwx group::--- other::---"),
        ("out/p=1/private", "user::rw- group::--- other::---"),
        ("out/p=1/shared", "user::rw- group::r-- other::r--"),
        (
            "out/p=1/listed",
            "user::rw- user:1001:r-- group::--- mask::r-- other::---",
        ),
    ] {
        assert_eq!(sandbox.rights(name), rights, "{name}");
    }
}

#[test]
fn a_default_list_lets_no_one_into_a_mirror_who_could_not_read_its_input() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/public", legacy_row(1))
        .put("in/of-group", legacy_row(2));
    sandbox
        .shell("chmod 644 in/public; chmod 640 in/of-group; mkdir out")
        .succeeds();
    sandbox.set_list(
        "out",
        DEFAULT_LIST,
        "user::rwx user:1003:rwx group::r-x mask::rwx other::---",
    );
    sandbox.shell("$0 convert in out --to corrected").succeeds();
    assert_eq!(
        sandbox.rights("out/public"),
        "user::rw- user:1003:r-- group::r-- mask::r-- other::---"
    );
    assert_eq!(
        sandbox.rights("out/of-group"),
        "user::rw- user:1003:--- group::r-- mask::r-- other::---"
    );
}

#[test]
fn the_folders_of_a_backup_are_as_closed_as_those_of_the_table() {
    let list = r#"{"name": "n", "location": "t", "partitions": [{"values": {"p": 2}, "location": "apart"}]}"#;
    for (input, closed) in [
        ("t", &["saved/p=1", "saved/_parquet_rebase_journal"][..]),
        ("t/p=1/a", &["saved"]),
        ("--tables list", &["saved/n"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .put("t/p=1/a", legacy_row(1))
            .put("apart/a", legacy_row(2))
            .put("list", list);
        let repair = format!(
            "chmod 700 t t/p=1; $0 convert {input} --in-place --backup saved --to corrected"
        );
        sandbox.shell(&repair).succeeds();
        for folder in closed {
            assert_eq!(
                sandbox.rights(folder),
                "user::rwx group::--- other::---",
                "{folder}"
            );
        }
    }
}
