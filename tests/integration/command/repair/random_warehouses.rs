//! Random warehouses go through random repairs, syncs, restores, kills and rival writers.
//!
//! The oracle is plain `parquet` and the definition of the two calendars. `WAREHOUSES=500` runs it for longer.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use parquet::file::properties::WriterProperties;
use serde_json::json;

use super::*;

const STEPS: usize = 12;
const ROWS: i32 = 4;
const OPTIONS: &str = "--to corrected --unknown-calendar legacy --time-zone UTC";
const DELTA: &str = "delta";

/// A year, a month and a day that both calendars have.
type Label = (i64, i64, i64);

fn day_number((year, month, day): Label, is_hybrid: bool) -> i64 {
    const JULIAN_DAY_OF_1970: i64 = 2_440_588;
    let from_march = (month + 9) % 12;
    let years = year + 4800 - i64::from(month < 3);
    let julian = day + (153 * from_march + 2) / 5 + 365 * years + years / 4 - 32083;
    if is_hybrid && year < 1582 {
        return julian - JULIAN_DAY_OF_1970;
    }
    julian - years / 100 + years / 400 + 38 - JULIAN_DAY_OF_1970
}

/// By the rules of the writers below, and Spark's for any file that has its version.
fn is_hybrid(file: &Bytes) -> bool {
    match footer_key(file, "org.apache.spark.version") {
        Some(version) => version.starts_with('2'),
        None => !file.windows(6).any(|bytes| bytes == b"DuckDB"),
    }
}

struct Original {
    bytes: Bytes,
    labels: Vec<Label>,
}

struct Warehouse {
    sandbox: Sandbox,
    random: Rng,
    /// Every file that was ever written. Its rows have its position for their id.
    originals: Vec<Original>,
    /// The folders that take files, below the warehouse.
    folders: Vec<&'static str>,
    /// The live files by the path that they were written to, each with its id.
    live: BTreeMap<String, usize>,
    backups: usize,
}

impl Warehouse {
    fn new(seed: u64) -> Self {
        let mut folders = vec![
            "flat",
            "by_year/y=1",
            "by_year/y=2",
            "acid/base_0000002",
            "acid/delta_0000003_0000003",
        ];
        let sandbox = Sandbox::new();
        // The base has superseded this one.
        sandbox.put("w/acid/delta_0000001_0000001/dead", legacy_row(-1));
        if cfg!(feature = "delta") {
            folders.push(DELTA);
        }
        let mut warehouse = Self {
            sandbox,
            random: Rng::with_seed(seed),
            originals: Vec::new(),
            folders,
            live: BTreeMap::new(),
            backups: 0,
        };
        for folder in warehouse.folders.clone() {
            for _ in 0..warehouse.random.usize(1..3) {
                warehouse.append(folder);
            }
        }
        warehouse
    }

    fn write(&mut self, path: String) {
        let random = &mut self.random;
        let properties = match random.u8(..4) {
            0 => marked(&[("org.apache.spark.version", "2.4.8")]),
            1 => marked(&[("org.apache.spark.version", "3.5.0")]),
            2 => WriterProperties::builder().set_created_by("DuckDB version v1.1.0".to_owned()),
            _ => unmarked(),
        };
        let years = if random.u8(..4) == 0 {
            1900..2100
        } else {
            1..1582
        };
        let labels: Vec<Label> = (0..ROWS)
            .map(|_| {
                (
                    random.i64(years.clone()),
                    random.i64(1..13),
                    random.i64(1..29),
                )
            })
            .collect();
        let id = self.originals.len();
        let rows = |is_hybrid| {
            let numbers = || labels.iter().map(|label| day_number(*label, is_hybrid));
            batch([
                ("id", ints((0..ROWS).map(|_| id as i32))),
                ("day", days(numbers().map(|day| day as i32))),
                ("at", micros(numbers().map(|day| day * DAY + 1))),
            ])
        };
        let bytes = store(
            &rows(is_hybrid(&store(&rows(false), properties.clone()))),
            properties,
        );
        self.sandbox
            .put("draft", &bytes)
            .put(&format!("w/{path}"), "");
        fs::rename(
            self.sandbox.path("draft"),
            self.sandbox.path(&format!("w/{path}")),
        )
        .unwrap();
        self.live.insert(path, id);
        self.originals.push(Original { bytes, labels });
    }

