//! Finds the zones in which a table's legacy files can have been written, and decides on one if the rest give the same result.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use super::daily_pattern::DailyPattern;
use super::findings::TableFindings;
use crate::calendar::zone::TimeZone;
use crate::calendar::{Label, hybrid_to_proleptic_micros};
use crate::dataset::inspect::{MICROS_PER_SECOND, WriterClues};
use crate::dataset::words::counted;

/// Of the zones that fit equally well, these come first. Many have other names with the very same rules.
#[rustfmt::skip]
const COMMON: [&str; 42] = [
    "UTC", "America/New_York", "America/Chicago", "America/Los_Angeles", "America/Denver", "America/Phoenix",
    "America/Toronto", "America/Mexico_City", "America/Sao_Paulo", "America/Argentina/Buenos_Aires", "Europe/London",
    "Europe/Berlin", "Europe/Paris", "Europe/Amsterdam", "Europe/Madrid", "Europe/Rome", "Europe/Zurich", "Europe/Moscow",
    "Europe/Istanbul", "Europe/Kyiv", "Asia/Kolkata", "Asia/Shanghai", "Asia/Singapore", "Asia/Hong_Kong", "Asia/Tokyo",
    "Asia/Seoul", "Asia/Dubai", "Asia/Jerusalem", "Asia/Jakarta", "Australia/Sydney", "Africa/Johannesburg", "Pacific/Auckland",
    "Europe/Brussels", "Europe/Prague", "Europe/Belgrade", "Europe/Helsinki", "Africa/Lagos", "Africa/Nairobi",
    "Asia/Bangkok", "Asia/Riyadh", "Asia/Ho_Chi_Minh", "America/Panama",
];

/// The common zones, then those of cities, then old names and fixed offsets.
static ALL_ZONES: LazyLock<Vec<TimeZone>> = LazyLock::new(|| {
    const AREAS: [&str; 8] = [
        "Africa/",
        "America/",
        "Asia/",
        "Atlantic/",
        "Australia/",
        "Europe/",
        "Indian/",
        "Pacific/",
    ];

    let mut zones: Vec<TimeZone> = parquet_rebase_core::TimeZone::named()
        .into_iter()
        .map(TimeZone)
        .collect();
    // Only whole hours have a name of their own, such as Etc/GMT-8.
    let odd_offsets = zones
        .iter()
        .map(|zone| zone.ancient_offsets().legacy)
        .filter(|offset| offset % 3600 != 0);
    let odd_offsets: BTreeSet<i64> = odd_offsets.collect();
    zones.extend(
        odd_offsets
            .into_iter()
            .filter_map(|offset| TimeZone::resolve(&as_offset(offset))),
    );
    zones.sort_by_cached_key(|zone| {
        let name = zone.to_string();
        let rank = COMMON
            .iter()
            .position(|common| *common == name)
            .unwrap_or(COMMON.len());
        (rank, !AREAS.iter().any(|area| name.starts_with(area)))
    });
    zones
});

/// It is empty if no value of the table needs a zone.
#[derive(Debug, Default)]
pub(crate) struct ZoneSearch {
    /// For each cluster that wrote the table, the zones that fit it, the best first.
    by_writer: Vec<Vec<TimeZone>>,
    /// One for each cluster that wrote the table, or none if a question is open.
    pub decided: Vec<TimeZone>,
    /// By how much the candidates disagree on an ancient value.
    pub minutes_apart: i64,
    pub evidence: Vec<String>,
    /// Whether the caller gave a zone that the data speaks against.
    pub doubts_given: bool,
}

