//! What is left when a store fails, or a file changes.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[track_caller]
fn assert_blames_the_store(error: &Error, fault: Fault) {
    let expected = if fault == Fault::SlowDown {
        ErrorKind::Throttled
    } else {
        ErrorKind::Unreachable
    };
    assert_eq!(error.kind(), expected, "{error}");
    assert!(
        error
            .file()
            .is_some_and(|file| file.starts_with("s3://lake")),
        "{error}"
    );
}

/// Runs `job` with a fault at its first request, then at its second, and so on, each time on a copy of `lake`.
pub fn with_a_fault_at_each_request(lake: &Lake, job: impl Fn(&Lake, Fault) + Sync) {
    let sweep = |fault| {
        for failing in 0.. {
            let lake = Lake::of(lake.memory.fork())
                .with_faults(move |number, _| (number == failing).then_some(fault));
            job(&lake, fault);
            if lake.store.take_requests().len() <= failing {
                assert!(failing > 3);
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| sweep(Fault::SlowDown));
        sweep(Fault::CutConnection);
    });
}

fn long_avro_file() -> Bytes {
    let rows = read(&legacy_file(20_000));
    let mut file = Vec::new();
    let builder = parquet_rebase::avro::AvroWriterBuilder::new(rows.schema());
    builder.build(&mut file).unwrap().write(&rows).unwrap();
    file.into()
}

#[test]
fn a_read_gives_all_rows_or_blames_the_store() {
    let lake = Lake::new();
    lake.put("t/a", legacy_file(20_000))
        .put("t/b", long_avro_file());
    lake.put("t/_committed_1", r#"{"added": [], "removed": ["c"]}"#)
        .put("t/c", legacy_file(1));
    with_a_fault_at_each_request(&lake, |lake, fault| {
        let ancient = ScanOptions::new().with_predicate(Column::new("day").eq("0001-01-01"));
        match lake.scan("s3://lake/t", ancient) {
            Ok(rows) => assert_eq!(rows.num_rows(), 40_000),
            Err(error) => assert_blames_the_store(&error, fault),
        }
        match lake.open("s3://lake/t").and_then(|dataset| {
            dataset.inspect_all(|_, report| {
                assert_eq!(report?.columns[0].ancient, 20_000);
                Ok(())
            })
        }) {
            Ok(()) => {}
            Err(error) => assert_blames_the_store(&error, fault),
        }
    });
}

#[test]
fn a_conversion_leaves_whole_objects_and_the_next_run_finishes() {
    let lake = Lake::new();
    lake.put("in/new", legacy_file(10_000))
        .put("in/replaced", legacy_file(3))
        .put("out/replaced", "old");
    let options = to_corrected().with_verify(true).with_overwrite(true);
    with_a_fault_at_each_request(&lake, |lake, fault| {
        let outcome = lake.convert(&options);
        let tree = lake.tree("out");
        if let Some(new) = tree.get("new") {
            assert_is_corrected(new, 10_000);
        }
        if tree["replaced"] != "old" || tree.contains_key("_SUCCESS") {
            assert_is_corrected(&tree["replaced"], 3);
        }
        assert!(tree.contains_key("new") || !tree.contains_key("_SUCCESS"));
        match outcome {
            Ok(_) => assert!(tree.contains_key("_SUCCESS")),
            Err(error) => assert_blames_the_store(&error, fault),
        }

        lake.with_faults(|_, _| None).convert(&options).unwrap();
        assert_eq!(
            Vec::from_iter(lake.tree("out").keys()),
            ["_SUCCESS", "new", "replaced"]
        );
    });
}

#[test]
fn an_upload_in_parts_is_aborted_whatever_fails() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1_500_000));
    for verb in [Verb::PutPart, Verb::CompleteUpload, Verb::Head] {
        // A look at the name fails only once the upload has begun.
        let has_begun = AtomicBool::new(false);
        let lake = lake.with_faults(move |_, request| {
            let is_uploading =
                has_begun.fetch_or(request.verb == Verb::BeginUpload, Ordering::SeqCst);
            (is_uploading && request.verb == verb).then_some(Fault::SlowDown)
        });
        assert_blames_the_store(&lake.convert(&to_corrected()).unwrap_err(), Fault::SlowDown);
        assert_eq!(lake.store.open_uploads(), 0, "{verb:?}");
        assert!(lake.tree("out").is_empty(), "{verb:?}");
    }
}

