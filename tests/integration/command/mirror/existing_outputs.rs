//! `convert` never damages data, whatever it finds in the input or in the output.

use parquet_rebase::WriteOptions;
use parquet_rebase::dataset::{ConvertOptions, Dataset};

use super::*;

const TO_CORRECTED: &str = "convert in out --to corrected --time-zone PST";

#[test]
fn damage_in_a_chunk_that_is_only_copied_is_an_error() {
    for (input, cause) in [
        (field_file("bad-checksum"), "checksum"),
        (with_a_short_chunk(), "values in its pages"),
    ] {
        let sandbox = Sandbox::new();
        let as_corrected =
            "--ignore-footer --datetime-rebase-mode corrected --int96-rebase-mode corrected";
        sandbox
            .put("in", input)
            .run(&format!("{TO_CORRECTED} {as_corrected}"))
            .exits(1, &["in: column", cause]);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn text_that_is_not_utf8_survives_in_both_formats() {
    let sandbox = Sandbox::new();
    sandbox.put("in", field_file("not-utf8-nested"));
    for (input, output) in [
        ("in", "a.parquet"),
        ("a.parquet", "b.avro"),
        ("b.avro", "c.avro"),
        ("c.avro", "d.parquet"),
    ] {
        sandbox
            .run(&format!(
                "convert {input} {output} --to legacy --time-zone PST --verify"
            ))
            .succeeds();
        sandbox
            .run_with("cat", &[output])
            .exits(1, &["r.s", "UTF-8"]);
        let rows = sandbox
            .run_with("cat --format jsonl --replace-invalid-utf8", &[output])
            .json_lines();
        assert_eq!(
            rows[0]["r"],
            serde_json::json!({"d": "0001-01-01", "s": "caf\u{fffd}"})
        );
    }
    sandbox
        .run(&format!("{TO_CORRECTED} --replace-invalid-utf8 --verify"))
        .succeeds();
    assert_eq!(
        sandbox.run("cat out --format jsonl").json_lines()[0]["r"]["s"],
        "caf\u{fffd}"
    );
}

#[test]
fn lists_without_a_middle_level_get_one_that_plain_readers_understand() {
    for name in ["list-of-lists", "list-of-maps"] {
        let sandbox = Sandbox::new();
        sandbox
            .put("in", field_file(name))
            .run(&format!("{TO_CORRECTED} --verify"))
            .succeeds();
        let expected = read_with(&field_file(name), in_los_angeles()).unwrap();
        assert_eq!(
            read_plain(&sandbox.get("out")).columns(),
            expected.columns()
        );
    }
}

#[test]
fn an_avro_output_that_is_cut_anywhere_is_not_done() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/f", load("spark-4.3.0-legacy.avro"))
        .run(TO_CORRECTED)
        .succeeds();
    let whole = sandbox.get("out/f");
    let sync_marker = &whole[whole.len() - 16..];
    let header_length = whole
        .windows(16)
        .position(|bytes| bytes == sync_marker)
        .unwrap()
        + 16;
    for length in [whole.len() - 1, header_length] {
        sandbox
            .put("out/f", &whole[..length])
            .run(TO_CORRECTED)
            .exits(1, &["out/f", "--overwrite"]);
        assert!(!sandbox.path("out/_SUCCESS").exists());
        sandbox
            .run(&format!("{TO_CORRECTED} --overwrite"))
            .exits(0, &["converted 1 file"]);
    }
}

#[test]
fn a_refused_run_takes_back_its_own_success_marker() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/a", legacy_row(1))
        .put("in/b", legacy_row(2))
        .run(TO_CORRECTED)
        .succeeds();
    std::fs::remove_file(sandbox.path("in/b")).unwrap();
    sandbox.run(TO_CORRECTED).exits(1, &["out/b", "extra rows"]);
    assert!(!sandbox.path("out/_SUCCESS").exists());
}

#[test]
fn an_input_that_gains_a_file_meanwhile_gets_no_success_marker() {
    let sandbox = Sandbox::new();
    let dataset = Dataset::open([sandbox.put("in/a", legacy_row(1)).path("in")]).unwrap();
    let add_a_file = |_: &Path, _: &_| {
        sandbox.put("in/b", legacy_row(2));
    };
    let outcome = dataset.convert(
        sandbox.path("out"),
        &ConvertOptions::new(WriteOptions::new()),
        add_a_file,
    );
    assert_mentions(outcome.unwrap_err(), &["gained or lost a file"]);
    assert_eq!(Vec::from_iter(sandbox.tree("out").into_keys()), ["a"]);
}

