//! Whole messages, as a user reads them. After a change of wording, review the snapshot with `cargo insta review`.

use super::*;

#[cfg(unix)]
#[test]
fn the_mistakes_of_a_migration() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/customers/a", load("spark-2.4.8-int96.parquet"))
        .put("w/orders/a", load("field/customers.parquet"))
        .put(
            "hive/a",
            store(&batch([("day", days([HYBRID_DAY]))]), unmarked()),
        )
        .put(
            "list",
            r#"{"name": "crm.customers", "location": "w/customers"}"#,
        );
    let root = sandbox
        .path("")
        .canonicalize()
        .unwrap()
        .display()
        .to_string();
    let mut transcript = String::new();
    for line in [
        "cat hive",
        "cat w/customers",
        "convert w --in-place --backup w/saved --to corrected",
        "convert --tables list --in-place --backup w --to corrected",
        "convert w --in-place --backup saved --to corrected --time-zone Asia/Tokyo",
        "convert w --in-place --backup saved --to corrected --exclude typo",
        "convert w w/out --to corrected",
        "convert --tables list --in-place --backup saved --to corrected --time-zone America/Los_Angeles",
        "convert w/customers --in-place --no-backup --to corrected --time-zone Europe/Paris",
        "convert saved --in-place --no-backup --to corrected",
        "verify saved w/orders",
        "restore w/customers",
        "restore w/customers --backup saved",
        "verify saved w",
    ] {
        let ran = sandbox.run(&format!("{line} --threads 1"));
        transcript += &format!(
            "$ parquet-rebase {line}\n{}{}exit {}\n\n",
            ran.stdout,
            ran.stderr,
            ran.status.unwrap()
        );
    }
    insta::assert_snapshot!(transcript.replace(&root, "/data"));
}
