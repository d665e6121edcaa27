//! Converts, verifies or restores the tables of a list. Each of their parts is treated as a directory that was named itself.

mod mirror;
mod parts;
mod proof;
mod repair;
