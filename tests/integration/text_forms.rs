//! Labels and predicates as text and back.

use parquet_rebase::calendar::Label;

use crate::support::*;

#[test]
fn a_label_gives_its_parts_and_sorts_by_time() {
    let instant = Label::instant(i128::from(PROLEPTIC_MICROS) * 1000);
    let wall_clock = instant.in_zone(&zone(LOS_ANGELES)).unwrap();
    assert_eq!(wall_clock.year_month_day(), (1001, 1, 1));
    assert_eq!(wall_clock.hour_minute_second(), (1, 2, 3));
    assert_eq!(wall_clock.subsecond_nanos(), 123_456_000);
    assert!(instant.is_instant() && !wall_clock.is_instant() && !wall_clock.is_date());

    let first_day: Label = "0001-01-01".parse().unwrap();
    assert_eq!(first_day.days(), i64::from(PROLEPTIC_DAY));
    let in_order = [
        "-0001-12-31",
        "0001-01-01",
        "0001-01-01 00:00",
        "0001-01-01 00:00Z",
        "0001-01-02",
    ];
    assert!(
        in_order
            .map(|text| text.parse::<Label>().unwrap())
            .is_sorted_by(|earlier, later| earlier < later)
    );
}

#[cfg(feature = "predicate-sql")]
#[test]
fn a_predicate_displays_as_sql_that_parses_back() {
    use parquet_rebase::{Column, Literal, Predicate};

    let id = || Column::new("id");
    let cases = [
        (
            id().gt(1).or(id().lt_eq(-0.05)).and(!id().is_null()),
            r#"("id" > 1 OR "id" <= -0.05) AND "id" IS NOT NULL"#,
        ),
        (!id().between(1, 2), r#"NOT ("id" >= 1 AND "id" <= 2)"#),
        (
            !id().is_in([Literal::NULL, true.into()]),
            r#""id" NOT IN (NULL, TRUE)"#,
        ),
        (
            id().is_in(Vec::<i32>::new()).or(false.into()),
            r#""id" IN () OR FALSE"#,
        ),
        (id().lt(f64::INFINITY), r#""id" < 'inf'"#),
        (id().not_eq(vec![0_u8, 255]), r#""id" <> X'00FF'"#),
        (
            Column::new("a.\"b").field("or").eq("it's"),
            r#""a.""b"."or" = 'it''s'"#,
        ),
        (
            id().eq(Label::date(PROLEPTIC_DAY.into())),
            r#""id" = DATE '0001-01-01'"#,
        ),
        (
            id().eq(Label::instant(1000)),
            r#""id" = TIMESTAMP '1970-01-01 00:00:00.000001Z'"#,
        ),
    ];
    for (predicate, sql) in cases {
        assert_eq!(predicate.to_string(), sql);
        assert_eq!(sql.parse::<Predicate>().unwrap().to_string(), sql);
    }
}
