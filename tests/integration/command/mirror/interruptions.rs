//! A conversion that is killed, or whose disk fills up.

use std::os::unix::fs::MetadataExt;

use parquet_rebase::arrow::array::ArrayRef;

use super::*;

const FILES: i32 = 12;
const CONVERT: &str = "convert in out --to corrected";

/// The later a file, the larger.
fn with_growing_files() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..FILES {
        let rows = batch([("day", days_of_file(number, HYBRID_DAY))]);
        let file = store(&rows, legacy_in("UTC").set_dictionary_enabled(false));
        sandbox.put(&format!("in/{number:02}"), file);
    }
    sandbox
}

/// The column of the file with this number, in the calendar of `first_day`.
fn days_of_file(number: i32, first_day: i32) -> ArrayRef {
    // Within the first century, the distance between the calendars does not change.
    const DISTINCT_DAYS: i32 = 30_000;
    let rows = 1 + number * number * 1000;
    days((0..rows).map(|row| first_day + row % DISTINCT_DAYS))
}

/// Checks that each output under a final name is whole, and returns their inodes.
fn check_finished_files(sandbox: &Sandbox) -> Vec<u64> {
    let mut inodes = Vec::new();
    for (name, file) in sandbox.tree("out") {
        let Ok(number) = name.parse() else {
            continue;
        };
        let expected = days_of_file(number, PROLEPTIC_DAY);
        assert_eq!(read_plain(&file.into())["day"].as_ref(), expected.as_ref());
        inodes.push(sandbox.path("out").join(name).metadata().unwrap().ino());
    }
    inodes
}

fn has_partial_file(sandbox: &Sandbox) -> bool {
    sandbox.tree("out").keys().any(|name| name.starts_with('.'))
}

/// Checks that what has a final name is whole, that a second run adds the rest, and that it redoes nothing.
fn assert_resumes(sandbox: &Sandbox, input: BTreeMap<String, Vec<u8>>) {
    let finished = check_finished_files(sandbox);
    assert!(!finished.is_empty());
    assert!(finished.len() < FILES as usize);
    assert!(!sandbox.path("out/_SUCCESS").exists());

    let already_done = format!("{} already done", finished.len());
    sandbox.run(CONVERT).exits(0, &[&already_done]);

    // A file that was written again would have a new inode.
    let all = check_finished_files(sandbox);
    assert!(finished.iter().all(|inode| all.contains(inode)));
    assert_eq!(all.len(), FILES as usize);
    let with_success_marker = FILES as usize + 1;
    assert_eq!(sandbox.tree("out").len(), with_success_marker);
    assert_eq!(sandbox.tree("in"), input);
}

/// Runs the conversion where no file can grow past 100 blocks.
fn run_limited(sandbox: &Sandbox, prelude: &str) -> Ran {
    let script = format!("{prelude} ulimit -c 0; ulimit -f 100; exec \"$0\" {CONVERT}");
    Ran::of(sandbox.command("sh").args(["-c", &script, BINARY]))
}

#[test]
fn writes_that_fail_part_way_leave_no_partial_file() {
    let sandbox = with_growing_files();
    let input = sandbox.tree("in");
    run_limited(&sandbox, "trap '' XFSZ;").exits(1, &["error: out/", "File too large"]);
    assert!(!has_partial_file(&sandbox));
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
    sandbox.run(CONVERT).succeeds();
    std::fs::remove_dir_all(sandbox.path("in")).unwrap();
    std::fs::rename(sandbox.path("all"), sandbox.path("in")).unwrap();

    // The signal for a file that is too large ends the process at once, as SIGKILL does.
    assert_eq!(run_limited(&sandbox, "").status, None);
    assert!(has_partial_file(&sandbox));
    assert_resumes(&sandbox, input);
}

/// Runs the conversion with a C library whose `flock` fails with this error.
#[cfg(target_os = "linux")]
fn run_where_locking_fails(sandbox: &Sandbox, code: &str) -> Ran {
    let source = format!(
        "#include <errno.h>\nint flock(int file, int how) {{ errno = {code}; return -1; }}"
    );
    sandbox.put("flock.c", source);
    Ran::of(
        sandbox
            .command("cc")
            .args(["-shared", "-fPIC", "-o", "flock.so", "flock.c"]),
    )
    .succeeds();
    let mut command = sandbox.command(BINARY);
    Ran::of(
        command
            .args(CONVERT.split(' '))
            .env("LD_PRELOAD", sandbox.path("flock.so")),
    )
}

#[cfg(target_os = "linux")]
#[test]
fn a_lock_that_fails_is_an_error_and_a_file_system_without_locks_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a", legacy_row(1));
    run_where_locking_fails(&sandbox, "EIO").exits(1, &["out: the directory cannot be locked"]);
    assert!(sandbox.tree("out").is_empty());
    run_where_locking_fails(&sandbox, "ENOLCK").exits(
        0,
        &["out: this file system has no locks", "converted 1 file"],
    );
}
