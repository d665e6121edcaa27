//! Writes rows as a new table, in the directories that Spark would give them.

mod append;
mod directories;
mod file_writer;
mod job;
mod output_file;
mod partitioner;
mod sizes;
mod table_writer;

pub use file_writer::FileWriter;
pub use job::TableJob;
pub use output_file::OutputFile;
pub use table_writer::TableWriter;