#[test]
fn an_object_that_fails_verification_is_not_uploaded() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(20_000))
        .put("in/b", legacy_file(20_000))
        .put("out/b", "old");
    // The first reading of each file's chunks is garbled, and the one that verifies is not.
    let garbled = Mutex::new(HashSet::new());
    let garbling = lake.with_faults(move |_, request| {
        let is_of_chunks = request.key.starts_with("in/") && request.bytes > 64 << 10;
        (is_of_chunks && garbled.lock().unwrap().insert(request.key.clone()))
            .then_some(Fault::Garbled)
    });
    let error = garbling.convert(&to_corrected().with_verify(true).with_overwrite(true));
    assert_mentions(error.unwrap_err(), &["differs", "column \"id\""]);
    assert_eq!(
        lake.tree("out"),
        BTreeMap::from([("b".to_owned(), Bytes::from("old"))])
    );
}

#[test]
fn an_input_that_changes_is_an_error_and_its_old_output_is_not_done() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(20_000));
    let scan = lake
        .open("s3://lake/in")
        .unwrap()
        .scan(ScanOptions::new())
        .unwrap();
    lake.convert(&to_corrected()).unwrap();

    lake.put("in/a", legacy_file(20_000));
    assert_eq!(collect(scan).unwrap_err().kind(), ErrorKind::Changed);
    assert_mentions(
        lake.convert(&to_corrected()).unwrap_err(),
        &["not made from this input"],
    );
}

#[test]
fn a_missing_url_and_a_damaged_file_are_told_apart() {
    let lake = Lake::new();
    let file = legacy_file(20_000);
    lake.put("t/a", file.slice(..file.len() - 10));
    assert_eq!(
        lake.open("s3://lake/u").unwrap_err().kind(),
        ErrorKind::NotFound
    );
    assert_eq!(
        lake.scan("s3://lake/t", ScanOptions::new())
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidFile
    );
}

#[test]
fn an_upload_whose_answer_is_lost_is_checked_and_kept() {
    let lake = Lake::new();
    lake.put("in/small", legacy_file(1))
        .put("in/large", legacy_file(800_000));
    let lossy = lake.with_faults(|_, request| {
        let ends_an_upload = matches!(request.verb, Verb::Put | Verb::CompleteUpload)
            && !request.key.contains("lock");
        ends_an_upload.then_some(Fault::CutConnection)
    });
    assert_eq!(lossy.convert(&to_corrected()).unwrap().converted, 2);
    assert_is_corrected(&lake.tree("out")["large"], 800_000);
}

#[test]
fn a_log_or_a_journal_above_may_be_out_of_bounds_but_not_out_of_reach() {
    for above in ["_delta_log", "_parquet_rebase_journal"] {
        for (fault, expected) in [
            (Fault::Denied, Ok(1)),
            (Fault::SlowDown, Err(ErrorKind::Throttled)),
        ] {
            let lake = Lake::new();
            lake.put("in/a", legacy_file(1));
            let faulty =
                lake.with_faults(move |_, request| request.key.starts_with(above).then_some(fault));
            let repaired = faulty
                .open("s3://lake/in")
                .and_then(|dataset| dataset.convert_in_place(None, &to_corrected(), |_, _| {}));
            let outcome = repaired
                .map(|summary| summary.converted)
                .map_err(|error| error.kind());
            assert_eq!(outcome, expected, "{above}");
        }
    }
}

#[test]
fn an_output_that_cannot_be_fetched_is_not_taken_for_damaged_and_replaced() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    lake.convert(&to_corrected()).unwrap();
    let faulty = lake.with_faults(|_, request| {
        (request.verb == Verb::Get && request.key == "out/a").then_some(Fault::SlowDown)
    });
    let error = faulty
        .convert(&to_corrected().with_overwrite(true).with_verify(true))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Throttled);
}

#[test]
fn a_rival_between_the_last_look_and_the_upload_keeps_its_object() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1)).put("out/a", "old");
    let memory = lake.clone();
    let raced = lake.with_faults(move |_, request| {
        if request.verb == Verb::Put && request.key == "out/a" {
            memory.put("out/a", "the rival's");
        }
        None
    });
    let error = raced
        .convert(&to_corrected().with_overwrite(true))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Changed);
    assert_eq!(lake.tree("out")["a"], "the rival's");
}
