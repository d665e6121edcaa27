//! What a local file has beside its bytes. `setfacl` and `getfacl` are the witnesses.

use std::time::{Duration, UNIX_EPOCH};

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";

impl Sandbox {
    /// Runs a line of the shell under the usual umask. `$0` is the command.
    fn shell(&self, line: &str) -> Ran {
        let script = format!("umask 022; {line}");
        Ran::of(self.command("sh").args(["-ec", &script, BINARY]))
    }

    /// The entries of the access control list, of which a mode has three.
    fn rights(&self, name: &str) -> String {
        let listed = self.shell(&format!(
            "getfacl --access --omit-header --numeric --no-effective {name}"
        ));
        Vec::from_iter(listed.succeeds().split_whitespace()).join(" ")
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
    sandbox
        .shell(
            "setfattr --name user.origin --value spark t/listed
             setfacl --set user::r,user:1001:r,group::-,group:1002:rw,other::- t/listed
             chmod 664 t/plain
             mkdir saved
             setfacl --default --modify user:1003:rwx t saved",
        )
        .succeeds();
    let repaired = sandbox.run(REPAIR).exits(0, &["converted 2 files"]);
    assert!(!repaired.stderr.contains("warning"), "{}", repaired.stderr);

    for folder in ["t", "saved"] {
        assert_eq!(
            sandbox.rights(&format!("{folder}/listed")),
            "user::r-- user:1001:r-- group::--- group:1002:rw- mask::rw- other::---"
        );
        assert_eq!(
            sandbox.rights(&format!("{folder}/plain")),
            "user::rw- group::rw- other::r--"
        );
        let origin = sandbox.shell(&format!(
            "getfattr --only-values --name user.origin {folder}/listed"
        ));
        assert_eq!(origin.succeeds(), "spark");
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
    sandbox
        .shell(
            "chmod 750 in; chmod 500 in/p=1; chmod 600 in/p=1/private; chmod 666 in/p=1/shared
             setfacl --set user::rw,user:1001:r,group::-,other::- in/p=1/listed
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
        .shell(
            "chmod 644 in/public; chmod 640 in/of-group
             mkdir out
             setfacl --default --set user::rwx,user:1003:rwx,group::rx,other::- out
             $0 convert in out --to corrected",
        )
        .succeeds();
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
