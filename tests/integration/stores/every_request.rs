//! Whatever happens at whichever request, no one's file is lost, and one more run finishes the job.

use std::sync::atomic::{AtomicBool, Ordering};

use parquet_rebase::arrow::array::BinaryArray;

use super::*;

const INPUT: &str = "in/a";
const OUTPUT: &str = "out/a";
/// More than the request for a footer fetches.
const SMALL: usize = 200 << 10;
/// More than one part of an upload holds.
const LARGE: usize = 9 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    StrayNotFound,
    LostAnswer,
    /// The request stalls until a twin of the run has taken the lock over and has ended.
    Twin,
    /// Another writer replaces the file that the run is to write, just before the request.
    Rival,
}

const MISHAPS: [Mishap; 4] = [
    Mishap::StrayNotFound,
    Mishap::LostAnswer,
    Mishap::Twin,
    Mishap::Rival,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    Repair { backup: &'static str },
    Mirror,
}

/// A legacy file of one row, which takes about so many `bytes`.
fn file_of(bytes: usize) -> Bytes {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(2).fill(&mut noise);
    let columns = [
        ("id", ints([0])),
        ("noise", Arc::new(BinaryArray::from_vec(vec![&noise])) as _),
        ("day", days([HYBRID_DAY])),
    ];
    store(&batch(columns), legacy_in("UTC"))
}

/// Returns whether all went well. No run waits for a lock, since the test clears those of stalled runs away.
fn run(job: Job, lake: &Lake) -> bool {
    let storage = StorageOptions::new()
        .with_option("lock_seconds", "3600")
        .and_then(|storage| storage.with_option("max_single_upload_mib", "1"))
        .and_then(|storage| storage.with_object_store("s3://lake", Arc::new(lake.store.clone())));
    let opening = OpenOptions::new().with_storage_options(storage.unwrap());
    let summary =
        Dataset::open_with_options(["s3://lake/in"], &opening).and_then(|dataset| match job {
            Job::Repair { backup } => {
                let backup = format!("s3://lake/{backup}");
                dataset.convert_in_place(Some(backup.as_ref()), &to_corrected(), |_, _| {})
            }
            Job::Mirror => dataset.convert(
                "s3://lake/out",
                &to_corrected().with_overwrite(true),
                |_, _| {},
            ),
        });
    summary.is_ok_and(|summary| summary.failed == 0)
}

fn run_after_locks_expire(job: Job, lake: &Lake) {
    let objects: Vec<ObjectMeta> = block_on(lake.memory.list(None).try_collect()).unwrap();
    for object in objects {
        if object.location.as_ref().contains(".parquet-rebase-lock") {
            block_on(lake.memory.delete(&object.location)).unwrap();
        }
    }
    assert!(run(job, &lake.with_faults(|_, _| None)));
}

/// What a run with a mishap at one request has left.
struct Aftermath {
    lake: Lake,
    /// Whether the run had seen the file that it writes, or its absence, before the mishap.
    had_looked: bool,
}

/// `None` if the run has fewer requests.
fn run_with(job: Job, before: &Lake, mishap: Mishap, at_request: usize) -> Option<Aftermath> {
    let lake = Lake::of(before.memory.fork());
    let written = if job == Job::Mirror { OUTPUT } else { INPUT };
    let had_looked = Arc::new(AtomicBool::new(false));
    let troubled = lake.with_faults({
        let lake = lake.clone();
        let had_looked = had_looked.clone();
        move |number, request| {
            if number < at_request && request.key == written {
                had_looked.store(true, Ordering::SeqCst);
            }
            if number != at_request {
                return None;
            }
            match mishap {
                Mishap::StrayNotFound => return Some(Fault::StrayNotFound),
                Mishap::LostAnswer => return Some(Fault::CutConnection),
                Mishap::Twin => tokio::task::block_in_place(|| run_after_locks_expire(job, &lake)),
                Mishap::Rival => _ = lake.put(written, rivals_file()),
            }
            None
        }
    });
    run(job, &troubled);
    if troubled.store.take_requests().len() <= at_request {
        return None;
    }
    assert_eq!(troubled.store.open_uploads(), 0);
    Some(Aftermath {
        lake,
        had_looked: had_looked.load(Ordering::SeqCst),
    })
}

fn rivals_file() -> Bytes {
    legacy_file(2)
}

/// Calls `check` for each mishap at each request.
fn sweep(job: Job, before: &Lake, check: impl Fn(Mishap, Aftermath, &str)) {
    for mishap in MISHAPS {
        let mut request = 0;
        while let Some(aftermath) = run_with(job, before, mishap, request) {
            check(
                mishap,
                aftermath,
                &format!("{mishap:?} at request {request}"),
            );
            request += 1;
        }
        assert!(request > 10);
    }
}

fn sweep_repair(bytes: usize) {
    let original = file_of(bytes);
    let before = Lake::new();
    before.put(INPUT, original.clone());
    let job = Job::Repair { backup: "saved" };
    sweep(job, &before, |mishap, Aftermath { lake, .. }, case| {
        // A rival has itself done away with the original. Its own file is then the one to keep.
        let (precious, rows, next_job) = match mishap {
            Mishap::Rival => (rivals_file(), 2, Job::Repair { backup: "saved-2" }),
            _ => (original.clone(), 1, job),
        };
        let is_in = |folder: &str| lake.tree(folder).get("a") == Some(&precious);
        assert!(is_in("in") || is_in("saved"), "{case}");

        run_after_locks_expire(next_job, &lake);
        assert!(is_in("saved") || is_in("saved-2"), "{case}");
        let table = lake.tree("in");
        assert_eq!(Vec::from_iter(table.keys()), ["a"], "{case}");
        assert_is_corrected(&table["a"], rows);
    });
}

fn sweep_mirror(bytes: usize, earlier_output: Option<&'static str>) {
    let original = file_of(bytes);
    let before = Lake::new();
    before.put(INPUT, original.clone());
    if let Some(contents) = earlier_output {
        before.put(OUTPUT, contents);
    }
    sweep(
        Job::Mirror,
        &before,
        |mishap, Aftermath { lake, had_looked }, case| {
            assert!(lake.tree("in")["a"] == original, "{case}");
            match lake.tree("out").get("a") {
                // What is there when the run first looks is what it was told to overwrite.
                found if mishap == Mishap::Rival && had_looked => {
                    assert!(found == Some(&rivals_file()), "{case}")
                }
                Some(found) if earlier_output.is_some_and(|earlier| found == earlier) => {}
                Some(found) => assert_is_corrected(found, 1),
                None => assert!(earlier_output.is_none(), "{case}"),
            }

            run_after_locks_expire(Job::Mirror, &lake);
            let mirror = lake.tree("out");
            assert_eq!(Vec::from_iter(mirror.keys()), ["_SUCCESS", "a"], "{case}");
            assert_is_corrected(&mirror["a"], 1);
        },
    );
}

#[test]
fn a_repair_loses_no_file() {
    sweep_repair(SMALL);
}

#[test]
fn a_repair_in_parts_loses_no_file() {
    sweep_repair(LARGE);
}

#[test]
fn a_mirror_loses_no_file() {
    sweep_mirror(SMALL, None);
    sweep_mirror(SMALL, Some("old"));
}

#[test]
fn a_mirror_in_parts_loses_no_file() {
    sweep_mirror(LARGE, None);
    sweep_mirror(LARGE, Some("old"));
}
