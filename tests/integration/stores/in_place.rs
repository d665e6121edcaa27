//! A repair in place that fails at any request.

use super::failures::with_a_fault_at_each_request;
use super::*;

fn repair(lake: &Lake) -> Result<ConvertSummary, Error> {
    let backup = std::path::Path::new("s3://lake/saved");
    lake.open("s3://lake/t")?
        .convert_in_place(Some(backup), &to_corrected(), |_, _| {})
}

#[test]
fn the_original_is_always_in_its_place_or_in_the_backup() {
    let original = legacy_file(100);
    let lake = Lake::new();
    lake.put("t/p=1/a", original.clone());
    with_a_fault_at_each_request(&lake, |lake, _| {
        let is_done = repair(lake).is_ok_and(|summary| summary.failed == 0);
        let now = &lake.tree("t")["p=1/a"];
        if is_done || *now != original {
            assert_is_corrected(now, 100);
            assert_eq!(lake.tree("saved")["p=1/a"], original);
        }

        assert_eq!(repair(&lake.with_faults(|_, _| None)).unwrap().failed, 0);
        assert_is_corrected(&lake.tree("t")["p=1/a"], 100);
        assert_eq!(lake.tree("t").len(), 1);
        assert_eq!(lake.tree("saved")["p=1/a"], original);
    });
}
