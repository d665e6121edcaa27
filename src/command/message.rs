//! Text for people: safe for a terminal, and with the command's flags in place of the library's options.

use std::fmt::Display;
use std::io::Write;

use crate::Error;
use crate::dataset::Warning;

/// `text` without anything that would move the cursor or reverse the line.
pub fn escaped(text: impl Display) -> String {
    let mut safe = String::new();
    for symbol in text.to_string().chars() {
        if symbol.is_control()
            || matches!(symbol, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.extend(symbol.escape_default());
        } else {
            safe.push(symbol);
        }
    }
    safe
}

/// The flag for one of the library's options: `--time-zone` for `time_zone`.
pub fn flag(option: &str) -> String {
    format!("--{}", option.replace('_', "-"))
}

pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    match Error::find(error) {
        Some(ours) => ours.to_string_with(flag),
        None => error.to_string(),
    }
}

pub fn error(error: &(dyn std::error::Error + 'static)) {
    note(format_args!(
        "error: {}",
        describe(error).replace('\n', " ")
    ));
}

pub fn warning(warning: &Warning) {
    note(format_args!("warning: {}", warning.to_string_with(flag)));
}

/// One line on stderr. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", escaped(text));
}

/// `1 file` or `2 files`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |symbol: char| symbol.is_ascii_alphanumeric() || "/._-=:@".contains(symbol);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `512 B` or `1.50 MiB`.
pub fn size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string()
}

/// Each of `lines`, escaped and ended.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| escaped(line) + "\n").collect()
}
