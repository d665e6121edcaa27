//! Two runs into one place.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn a_second_run_is_refused_while_the_first_lives() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    let mut second = None;
    let first =
        lake.open("s3://lake/in")
            .unwrap()
            .convert("s3://lake/out", &to_corrected(), |_, _| {
                second = Some(lake.convert(&to_corrected()));
            });
    assert_eq!(first.unwrap().converted, 1);
    assert_mentions(
        second.unwrap().unwrap_err(),
        &["s3://lake/out: another conversion"],
    );
    assert_eq!(Vec::from_iter(lake.tree("out").keys()), ["_SUCCESS", "a"]);
}

#[test]
fn what_a_killed_run_left_is_cleared_away() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    lake.put("out/.parquet-rebase-lock/0-1", "1")
        .put("out/.parquet-rebase-1.tmp", "PAR1");
    assert_eq!(lake.convert(&to_corrected()).unwrap().converted, 1);
    assert_eq!(Vec::from_iter(lake.tree("out").keys()), ["_SUCCESS", "a"]);
}

#[test]
fn a_run_that_was_taken_for_dead_does_not_go_on() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    let is_cut_off = Arc::new(AtomicBool::new(false));
    let flag = is_cut_off.clone();
    let flaky =
        lake.with_faults(move |_, _| flag.load(Ordering::SeqCst).then_some(Fault::SlowDown));

    let first =
        flaky
            .open("s3://lake/in")
            .unwrap()
            .convert("s3://lake/out", &to_corrected(), |_, _| {
                is_cut_off.store(true, Ordering::SeqCst);
                assert_eq!(lake.convert(&to_corrected()).unwrap().already_done, 1);
                is_cut_off.store(false, Ordering::SeqCst);
            });
    assert_mentions(first.unwrap_err(), &["another may have taken over"]);
}

#[test]
fn a_run_that_wakes_up_too_late_leaves_the_objects_that_the_next_wrote() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    let is_asleep = AtomicBool::new(false);
    let (wake_up, woken) = std::sync::mpsc::channel();
    let (fall_asleep, fallen) = std::sync::mpsc::channel();
    let woken = std::sync::Mutex::new(woken);
    let sleepy = lake.with_faults(move |_, request| {
        if request.verb == Verb::Put
            && request.key == "out/a"
            && !is_asleep.swap(true, Ordering::SeqCst)
        {
            fall_asleep.send(()).unwrap();
            // The store's other requests need this thread meanwhile.
            tokio::task::block_in_place(|| woken.lock().unwrap().recv().unwrap());
            is_asleep.store(false, Ordering::SeqCst);
        }
        is_asleep.load(Ordering::SeqCst).then_some(Fault::SlowDown)
    });

    std::thread::scope(|scope| {
        let first = scope.spawn(|| sleepy.convert(&to_corrected()));
        fallen.recv().unwrap();
        assert_eq!(lake.convert(&to_corrected()).unwrap().converted, 1);
        wake_up.send(()).unwrap();
        assert_mentions(
            first.join().unwrap().unwrap_err(),
            &["another may have taken over"],
        );
    });
    assert_eq!(Vec::from_iter(lake.tree("out").keys()), ["_SUCCESS", "a"]);
}

#[test]
fn a_file_that_another_run_adds_meanwhile_keeps_the_marker_away() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    let outcome =
        lake.open("s3://lake/in")
            .unwrap()
            .convert("s3://lake/out", &to_corrected(), |_, _| {
                lake.put("out/b", legacy_file(1));
            });
    assert_mentions(outcome.unwrap_err(), &["out/b", "extra rows"]);
    assert!(!lake.tree("out").contains_key("_SUCCESS"));
}
