//! Random predicates on random files whose values lie where rebasing jumps.

use bytes::Bytes;
use fastrand::Rng;
use parquet_rebase::arrow::array::ArrayRef;
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use parquet_rebase::*;

use super::{ids, instant_of_micros};
use crate::calendar::Measured;
use crate::support::*;

const FILES: u64 = 400;
const ROWS: i32 = 120;
const PREDICATES_PER_FILE: usize = 8;
const PREDICATE_DEPTH: u32 = 2;
/// The measured jumps start with two lines for days. The lines for zones follow.
const FIRST_ZONE_LINE: usize = 2;
const SECOND: i64 = 1_000_000;

/// How the tested column is stored.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Date,
    Millis,
    Micros,
    Int96,
}

impl Storage {
    const ALL: [Self; 4] = [Self::Date, Self::Millis, Self::Micros, Self::Int96];

    fn column(self, instants: Vec<Option<i64>>) -> ArrayRef {
        match self {
            Self::Date => {
                let day_of = |at: i64| (at / DAY) as i32;
                days(instants.into_iter().map(|at| at.map(day_of)))
            }
            Self::Millis => {
                let millis = DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()));
                cast(&micros(instants), &millis).unwrap()
            }
            Self::Micros | Self::Int96 => micros(instants),
        }
    }

    /// The literal for a number of the column.
    fn label(self, value: i64) -> Label {
        match self {
            Self::Date => Label::date(value),
            Self::Millis => instant_of_micros(value * 1000),
            Self::Micros | Self::Int96 => instant_of_micros(value),
        }
    }
}

/// A predicate, and its answer for each row. `None` is SQL's unknown.
struct Answered {
    predicate: Predicate,
    answers: Vec<Option<bool>>,
}

impl Answered {
    fn matching_ids(&self) -> Vec<i64> {
        let mut ids = Vec::new();
        for (id, answer) in self.answers.iter().enumerate() {
            if *answer == Some(true) {
                ids.push(id as i64);
            }
        }
        ids
    }
}

fn sql_and((left, right): (Option<bool>, Option<bool>)) -> Option<bool> {
    match (left, right) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        (Some(true), Some(true)) => Some(true),
        _ => None,
    }
}

fn sql_or((left, right): (Option<bool>, Option<bool>)) -> Option<bool> {
    match (left, right) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (Some(false), Some(false)) => Some(false),
        _ => None,
    }
}

fn sql_not(answer: Option<bool>) -> Option<bool> {
    answer.map(|holds| !holds)
}

/// Comparisons under at most `depth` levels of AND, OR and NOT.
fn random_predicate(
    rng: &mut Rng,
    column: &[Option<i64>],
    storage: Storage,
    depth: u32,
) -> Answered {
    let is_nested = depth > 0 && rng.bool();
    if !is_nested {
        return random_comparison(rng, column, storage);
    }

    let left = random_predicate(rng, column, storage, depth - 1);
    let right = random_predicate(rng, column, storage, depth - 1);
    match rng.u8(..3) {
        0 => Answered {
            predicate: left.predicate.and(right.predicate),
            answers: std::iter::zip(left.answers, right.answers)
                .map(sql_and)
                .collect(),
        },
        1 => Answered {
            predicate: left.predicate.or(right.predicate),
            answers: std::iter::zip(left.answers, right.answers)
                .map(sql_or)
                .collect(),
        },
        _ => Answered {
            predicate: !left.predicate,
            answers: left.answers.into_iter().map(sql_not).collect(),
        },
    }
}

/// Two or more numbers that are in `column`, or one away from a number that is.
fn random_operands(rng: &mut Rng, column: &[Option<i64>]) -> Vec<i64> {
    let mut operands = Vec::new();
    for _ in 0..rng.usize(2..12) {
        let value = rng.choice(column).unwrap().unwrap_or(0);
        let miss = rng.choice([-1, 0, 0, 0, 1]).unwrap();
        operands.push(value + miss);
    }
    operands
}

fn random_comparison(rng: &mut Rng, column: &[Option<i64>], storage: Storage) -> Answered {
    let operands = random_operands(rng, column);
    let first = operands[0];
    let second = operands[1];
    let label = |value| storage.label(value);
    let answered = |predicate, test: &dyn Fn(i64) -> bool| Answered {
        predicate,
        answers: column.iter().map(|value| value.map(test)).collect(),
    };

    let c = Column::new("c");
    match rng.u8(..8) {
        0 | 1 => answered(c.eq(label(first)), &|value| value == first),
        2 => answered(c.lt(label(first)), &|value| value < first),
        3 => answered(c.gt(label(first)), &|value| value > first),
        4 => {
            let between = c.between(label(first), label(second));
            answered(between, &|value| (first..=second).contains(&value))
        }
        5 => answered(c.not_eq(label(first)), &|value| value != first),
        6 => {
            let is_in = c.is_in(operands.iter().copied().map(label));
            answered(is_in, &|value| operands.contains(&value))
        }
        _ => Answered {
            predicate: c.is_null(),
            answers: column.iter().map(|value| Some(value.is_none())).collect(),
        },
    }
}

