//! What a mirror takes along beside the data, and what it leaves where it is.

use super::*;

const MIRROR: &str = "convert in out --to corrected";

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.tree(folder).into_keys().collect()
}

#[test]
fn another_side_file_is_replaced_only_on_request_and_a_folder_never() {
    for (flag, expected) in [
        ("", "theirs"),
        (" --overwrite", "ours"),
        (" --sync", "ours"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .put("in/a", legacy_row(1))
            .put("in/_notes", "ours")
            .put("in/_more", "ours");
        sandbox
            .put("out/_notes", "theirs")
            .put("out/_more/x", "theirs");
        sandbox
            .run(&format!("{MIRROR}{flag}"))
            .exits(0, &["in/_more: this is not copied"]);
        assert_eq!(sandbox.get("out/_notes"), expected);
        assert_eq!(sandbox.get("out/_more/x"), "theirs");
    }
}

#[test]
fn nothing_passing_excluded_or_refused_is_taken_along() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/t/a", legacy_row(1))
        .put("in/t/_secret", "x");
    for name in [
        "_notes._COPYING_",
        "_p_$folder$",
        "..parquet-rebase-1.tmp.x",
    ] {
        sandbox.put(&format!("in/t/{name}"), "x");
    }
    sandbox
        .put("in/refused/a", legacy_row(2))
        .put("in/refused/_committed_1", "{")
        .put("in/refused/_notes", "x");
    for folder in ["in/t/p=excluded", "in/refused/p=1"] {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
    }
    sandbox
        .run(&format!("{MIRROR} --exclude _secret --exclude p=excluded"))
        .exits(1, &["commit marker cannot be read", "converted 1 file"]);
    assert_eq!(names_in(&sandbox, "out"), ["t/a"]);
    assert!(!sandbox.path("out/t/p=excluded").exists() && !sandbox.path("out/refused").exists());
}

#[test]
fn a_backup_among_the_tables_is_no_change_of_the_input() {
    let sandbox = Sandbox::new();
    sandbox.put("in/t/a", legacy_row(1));
    sandbox
        .run("convert in/t --in-place --backup in/saved --to corrected")
        .succeeds();
    sandbox.put("in/saved/added/a", legacy_row(2));
    sandbox.run(MIRROR).succeeds();
    assert_eq!(
        names_in(&sandbox, "out"),
        ["_SUCCESS", "saved/added/a", "t/a"]
    );
}

#[test]
fn a_folder_of_nothing_but_backups_is_mirrored_whole() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", legacy_row(1));
    sandbox
        .run("convert t --in-place --backup in/saved --to corrected")
        .succeeds();
    sandbox.run(MIRROR).succeeds();
    assert_eq!(names_in(&sandbox, "out"), ["_SUCCESS", "saved/a"]);
}

#[test]
fn an_input_without_data_empties_no_mirror() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a", legacy_row(1)).run(MIRROR).succeeds();
    std::fs::remove_file(sandbox.path("in/a")).unwrap();
    sandbox.run(&format!("{MIRROR} --sync")).exits(1, &[]);
    assert_eq!(names_in(&sandbox, "out"), ["_SUCCESS", "a"]);
}

#[test]
fn a_file_becomes_a_file_of_its_format() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a", legacy_row(1));
    for output in ["in", "new/"] {
        sandbox
            .run(&format!("convert in/a {output} --to corrected"))
            .exits(1, &["the output is a directory"]);
    }
    sandbox
        .run("convert in/a fixed.dat --to corrected")
        .succeeds();
    assert!(sandbox.get("fixed.dat").starts_with(b"PAR1"));
}

#[test]
fn a_part_whose_input_has_changed_since_its_run_holds_the_marker_back() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/p=1/a", legacy_row(1))
        .put("in/p=2/a", legacy_row(2));
    sandbox.run(&format!("{MIRROR} --include p=1")).succeeds();
    sandbox
        .put("in/p=1/a", legacy_row(3))
        .run(&format!("{MIRROR} --include p=2"))
        .succeeds();
    assert_eq!(names_in(&sandbox, "out"), ["p=1/a", "p=2/a"]);
}

#[test]
fn a_dataset_that_has_lost_files_is_no_input() {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    let sandbox = Sandbox::new();
    sandbox
        .put("in/a", legacy_row(1))
        .put("in/b", legacy_row(2));
    let first_only = Dataset::open([sandbox.path("in")])
        .unwrap()
        .retain_files(|position, _| position == 0);
    let refused = first_only.convert(
        sandbox.path("out"),
        &ConvertOptions::default().with_sync(true),
        |_, _| {},
    );
    assert_mentions(refused.unwrap_err(), &["takes all files of one input path"]);
}
