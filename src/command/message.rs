//! Text for people: safe for a terminal, and with the command's flags in place of the library's options.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;

use crate::Error;
use crate::dataset::Warning;
use crate::dataset::store::may_be_a_secret_url;
pub(crate) use crate::dataset::words::{counted, escaped};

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

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |symbol: char| symbol.is_ascii_alphanumeric() || "/._-=:@,".contains(symbol);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The `arguments` as a line for a shell, without the values of the settings of stores, which may be secret.
pub fn command_line(arguments: &[OsString]) -> String {
    const FLAG: &str = "--storage-option";
    let mut words = vec![env!("CARGO_PKG_NAME").to_owned()];
    for pair in arguments.windows(2) {
        let word = pair[1].to_string_lossy();
        let (flag, setting) = match word
            .strip_prefix(FLAG)
            .and_then(|rest| rest.strip_prefix('='))
        {
            Some(setting) => (format!("{FLAG}="), Some(setting)),
            None => (String::new(), (pair[0] == FLAG).then_some(word.as_ref())),
        };
        words.push(match setting {
            Some(setting) => format!(
                "{flag}{}=VALUE",
                shell_word(setting.split_once('=').unwrap_or_default().0)
            ),
            None if may_be_a_secret_url(&word) => "URL".to_owned(),
            None => shell_word(&word),
        });
    }
    words.join(" ")
}

/// `512 B` or `1.50 MiB`.
pub fn size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string()
}

/// Each of `lines`, escaped and ended.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| escaped(line) + "\n").collect()
}