/// Stored instants around the points where rebasing jumps: leap days, the 1582 gap, and the end
/// of local mean time. One in twelve is null, and three columns in four are sorted.
fn random_instants(rng: &mut Rng, jumps: &[(i64, i64)]) -> Vec<Option<i64>> {
    let (one_of_the_last_jumps, _) = jumps[jumps.len() - rng.usize(1..5)];
    let (any_jump, _) = *rng.choice(jumps).unwrap();

    let mut instants = Vec::new();
    for _ in 0..ROWS {
        let step = rng.choice([1, 60 * SECOND, DAY / 24, DAY / 2]).unwrap();
        if rng.u8(..12) == 0 {
            instants.push(None);
        } else {
            let jump = rng.choice([one_of_the_last_jumps, any_jump]).unwrap() * SECOND;
            instants.push(Some(jump + rng.i64(-4..=4) * step));
        }
    }
    if rng.u8(..4) > 0 {
        instants.sort();
    }
    instants
}

fn random_layout(rng: &mut Rng) -> WriterPropertiesBuilder {
    let statistics = [
        EnabledStatistics::None,
        EnabledStatistics::Chunk,
        EnabledStatistics::Page,
        EnabledStatistics::Page,
    ];
    // With this key and this writer, INT96 is known to hold whole microseconds, so its bloom
    // filters are probed.
    marked(&[("org.apache.spark.sql.parquet.row.metadata", "{}")])
        .set_created_by("parquet-mr version 1.15.0".to_owned())
        .set_max_row_group_row_count(Some(rng.usize(4..130)))
        .set_data_page_row_count_limit(rng.usize(1..9))
        .set_write_batch_size(1)
        .set_statistics_enabled(rng.choice(statistics).unwrap())
        .set_bloom_filter_max_ndv(200)
        .set_bloom_filter_enabled(rng.bool())
}

/// A file of the columns `id` and `c`, and the zone around whose jumps `c` lies.
struct RandomFile {
    bytes: Bytes,
    zone: TimeZone,
}

impl RandomFile {
    fn new(rng: &mut Rng, measured: &Measured, storage: Storage) -> Self {
        let column = storage.column(random_instants(rng, &measured.jumps));
        let rows = batch([("id", ints(0..ROWS)), ("c", column)]);

        // Neither writer rebases, so the stored numbers are the ones that were drawn.
        let bytes = match storage {
            Storage::Int96 => int96_with_bounds(&numbers(&rows["c"]), random_layout(rng)),
            _ => write_with(&rows, WriteOptions::new(), random_layout(rng)).unwrap(),
        };
        Self {
            bytes,
            zone: zone(&measured.subjects[0]),
        }
    }

    fn options(&self, mode: RebaseMode) -> ReadOptions {
        ReadOptions::new()
            .with_ignore_footer(true)
            .with_time_zone(self.zone.clone())
            .with_datetime_rebase_mode(mode)
            .with_int96_rebase_mode(mode)
    }

    fn full_scan(&self, mode: RebaseMode) -> Vec<Option<i64>> {
        let rows = read_with(&self.bytes, self.options(mode)).unwrap();
        numbers(&rows["c"])
    }

    fn ids_by_sync_reader(&self, mode: RebaseMode, predicate: &Predicate) -> Result<Vec<i64>> {
        let builder = open(&self.bytes).with_rebase_options(self.options(mode));
        ids(builder.unwrap(), predicate.clone())
    }

    fn ids_by_push_decoder(&self, mode: RebaseMode, predicate: &Predicate) -> Vec<i64> {
        let builder = push_builder(&self.bytes)
            .with_rebase_options(self.options(mode))
            .unwrap()
            .with_predicate(predicate.clone())
            .unwrap();
        column_of(&decode_pushed(&self.bytes, builder), "id")
    }
}

/// The proleptic and the stored number of each row in which they differ.
fn ambiguous_values(rebased: &[Option<i64>], stored: &[Option<i64>]) -> Vec<[i64; 2]> {
    let mut ambiguous = Vec::new();
    for (rebased, stored) in std::iter::zip(rebased, stored) {
        if rebased != stored {
            ambiguous.push([rebased.unwrap(), stored.unwrap()]);
        }
    }
    ambiguous
}

#[test]
fn random_predicates_on_random_files_return_the_rows_of_a_full_scan() {
    let lines = crate::calendar::measured();
    for seed in 0..FILES {
        let rng = &mut Rng::with_seed(seed);
        let measured = &lines[rng.usize(FIRST_ZONE_LINE..lines.len())];
        let storage = Storage::ALL[seed as usize % Storage::ALL.len()];
        let file = RandomFile::new(rng, measured, storage);
        let rebased = file.full_scan(RebaseMode::Legacy);

        for _ in 0..PREDICATES_PER_FILE {
            let answered = random_predicate(rng, &rebased, storage, PREDICATE_DEPTH);
            let expected = answered.matching_ids();
            let predicate = answered.predicate;

            let read = file.ids_by_sync_reader(RebaseMode::Legacy, &predicate);
            assert_eq!(read.unwrap(), expected, "seed {seed}: {predicate:?}");
            let pushed = file.ids_by_push_decoder(RebaseMode::Legacy, &predicate);
            assert_eq!(pushed, expected, "seed {seed}: {predicate:?}");
        }

        // A value that the calendars disagree on is refused, whichever reading is asked for.
        let stored = file.full_scan(RebaseMode::Corrected);
        if let Some(readings) = rng.choice(ambiguous_values(&rebased, &stored)) {
            for reading in readings {
                let predicate = Column::new("c").eq(storage.label(reading));
                let refusal = file.ids_by_sync_reader(RebaseMode::Exception, &predicate);
                let kind = refusal.unwrap_err().kind();
                assert_eq!(kind, ErrorKind::AncientValue, "seed {seed}");
            }
        }
    }
}
