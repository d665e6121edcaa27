//! A conversion that is killed, or whose disk fills up.

use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use super::*;

const FILES: i32 = 12;
const CONVERT: &str = "convert in out --to corrected";

/// The later a file, the larger.
fn with_growing_files() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..FILES {
        let rows = batch([(
            "day",
            days((0..rows_of(number)).map(|row| HYBRID_DAY + row % 30_000)),
        )]);
        sandbox.put(
            &format!("in/{number:02}"),
            store(&rows, legacy_in("UTC").set_dictionary_enabled(false)),
        );
    }
    sandbox
}

fn rows_of(number: i32) -> i32 {
    1 + number * number * 1000
}

/// Checks that what has a final name is whole, that a second run adds the rest, and that it redoes nothing.
fn assert_resumes(sandbox: &Sandbox, input: BTreeMap<String, Vec<u8>>) {
    let whole_files = || {
        let named = sandbox
            .tree("out")
            .into_iter()
            .filter_map(|(name, file)| Some((name.parse::<i32>().ok()?, name, file)));
        let check = |(number, name, file): (i32, String, Vec<u8>)| {
            let expected = days((0..rows_of(number)).map(|row| PROLEPTIC_DAY + row % 30_000));
            assert_eq!(read_plain(&file.into())["day"].as_ref(), expected.as_ref());
            sandbox.path("out").join(name).metadata().unwrap().ino()
        };
        named.map(check).collect::<Vec<_>>()
    };
    let finished = whole_files();
    assert!(
        !finished.is_empty()
            && finished.len() < FILES as usize
            && !sandbox.path("out/_SUCCESS").exists()
    );
    sandbox
        .run(CONVERT)
        .exits(0, &[&format!("{} already done", finished.len())]);
    let all = whole_files();
    assert!(finished.iter().all(|inode| all.contains(inode)));
    assert_eq!(
        (all.len(), sandbox.tree("out").len(), sandbox.tree("in")),
        (FILES as usize, FILES as usize + 1, input)
    );
}

/// Runs the conversion where no file can grow past 100 blocks.
fn run_limited(sandbox: &Sandbox, prelude: &str) -> Ran {
    Ran::of(sandbox.command("sh").args([
        "-c",
        &format!("{prelude} ulimit -c 0; ulimit -f 100; exec \"$0\" {CONVERT}"),
        BINARY,
    ]))
}

#[test]
fn writes_that_fail_part_way_leave_no_partial_file() {
    let sandbox = with_growing_files();
    let input = sandbox.tree("in");
    run_limited(&sandbox, "trap '' XFSZ;").exits(1, &["error: out/", "File too large"]);
    assert!(
        sandbox
            .tree("out")
            .keys()
            .all(|name| !name.starts_with('.'))
    );
    assert_resumes(&sandbox, input);
}

#[test]
fn a_process_killed_in_the_middle_of_a_file_is_finished_by_the_next() {
    let sandbox = with_growing_files();
    let input = sandbox.tree("in");
    // On many cores the first file could be too late, so it is converted beforehand.
    std::fs::rename(sandbox.path("in"), sandbox.path("all")).unwrap();
    std::fs::create_dir(sandbox.path("in")).unwrap();
    std::fs::hard_link(sandbox.path("all/00"), sandbox.path("in/00")).unwrap();
    assert!(
        sandbox
            .command(BINARY)
            .args(CONVERT.split(' '))
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    std::fs::remove_dir_all(sandbox.path("in")).unwrap();
    std::fs::rename(sandbox.path("all"), sandbox.path("in")).unwrap();

    // The signal for a file that is too large ends the process at once, as SIGKILL does.
    assert_eq!(run_limited(&sandbox, "").status, None);
    assert!(sandbox.tree("out").keys().any(|name| name.starts_with('.')));
    assert_resumes(&sandbox, input);
}
