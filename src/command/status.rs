//! How the command ends.

/// The exit status of the command.
pub type Status = u8;

pub const DONE: Status = 0;
pub const FAILED: Status = 1;
pub const FOUND_SOMETHING: Status = 3;

/// Ends the program as clap does for flags that do not go together.
pub fn wrong_usage(message: &str) -> ! {
    let message = format!("{message}\n\nFor more information, try '--help'.\n");
    clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
}
