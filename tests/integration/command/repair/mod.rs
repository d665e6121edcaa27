//! `convert --in-place`.

#[cfg(target_os = "linux")]
mod attributes;
mod files;
mod lists;
#[cfg(unix)]
mod random_warehouses;
mod side_effects;
mod survey;
mod warehouses;
mod wrong_zones;

use super::*;
