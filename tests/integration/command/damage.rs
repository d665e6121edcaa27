//! Truncated files and flipped bytes end in a result, or in an error that names the file.

use super::*;

#[test]
fn damaged_files_never_crash_the_command() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let names = [
        "spark-2.4.8-int96.parquet",
        "spark-3.5.10-legacy-micros.parquet",
        "spark-4.3.0-legacy.avro",
    ];
    let lines = [
        "cat damaged --format jsonl",
        "cat damaged --format arrow --where day<'1500-01-01'",
        "inspect damaged",
        "convert damaged out --to corrected --overwrite --verify",
        "convert damaged out --to legacy --overwrite",
    ];
    let sandbox = Sandbox::new();
    let mut refused = 0;
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut file = load(rng.choice(names).unwrap()).to_vec();
        let length = file.len();
        if seed % 5 == 0 {
            file.truncate(rng.usize(..length));
        } else {
            for _ in 0..rng.usize(1..4) {
                let flipped_bits = rng.u8(1..);
                file[rng.usize(..length)] ^= flipped_bits;
            }
        }
        let ran = sandbox
            .put("damaged", file)
            .run_with(rng.choice(lines).unwrap(), &["--time-zone", "PST"]);
        // Damage can rename or retype the column that the filter needs.
        let is_named = ran.stderr.contains("error: damaged")
            || ran.stderr.starts_with("error: column \"day\"");
        let is_clean = ran.status == Some(0) || (ran.status == Some(1) && is_named);
        // A decoder's panic is reported as damage, and one of our own as an internal fault.
        assert!(
            is_clean && !ran.stderr.contains("an internal fault"),
            "seed {seed}: {:?} {}",
            ran.status,
            ran.stderr
        );
        if ran.status == Some(1) {
            refused += 1;
        }
    }
    // Damage that is hardly ever noticed would test nothing.
    assert!(refused > rounds / 5);
}