impl ZoneSearch {
    pub fn new(found: &TableFindings, given: &[TimeZone], trusts_given: bool) -> Self {
        let mut writers = found.writers.clone();
        // The files without a sentinel are taken to be from the cluster of the others, if there is just one.
        if let [first, second] = &mut writers[..]
            && (first.offsets.is_empty() || second.offsets.is_empty())
        {
            first.merge(std::mem::take(second));
        }
        writers.retain(|clues| clues.ancient_range.is_some());

        let mut search = Self::default();
        let mut is_open = false;
        for clues in &writers {
            let (zones, is_well_founded) = search.narrow_down(clues, found);
            let among_given: Vec<&TimeZone> = given
                .iter()
                .filter(|zone| zones.contains(zone) && !zone.is_bare_offset())
                .collect();
            let agree = zones
                .iter()
                .all(|zone| zone.ancient_offsets() == zones[0].ancient_offsets());
            let decided = match (given, &among_given[..]) {
                ([only], _) if trusts_given => Some(only),
                (_, [only]) if clues.offsets.len() <= 1 => Some(*only),
                ([], _) if is_well_founded && agree => zones.first().copied(),
                _ => None,
            };
            if decided.is_none() {
                is_open = true;
                search.minutes_apart = search.minutes_apart.max(minutes_apart(&zones, clues));
            }
            if !given.is_empty() {
                search.doubts_given |= decided.is_none();
                search.evidence.push(match decided {
                    Some(zone) => format!("{zone} was given."),
                    None if given.iter().any(TimeZone::is_bare_offset) => {
                        "A fixed offset was given, but few writers ran at one.".to_owned()
                    }
                    None => "No single zone that was given fits.".to_owned(),
                });
            }
            search.decided.extend(
                decided
                    .filter(|zone| !search.decided.contains(zone))
                    .cloned(),
            );
            search
                .by_writer
                .push(decided.into_iter().chain(zones).cloned().collect());
        }
        if writers.len() > 1 {
            is_open |=
                writers.iter().any(|clues| clues.offsets.is_empty()) && search.decided.len() > 1;
            search.evidence.push("The files come from more than one zone. Give them all, and each file takes the one that its sentinels fit.".to_owned());
        }
        if is_open {
            search.decided.clear();
            let zones = counted(search.candidates().len() as u64, "zone");
            let minutes = counted(search.minutes_apart.unsigned_abs(), "minute");
            search.evidence.push(format!(
                "{zones} fit, which put an ancient value up to {minutes} apart."
            ));
        } else if given.is_empty() && !writers.is_empty() {
            search
                .evidence
                .push("All zones that fit give the same result.".to_owned());
        }
        search
    }

    pub fn is_needed(&self) -> bool {
        !self.by_writer.is_empty()
    }

    /// The best zone for each cluster.
    pub fn likeliest(&self) -> impl Iterator<Item = &TimeZone> {
        self.by_writer.iter().filter_map(|zones| zones.first())
    }

    /// The names of all zones that fit, the best first.
    pub fn candidates(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let zones = self.likeliest().chain(self.by_writer.iter().flatten());
        zones
            .filter(|zone| seen.insert(*zone))
            .map(ToString::to_string)
            .collect()
    }

    /// The zones that fit one writer, the best first, and whether a sentinel is among the reasons.
    fn narrow_down(
        &mut self,
        clues: &WriterClues,
        found: &TableFindings,
    ) -> (Vec<&'static TimeZone>, bool) {
        for (offset, sentinel) in &clues.offsets {
            self.evidence.push(format!(
                "{sentinel} is stored at the midnight of a zone whose standard offset is {}.",
                as_offset(*offset)
            ));
        }
        for offset in &clues.offsets_in_9999 {
            self.evidence.push(format!(
                "9999-12-31 is stored at the offset {}.",
                as_offset(*offset)
            ));
        }
        let mut zones = clues.fitting(&ALL_ZONES);
        // Any program may have set 9999-12-31 in UTC, wherever the cluster ran.
        let has_sentinel = !zones.is_empty()
            && (!clues.offsets.is_empty()
                || clues.offsets_in_9999.iter().any(|offset| *offset != 0));
        if !has_sentinel {
            let fitting = std::mem::replace(&mut zones, ALL_ZONES.iter().collect());
            zones.sort_by_cached_key(|zone| !fitting.contains(zone));
            self.evidence
                .push("No sentinel shows the offset, so no zone can be ruled out.".to_owned());
        }

        let mut allowed = Vec::new();
        let mut patterns = Vec::new();
        for (column, sample) in &clues.samples {
            let Some(pattern) = DailyPattern::find(sample, &zones) else {
                continue;
            };
            let (best, fit) = pattern.best;
            // Values at a sentinel's own time, in its own column, were entered as it was. Others may come from another zone.
            let is_like_sentinel =
                fit.is_midnight() && clues.columns_with_sentinels.contains(column);
            let is_proof = match fit.changes_offset {
                true => fit.is_midnight() || !pattern.is_midnight_in_any(&ALL_ZONES),
                false => is_like_sentinel && best.ancient_offsets().legacy != 0,
            };
            if has_sentinel && is_proof {
                let is_allowed =
                    |zone: &&TimeZone| pattern.allows(zone) || (is_utc(zone) && !is_like_sentinel);
                allowed.push(zones.iter().copied().filter(is_allowed).collect());
            }
            if is_proof || fit.is_midnight() {
                let (hour, minute, second) =
                    Label::wall_clock(i128::from(fit.time) * 1_000_000_000).hour_minute_second();
                let season = if fit.changes_offset {
                    "with and without daylight saving time"
                } else {
                    "all at one offset"
                };
                self.evidence.push(format!("On {} sampled days, {column:?} is at {hour:02}:{minute:02}:{second:02} in {best}, {season}.", fit.days));
                patterns.push(pattern);
            }
        }
        keep_allowed(&mut zones, &allowed);
        zones.sort_by_cached_key(|zone| {
            Reverse(
                patterns
                    .iter()
                    .map(|pattern| pattern.score(zone))
                    .sum::<usize>(),
            )
        });

        let named = self.named_by_newer_files(&zones, found);
        if has_sentinel {
            keep_allowed(&mut zones, &named);
        }
        zones.sort_by_cached_key(|zone| {
            (
                !found.recorded_zones.contains(&zone.to_string()),
                !named.iter().any(|named| named.contains(zone)),
            )
        });
        (zones, has_sentinel && clues.offsets.len() <= 1)
    }

