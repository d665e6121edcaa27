//! How one file is read: with the options in its table's line, and of several zones in the one that its sentinels fit.

use super::writer_clues::WriterClues;
use crate::dataset::file::ReadSettings;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};

impl DataFile {
    /// With several zones, this inspects the file. It fails if the file needs a zone, and fits none of them or several.
    pub(crate) fn read_settings(
        &self,
        of_run: &ReadSettings,
        threads: usize,
    ) -> Result<ReadSettings> {
        let mut reading = self.listed_settings(of_run)?;
        self.choose_zone(&mut reading, threads)?;
        Ok(reading)
    }

    pub(crate) fn listed_settings(&self, of_run: &ReadSettings) -> Result<ReadSettings> {
        match &self.naming {
            Some(naming) => naming.settings.apply_to(of_run),
            None => Ok(of_run.clone()),
        }
    }

    /// For a caller that can go on without a zone. A file that cannot be read fails later, with its own error.
    pub(crate) fn with_any_zone_that_fits(
        &self,
        mut reading: ReadSettings,
        threads: usize,
    ) -> ReadSettings {
        _ = self.choose_zone(&mut reading, threads);
        reading
    }

    fn choose_zone(&self, reading: &mut ReadSettings, threads: usize) -> Result<()> {
        let zones = std::mem::take(&mut reading.time_zones);
        if zones.is_empty() {
            return Ok(());
        }
        let report = self.inspect(&reading.rebase, threads)?;
        let clues = WriterClues::of(&report);
        let problem = match clues.fitting(&zones)[..] {
            [zone] => {
                reading.rebase.time_zone = Some(zone.clone());
                return Ok(());
            }
            _ if clues.ancient_range.is_none() => return Ok(()),
            [] => "its sentinels fit none of the given zones",
            _ => "it has no sentinel that fits just one of the given zones",
        };
        let names: Vec<String> = zones.iter().map(ToString::to_string).collect();
        let message = format!(
            "its ancient timestamps need a zone, but {problem} ({})",
            names.join(", ")
        );
        Err(Error::new(ErrorKind::MissingTimeZone, message)
            .with_advice(
                "choose its files with `include`, and set `time_zone` to their writer's alone",
            )
            .in_file(self.path()))
    }
}
