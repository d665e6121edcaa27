//! Times two ways of doing one job side by side, and prints their ratio as a table row.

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

pub fn row(case: &str, goal: Goal, [ours, baseline]: [f64; 2], unit: &str, cost_ratio: f64) {
    let (ratio, goal, is_met) = match goal {
        Goal::AtMost(limit) => (
            format!("{cost_ratio:.2}×"),
            format!("≤ {limit}×"),
            cost_ratio <= limit,
        ),
        Goal::None => (format!("{cost_ratio:.2}×"), "None".to_owned(), true),
        Goal::FasterBy(factor) => (
            format!("{:.1}× faster", 1.0 / cost_ratio),
            format!("≥ {factor}×"),
            cost_ratio * factor <= 1.0,
        ),
    };
    let verdict = if is_met { "" } else { ", missed" };
    println!("| {case} | {ours:.1} {unit} | {baseline:.1} {unit} | {ratio} | {goal}{verdict} |");
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed()
}

/// The two take turns, and swap places each round. The ratio is the median over the rounds, so drift cancels.
pub fn compare(
    case: &str,
    goal: Goal,
    mut ours: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) {
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < MIN_ROUNDS || start.elapsed() < MIN_TIME {
        let early = (rounds.len() % 2 == 0).then(&mut baseline);
        rounds.push(
            [ours(), early.unwrap_or_else(&mut baseline)].map(|time| time.as_secs_f64() * 1000.0),
        );
    }
    let median = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<f64> = rounds.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    row(
        case,
        goal,
        [median(|round| round[0]), median(|round| round[1])],
        "ms",
        median(|round| round[0] / round[1]),
    );
}
