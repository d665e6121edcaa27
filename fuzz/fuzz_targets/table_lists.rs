//! Any list of tables is parsed or refused. It is not opened, since its locations could be any directory of this machine.
#![no_main]

mod support;

use parquet_rebase::dataset::TableList;

libfuzzer_sys::fuzz_target!(|text: &str| {
    support::check(text.parse::<TableList>());
});
