//! What the name of a Parquet file's writer tells about the file.

/// The application name of Java's Parquet library, which Spark and Hive write with.
pub const PARQUET_MR: &str = "parquet-mr";

/// A footer's `created_by`, such as `parquet-mr version 1.10.1 (build a89df8f)`.
#[derive(Clone, Copy, Debug)]
pub struct CreatedBy<'a>(&'a str);

impl<'a> CreatedBy<'a> {
    pub fn new(text: Option<&'a str>) -> Self {
        Self(text.unwrap_or(""))
    }

    /// The first word, which names the program.
    pub fn application(self) -> &'a str {
        self.0.split(' ').next().unwrap_or("")
    }

    /// Whether the writer is Java's library, or goes by its name as Trino's `parquet-mr-trino` does.
    ///
    /// Hive takes the INT96 of these writers for instants in UTC, and that of all others for wall clocks.
    pub fn is_like_parquet_mr(self) -> bool {
        self.0.starts_with(PARQUET_MR)
    }

    /// Whether it is one of the names that our conversions write under.
    pub fn may_be_us(self) -> bool {
        self.application() == "parquet-rs" || self.0.contains("parquet-rebase")
    }

    pub fn is_trino(self) -> bool {
        self.0.starts_with("parquet-mr-trino")
    }

    /// Whether the writer is Java's library in a release before `version`. The oldest releases give no version.
    pub fn is_parquet_mr_before(self, version: [u32; 3]) -> bool {
        if self.application() != PARQUET_MR {
            return false;
        }
        match self.0.strip_prefix("parquet-mr version ") {
            Some(rest) => parse_version(rest).is_some_and(|own| own < version),
            None => true,
        }
    }

    /// parquet-cpp compared the bytes of decimals wrongly until its release 4, when it had another name.
    pub fn misorders_decimals(self) -> bool {
        match self.0.strip_prefix("parquet-cpp-arrow version ") {
            Some(rest) => parse_version(rest).is_none_or(|own| own < [4, 0, 0]),
            None => self.application() == "parquet-cpp",
        }
    }
}

/// The first three numbers of a version such as `2.4.8` or `3.1-amzn-0`. A missing third is 0.
pub fn parse_version(text: &str) -> Option<[u32; 3]> {
    let numeric = text
        .trim()
        .split(|symbol: char| !symbol.is_ascii_digit() && symbol != '.')
        .next()?;
    let mut numbers = numeric.split('.').map(|number| number.parse().ok());
    let major = numbers.next()??;
    let minor = numbers.next()??;
    Some([major, minor, numbers.next().flatten().unwrap_or(0)])
}
