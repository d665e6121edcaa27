//! The bar that shows how far a long run has come. It draws only if stderr is a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

pub fn bar(total_bytes: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(
        "{wide_bar} {binary_bytes} of {binary_total_bytes}, {eta} left",
    )?;
    Ok(ProgressBar::new(total_bytes).with_style(style))
}

pub fn show(bar: &ProgressBar, done: u64, total: u64) {
    // A conversion in place starts anew, at another speed, once it knows its files.
    if done == 0 {
        bar.set_length(total);
        bar.reset();
    }
    bar.set_position(done);
}
