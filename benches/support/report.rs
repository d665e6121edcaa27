//! Times two ways of doing one job side by side, and prints their ratio as a table row.

use std::fmt;
use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;
const MIN_TIME: Duration = Duration::from_secs(4);

#[derive(Clone, Copy)]
pub enum Goal {
    /// Our cost over the baseline's.
    AtMost(f64),
    /// The baseline's cost over ours.
    FasterBy(f64),
    None,
}

impl Goal {
    fn is_met(self, cost_ratio: f64) -> bool {
        match self {
            Self::AtMost(limit) => cost_ratio <= limit,
            Self::FasterBy(factor) => cost_ratio * factor <= 1.0,
            Self::None => true,
        }
    }

    /// The ratio, the same way up as the goal.
    fn format_ratio(self, cost_ratio: f64) -> String {
        match self {
            Self::AtMost(_) | Self::None => format!("{cost_ratio:.2}×"),
            Self::FasterBy(_) => format!("{:.1}× faster", 1.0 / cost_ratio),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(f, "≤ {limit}×"),
            Self::FasterBy(factor) => write!(f, "≥ {factor}×"),
            Self::None => write!(f, "None"),
        }
    }
}

/// Whether the command line names this group of cases, or names none.
pub fn is_chosen(group: &str) -> bool {
    let names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    names.is_empty() || names.iter().any(|name| name == group)
}

pub fn heading(title: &str, baseline: &str) {
    println!("\n| {title} | Ours | {baseline} | Ratio | Goal |\n|---|--:|--:|--:|---|");
}

/// Prints the cost of both ways in `unit`. `cost_ratio` is ours over the baseline's.
pub fn row(case: &str, goal: Goal, [ours, baseline]: [f64; 2], unit: &str, cost_ratio: f64) {
    let ratio = goal.format_ratio(cost_ratio);
    let verdict = if goal.is_met(cost_ratio) {
        ""
    } else {
        ", missed"
    };
    println!("| {case} | {ours:.1} {unit} | {baseline:.1} {unit} | {ratio} | {goal}{verdict} |");
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed()
}

/// The best of 15 times in seconds, for each of two jobs that take turns.
pub fn best_in_turn<A, B>(mut first: impl FnMut() -> A, mut second: impl FnMut() -> B) -> [f64; 2] {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..15 {
        best[0] = best[0].min(timed(&mut first).as_secs_f64());
        best[1] = best[1].min(timed(&mut second).as_secs_f64());
    }
    best
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn in_millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// The two take turns, and swap places each round. The ratio is the median over the rounds, so
/// that a drift in the machine's speed cancels out.
pub fn compare(
    case: &str,
    goal: Goal,
    mut ours: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) {
    let mut our_times = Vec::new();
    let mut baseline_times = Vec::new();
    let mut ratios = Vec::new();

    let start = Instant::now();
    let mut round = 0;
    while round < MIN_ROUNDS || start.elapsed() < MIN_TIME {
        if round % 2 == 0 {
            baseline_times.push(in_millis(baseline()));
            our_times.push(in_millis(ours()));
        } else {
            our_times.push(in_millis(ours()));
            baseline_times.push(in_millis(baseline()));
        }
        ratios.push(our_times[round] / baseline_times[round]);
        round += 1;
    }

    let times = [median(our_times), median(baseline_times)];
    row(case, goal, times, "ms", median(ratios));
}