#[cfg(unix)]
#[test]
fn no_link_joins_the_input_and_the_output() {
    let links = [
        ("out/p=0", "../in/p=1", "a part of the input"),
        ("out/p=0/f", "../../in/p=1/f", "a part of the input"),
        ("in/p=2", "../out/p=1", "a part of the output"),
        ("out/p=0", "p=1", "two outputs"),
        ("out/p=0/f", "../../elsewhere", "not a regular file"),
    ];
    for (link, destination, cause) in links {
        let sandbox = Sandbox::new();
        sandbox
            .put("in/p=0/f", legacy_row(0))
            .put("in/p=1/f", legacy_row(1))
            .put("elsewhere", "mine");
        std::fs::create_dir_all(sandbox.path("out/p=1")).unwrap();
        std::fs::create_dir_all(sandbox.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(destination, sandbox.path(link)).unwrap();

        let before = sandbox.tree("in");
        sandbox
            .run(&format!("{TO_CORRECTED} --overwrite"))
            .exits(1, &[cause]);
        assert_eq!(sandbox.tree("in"), before);
        assert_eq!(sandbox.get("elsewhere"), "mine");
    }
}

#[test]
fn a_zone_that_a_sentinel_contradicts_is_told_once_and_not_recommended() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/a", field_file("from-berlin"))
        .put("in/b", field_file("from-berlin"));
    let warned = sandbox
        .run(TO_CORRECTED)
        .exits(1, &["+01:00", "--time-zone"]);
    assert_eq!(warned.stderr.matches("+01:00").count(), 1);
    assert!(
        sandbox
            .run("inspect in --time-zone PST")
            .succeeds()
            .ends_with("--time-zone ZONE\n")
    );

    let in_berlin = sandbox
        .run("convert in right --to corrected --time-zone Europe/Berlin")
        .exits(0, &[]);
    assert!(!in_berlin.stderr.contains("+01:00"));
    assert!(
        sandbox
            .run("inspect in --time-zone Europe/Berlin")
            .succeeds()
            .ends_with("--time-zone Europe/Berlin\n")
    );
}

#[test]
fn a_bucket_is_told_of_only_if_its_values_change() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "in/part-00000-7f3a_00003.c000.snappy.parquet",
        legacy_row(1),
    );
    sandbox
        .run(TO_CORRECTED)
        .exits(0, &["spark.sql.sources.bucketing.enabled"]);
    assert_mentions(
        sandbox.run("inspect in").succeeds(),
        &["spark.sql.sources.bucketing.enabled"],
    );
    sandbox
        .run("convert out back --to legacy --time-zone PST")
        .exits(0, &["bucketing"]);

    sandbox.put("plain/part-00000-7f3a-c000.snappy.parquet", legacy_row(1));
    for line in [
        "convert in same --to legacy --time-zone PST",
        "convert plain other --to corrected",
    ] {
        assert!(
            !sandbox.run(line).exits(0, &[]).stderr.contains("bucket"),
            "{line}"
        );
    }
}

#[test]
fn a_cancelled_conversion_leaves_only_whole_files_and_can_be_finished() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let sandbox = Sandbox::new();
    for id in 0..4 {
        sandbox.put(&format!("in/{id}"), legacy_row(id));
    }
    let dataset = Dataset::open([sandbox.path("in")]).unwrap();
    let is_cancelled = Arc::new(AtomicBool::new(true));
    let options = ConvertOptions::new(WriteOptions::new()).with_cancel_flag(is_cancelled.clone());

    let before_any = dataset.convert(sandbox.path("out"), &options, |_, outcome| {
        panic!("{outcome:?}")
    });
    assert_eq!(
        before_any.unwrap_err().kind(),
        parquet_rebase::ErrorKind::Cancelled
    );
    assert!(sandbox.tree("out").is_empty());

    is_cancelled.store(false, Ordering::Relaxed);
    let cancel = |_: &Path, _: &_| is_cancelled.store(true, Ordering::Relaxed);
    assert!(
        dataset
            .convert(sandbox.path("out"), &options, cancel)
            .is_err()
    );
    assert!(sandbox.tree("out").keys().all(|name| name.len() == 1));

    is_cancelled.store(false, Ordering::Relaxed);
    let summary = dataset
        .convert(sandbox.path("out"), &options, |_, _| {})
        .unwrap();
    assert!(summary.already_done >= 1);
    assert_eq!(summary.already_done + summary.converted, 4);
}