    fn append(&mut self, folder: &str) {
        let name = format!("part-{}", self.originals.len());
        self.write(format!("{folder}/{name}"));
        if folder == DELTA {
            let size = self.originals.last().unwrap().bytes.len();
            self.commit(json!({"add": {"path": name, "partitionValues": {}, "size": size, "modificationTime": 0, "dataChange": true}}));
        }
    }

    fn commits(&self) -> Vec<Vec<u8>> {
        let log = self.sandbox.tree("w/delta/_delta_log").into_iter();
        log.filter(|(name, _)| name.ends_with(".json"))
            .map(|(_, lines)| lines)
            .collect()
    }

    fn commit(&self, action: Value) {
        let version = self.commits().len();
        let mut lines = format!("{action}\n");
        if version == 0 {
            let field = |(name, kind)| json!({"name": name, "type": kind, "nullable": true, "metadata": {}});
            let fields = [("id", "integer"), ("day", "date"), ("at", "timestamp")].map(field);
            let schema = json!({"type": "struct", "fields": fields}).to_string();
            let format = json!({"provider": "parquet", "options": {}});
            let metadata = json!({"metaData": {"id": "t", "format": format, "schemaString": schema, "partitionColumns": [], "configuration": {}}});
            lines += &format!(
                "{metadata}\n{}\n",
                json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
            );
        }
        self.sandbox
            .put(&format!("w/delta/_delta_log/{version:020}.json"), lines);
    }

    /// The data files of a tree that a reader would take, by their path.
    fn files_in(&self, root: &str) -> BTreeMap<String, Bytes> {
        let mut logged = BTreeSet::new();
        for action in
            serde_json::Deserializer::from_slice(&self.commits().concat()).into_iter::<Value>()
        {
            let action = action.unwrap();
            logged.extend(
                action["add"]["path"]
                    .as_str()
                    .map(|path| format!("{DELTA}/{path}")),
            );
            if let Some(path) = action["remove"]["path"].as_str() {
                logged.remove(&format!("{DELTA}/{path}"));
            }
        }
        let is_live = |path: &str| {
            let is_hidden = path.split('/').any(|name| name.starts_with(['_', '.']));
            let is_dead = root == "w"
                && (path.ends_with("/dead") || (path.starts_with(DELTA) && !logged.contains(path)));
            !is_hidden && !is_dead
        };
        let tree = self.sandbox.tree(root).into_iter();
        tree.filter(|(path, _)| is_live(path))
            .map(|(path, bytes)| (path, bytes.into()))
            .collect()
    }

    /// Appends a file, replaces one under its name, or overwrites one with a file of another name.
    fn rival_writes(&mut self) {
        let files = self.files_in("w");
        let (path, file) = self.random.choice(&files).unwrap();
        let (folder, name) = path.rsplit_once('/').unwrap();
        match self.random.u8(..3) {
            0 => {}
            1 if folder != DELTA => {
                // A backup never takes two files of one name.
                self.backups += 1;
                return self.write(path.clone());
            }
            _ => {
                self.live.retain(|_, id| *id != id_of(file));
                if folder == DELTA {
                    self.commit(json!({"remove": {"path": name, "dataChange": true}}));
                } else {
                    fs::remove_file(self.sandbox.path(&format!("w/{path}"))).unwrap();
                }
            }
        }
        self.append(folder);
    }

    fn repair(&self) -> String {
        format!(
            "convert w --in-place --backup saved/{} {OPTIONS}",
            self.backups
        )
    }