    /// For each sign of a place in a newer file, those of `zones` that it fits. UTC is none, as clusters often move to it.
    fn named_by_newer_files(
        &mut self,
        zones: &[&'static TimeZone],
        found: &TableFindings,
    ) -> Vec<Vec<&'static TimeZone>> {
        let mut named = Vec::new();
        let mut add = |fits: &dyn Fn(&TimeZone) -> bool, sentence: &dyn Fn(&TimeZone) -> String| {
            let fitting: Vec<&TimeZone> = zones.iter().copied().filter(|zone| fits(zone)).collect();
            if let Some(first) = fitting.first() {
                self.evidence.push(sentence(first));
                named.push(fitting);
            }
        };
        for recorded in found
            .recorded_zones
            .iter()
            .filter_map(|name| TimeZone::resolve(name))
        {
            if !is_utc(&recorded) && !recorded.is_bare_offset() {
                add(
                    &|zone| zone.ancient_offsets() == recorded.ancient_offsets(),
                    &|_| format!("Another file of the table records {recorded}."),
                );
            }
        }
        for offset in &found.local_mean_times {
            add(
                &|zone| zone.ancient_offsets().earliest == *offset,
                &|zone| {
                    format!(
                        "A newer file of the table holds 0001-01-01 in the local mean time of {zone}."
                    )
                },
            );
        }
        named
    }

    /// Puts first the zones that other tables were found to be in. That is a hint, and decides nothing.
    pub fn prefer(&mut self, of_other_tables: &HashSet<TimeZone>) {
        for zones in self
            .by_writer
            .iter_mut()
            .filter(|_| self.decided.is_empty())
        {
            if let Some(position) = zones.iter().position(|zone| of_other_tables.contains(zone)) {
                zones[..=position].rotate_right(1);
                self.evidence
                    .push(format!("Another table was written in {}.", zones[0]));
            }
        }
    }
}

/// Keeps the zones that all of `allowed` have, or if they contradict each other, those that any has.
fn keep_allowed<'a>(zones: &mut Vec<&'a TimeZone>, allowed: &[Vec<&'a TimeZone>]) {
    let is_in_all = |zone: &&TimeZone| allowed.iter().all(|allowed| allowed.contains(zone));
    if zones.iter().any(is_in_all) {
        zones.retain(is_in_all);
    } else {
        zones.retain(|zone| allowed.iter().any(|allowed| allowed.contains(zone)));
    }
}

fn is_utc(zone: &TimeZone) -> bool {
    let offsets = zone.ancient_offsets();
    offsets.legacy == 0 && offsets.earliest == 0
}

fn minutes_apart(zones: &[&TimeZone], clues: &WriterClues) -> i64 {
    let spread = |stored: i64| {
        let results = || {
            zones
                .iter()
                .map(|zone| hybrid_to_proleptic_micros(stored, zone))
        };
        Some(results().max()? - results().min()?)
    };
    let micros = clues
        .ancient_range
        .and_then(|(least, greatest)| spread(least).max(spread(greatest)));
    micros
        .unwrap_or(0)
        .unsigned_abs()
        .div_ceil(60 * MICROS_PER_SECOND.unsigned_abs()) as i64
}

fn as_offset(seconds: i64) -> String {
    let minutes = seconds.abs() / 60;
    format!(
        "{}{:02}:{:02}",
        if seconds < 0 { '-' } else { '+' },
        minutes / 60,
        minutes % 60
    )
}
