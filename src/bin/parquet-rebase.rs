//! The `parquet-rebase` command. Its code is in the library, so that the Python package can offer it too.

fn main() -> std::process::ExitCode {
    parquet_rebase::__private::run_command(std::env::args_os()).into()
}
