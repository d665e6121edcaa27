//! Every integration test, in one binary. None needs a JVM.

#[cfg(feature = "avro")]
mod avro;
mod calendar;
#[cfg(feature = "cli")]
mod command;
mod compatibility;
mod copying_programs;
#[cfg(feature = "datafusion")]
mod datafusion;
mod drop_in;
mod nested;
#[cfg(feature = "dataset")]
mod new_files;
#[cfg(feature = "dataset")]
mod odd_files;
mod old_writers;
mod other_decoders;
mod paged_reads;
#[cfg(feature = "dataset")]
mod parallel_reads;
mod parallel_writer;
mod policy;
mod predicates;
mod prune_amounts;
mod prune_soundness;
mod push_decoder;
mod reader;
mod reader_errors;
mod sentinels;
mod spark_2_4;
mod stored_files;
#[cfg(feature = "object-store")]
mod stores;
mod support;
#[cfg(feature = "dataset")]
mod tasks;
mod text_forms;
mod writer;
mod writer_options;
mod zones;