    fn restores(&self) -> Vec<String> {
        let has_originals = |backup: &usize| {
            self.sandbox
                .path(&format!("saved/{backup}/_parquet_rebase_journal"))
                .exists()
        };
        (0..=self.backups)
            .filter(has_originals)
            .map(|backup| format!("restore w --backup saved/{backup}"))
            .collect()
    }

    fn restore_all(&self) {
        for line in self.restores() {
            let ran = self.sandbox.run(&line);
            assert!(matches!(ran.status, Some(0 | 3)), "{}", ran.stderr);
        }
        for (path, file) in self.files_in("w") {
            assert!(
                file == self.originals[id_of(&file)].bytes,
                "{path} is not its original"
            );
        }
    }

    fn kill(&mut self, line: &str) {
        let mut child = self
            .sandbox
            .command(BINARY)
            .args(line.split(' '))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_micros(self.random.u64(10_000..150_000)));
        child.kill().unwrap();
        child.wait().unwrap();
    }

    fn step(&mut self) {
        let sync = format!("convert w out --sync {OPTIONS}");
        match self.random.u8(..8) {
            0 | 1 => {
                self.sandbox.run(&self.repair()).succeeds();
                self.check_labels("w", |_| false);
                self.sandbox.run("inspect w --check").succeeds();
            }
            2 => {
                self.sandbox.run(&sync).succeeds();
                self.check_labels("out", |_| false);
            }
            3 => self.restore_all(),
            4 => self.kill(&self.repair()),
            5 => {
                let line = self.random.choice(self.restores()).unwrap_or(sync);
                self.kill(&line);
            }
            _ => self.rival_writes(),
        }
        self.check_labels("w", is_hybrid);
        self.check_originals_are_kept();
    }

    fn check_labels(&self, root: &str, is_hybrid: impl Fn(&Bytes) -> bool) {
        let mut ids = Vec::new();
        for (path, file) in self.files_in(root) {
            let rows = read_plain(&file);
            let labels = &self.originals[id_of(&file)].labels;
            let expected: Vec<i64> = labels
                .iter()
                .map(|label| day_number(*label, is_hybrid(&file)))
                .collect();
            assert_eq!(values(&rows["day"]), expected, "{root}/{path}");
            assert_eq!(
                values(&rows["at"]),
                Vec::from_iter(expected.iter().map(|day| day * DAY + 1)),
                "{root}/{path}"
            );
            ids.push(id_of(&file));
        }
        ids.sort_unstable();
        assert_eq!(
            ids,
            Vec::from_iter(BTreeSet::from_iter(self.live.values().copied())),
            "the files of {root}"
        );
    }

    fn check_originals_are_kept(&self) {
        let everything: BTreeSet<Vec<u8>> = ["w", "saved"]
            .into_iter()
            .flat_map(|root| self.sandbox.tree(root).into_values())
            .collect();
        for (path, id) in &self.live {
            assert!(
                everything.contains(self.originals[*id].bytes.as_ref()),
                "the original of {path} is lost"
            );
        }
    }
}

fn id_of(file: &Bytes) -> usize {
    values(&read_plain(file)["id"])[0].try_into().unwrap()
}

#[test]
fn the_oracle_has_the_days_that_spark_has() {
    assert_eq!(day_number((1, 1, 1), true), i64::from(HYBRID_DAY));
    assert_eq!(day_number((1, 1, 1), false), i64::from(PROLEPTIC_DAY));
    assert_eq!(day_number((1970, 1, 1), true), 0);
}

#[test]
fn every_row_keeps_its_label_and_every_original_can_be_had_back() {
    let count = std::env::var("WAREHOUSES").map_or(5, |count| count.parse().unwrap());
    for seed in 0..count {
        println!("seed {seed}");
        let mut warehouse = Warehouse::new(seed);
        for _ in 0..STEPS {
            warehouse.step();
        }
        warehouse.restore_all();
    }
}
