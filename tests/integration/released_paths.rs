//! What a program may rely on in the types that the core defines or backs.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use parquet_rebase::{Direction, Error, ErrorKind, Reason, RebaseMode, TimeZone, TimeZoneSource};

fn is_a_plain_value<T: Copy + Debug + Eq + Hash + Send + Sync + UnwindSafe + RefUnwindSafe>(_: T) {}

fn text_of(value: impl Display) -> String {
    value.to_string()
}

#[test]
fn the_enums_keep_their_variants_in_their_order() {
    use Reason::*;

    is_a_plain_value((Direction::ToHybrid, OldSpark, TimeZoneSource::Footer));
    assert_eq!(
        [Direction::ToProleptic, Direction::ToHybrid].map(|value| value as u8),
        [0, 1]
    );
    let sources = [
        TimeZoneSource::Footer,
        TimeZoneSource::Options,
        TimeZoneSource::Fallback,
    ];
    assert_eq!(sources.map(|value| value as u8), [0, 1, 2]);
    let reasons = [
        FooterIgnored,
        SparkVersion,
        Options,
        LegacyKey,
        OldSpark,
        HiveKeys,
        ProlepticWriter,
        Unmarked,
        OldHive,
    ];
    assert_eq!(
        reasons.map(|value| value as u8),
        [0, 1, 2, 3, 4, 5, 6, 7, 8]
    );
    assert_eq!(text_of(Unmarked), "the file names no calendar");
}

#[test]
fn parsing_fails_with_this_crates_error() {
    let errors: [Error; 2] = [
        "Atlantis".parse::<TimeZone>().unwrap_err(),
        "julian".parse::<RebaseMode>().unwrap_err(),
    ];
    for error in errors {
        let carrier = parquet_rebase::arrow::error::ArrowError::from(error);
        assert_eq!(
            Error::find(&carrier).map(Error::kind),
            Some(ErrorKind::InvalidOption)
        );
    }
}

#[test]
fn the_source_of_an_error_keeps_its_type() {
    let error = Error::from(std::io::Error::from(std::io::ErrorKind::NotFound));
    assert!(
        std::error::Error::source(&error)
            .unwrap()
            .is::<std::io::Error>()
    );
}
