//! `cat` and `sql`.

mod cat;
mod csv;
mod directories;
mod live_files;
mod other_writers;
mod schema_evolution;
#[cfg(feature = "datafusion")]
mod sql;
mod wall_clocks;

use super::*;
