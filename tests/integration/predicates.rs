//! What a predicate means, for each type.

use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::calendar::Label;
use parquet_rebase::{Column, ErrorKind, Literal, Predicate};

use crate::support::*;

const NO_ROWS: [i64; 0] = [];

fn c() -> Column {
    Column::new("c")
}

fn number(text: &str) -> Literal {
    Literal::number(text).unwrap()
}

/// The rows that pass, in memory and from files where each row is a row group or a page of its own.
#[track_caller]
fn passing(column: &ArrayRef, predicate: Predicate) -> Vec<i64> {
    let rows = batch([("id", ints(0..column.len() as i32)), ("c", column.clone())]);
    let passes = predicate.evaluate(&rows).unwrap();
    let mut expected = Vec::new();
    for row in 0..column.len() {
        if passes.value(row) {
            expected.push(row as i64);
        }
    }

    let by_group = marked(&[]).set_max_row_group_row_count(Some(1));
    let by_page = marked(&[])
        .set_data_page_row_count_limit(1)
        .set_write_batch_size(1);
    for layout in [by_group, by_page, marked(&[])] {
        let properties = layout
            .set_bloom_filter_enabled(true)
            .set_bloom_filter_max_ndv(100);
        let file = store(&rows, properties);
        let builder = open(&file).with_predicate(predicate.clone()).unwrap();
        let found = collect(builder.build().unwrap()).unwrap();
        assert_eq!(values(&found["id"]), expected);
    }
    expected
}

#[test]
fn nulls_follow_sqls_logic() {
    let column: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), None, Some(3)]));
    assert_eq!(passing(&column, c().not_eq(1)), [2]);
    assert_eq!(passing(&column, !c().between(2, 3)), [0]);
    assert_eq!(passing(&column, c().is_null().or(c().gt_eq(3))), [1, 2]);
    assert_eq!(passing(&column, !c().is_null().or(c().gt(1))), [0]);
    assert_eq!(passing(&column, c().gt(0).or(c().gt(2))), [0, 2]);
    assert_eq!(passing(&column, c().is_in([Literal::NULL, 3.into()])), [2]);
    assert_eq!(
        passing(&column, !c().is_in([Literal::NULL, 3.into()])),
        NO_ROWS
    );
    assert_eq!(
        passing(&column, c().lt(Literal::NULL).or(c().gt(Literal::NULL))),
        NO_ROWS
    );
    assert_eq!(passing(&column, !Predicate::from(false)), [0, 1, 2]);
    assert_eq!(
        passing(
            &new_null_array(&DataType::Null, 2),
            c().eq(1).or(c().not_eq(1))
        ),
        NO_ROWS
    );
}

#[test]
fn numbers_compare_exactly_with_every_exact_type() {
    use DataType::*;
    for kind in [
        Int8,
        Int64,
        Decimal32(5, 2),
        Decimal64(12, 0),
        Decimal128(30, 3),
        Decimal256(38, 1),
    ] {
        let column = cast(&ints([-2, -1, 0, 100]), &kind).unwrap();
        assert_eq!(passing(&column, c().lt(-1.5)), [0], "{kind}");
        assert_eq!(
            passing(&column, c().lt_eq(number("-1.00001"))),
            [0],
            "{kind}"
        );
        assert_eq!(
            passing(&column, c().gt(number("-.00001"))),
            [2, 3],
            "{kind}"
        );
        assert_eq!(
            passing(
                &column,
                c().is_in([number("1e2"), number("-1.0"), number("0.00001")])
            ),
            [1, 3],
            "{kind}"
        );
        assert_eq!(
            passing(
                &column,
                c().between(number("-1e99"), f64::INFINITY)
                    .and(c().gt(f64::NEG_INFINITY))
            ),
            [0, 1, 2, 3]
        );
    }
    let unsigned: [ArrayRef; 2] = [
        Arc::new(UInt32Array::from(vec![1, u32::MAX])),
        Arc::new(UInt64Array::from(vec![1, u64::MAX])),
    ];
    for (column, greatest) in unsigned.iter().zip([u32::MAX.into(), u64::MAX]) {
        assert_eq!(passing(column, c().gt(1)), [1]);
        assert_eq!(passing(column, c().eq(greatest)), [1]);
    }
}

#[test]
fn nan_is_the_greatest_float_and_the_zeros_are_equal() {
    for kind in [DataType::Float32, DataType::Float64] {
        let column = cast(
            &Float64Array::from(vec![-0.1, -0.0, 0.0, f64::INFINITY, -f64::NAN]),
            &kind,
        )
        .unwrap();
        assert_eq!(passing(&column, c().eq(0)), [1, 2]);
        assert_eq!(passing(&column, c().eq(-0.1)), [0]);
        assert_eq!(passing(&column, c().gt(1e300)), [3, 4]);
        assert_eq!(passing(&column, c().eq("NaN")), [4]);
        assert_eq!(passing(&column, c().lt(f32::NAN)), [0, 1, 2, 3]);
    }
    let halves = cast(&Float32Array::from(vec![-2.0, 1.5]), &DataType::Float16).unwrap();
    assert_eq!(passing(&halves, c().eq(1.5)), [1]);
}

#[test]
fn text_compares_by_its_bytes_however_long() {
    let long = "z".repeat(100);
    let texts = StringArray::from(vec!["", "a", &long, "é"]);
    let dictionary = DataType::Dictionary(Box::new(DataType::Int8), Box::new(DataType::Utf8));
    for kind in [
        DataType::Utf8,
        DataType::Utf8View,
        DataType::Binary,
        dictionary,
    ] {
        let column = cast(&texts, &kind).unwrap();
        assert_eq!(passing(&column, c().gt("a")), [2, 3]);
        assert_eq!(passing(&column, c().lt("a")), [0]);
        assert_eq!(passing(&column, c().is_in([long.as_bytes(), b""])), [0, 2]);
    }
    let booleans: ArrayRef = Arc::new(BooleanArray::from(vec![true, false]));
    assert_eq!(passing(&booleans, c().lt(true)), [1]);
}

#[test]
fn a_literal_finer_than_its_column_lies_between_values() {
    for kind in [DataType::Date32, DataType::Date64] {
        let column = cast(&days([-1, 0, 1]), &kind).unwrap();
        assert_eq!(passing(&column, c().gt_eq("1969-12-31 00:01")), [1, 2]);
        assert_eq!(passing(&column, c().eq(Label::date(1))), [2]);
    }
    let millis = cast(
        &micros([-1000, 0]),
        &DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
    )
    .unwrap();
    assert_eq!(passing(&millis, c().lt(Label::instant(-1))), [0]);
    assert_eq!(passing(&millis, c().eq(Label::instant(1))), NO_ROWS);
    let zoneless: ArrayRef = Arc::new(TimestampSecondArray::from(vec![0, 60]));
    assert_eq!(
        passing(
            &zoneless,
            c().eq("1970-01-01 00:01").with_time_zone(zone("PST"))
        ),
        [1]
    );
    assert_mentions(
        c().eq(Label::instant(0))
            .evaluate(&batch([("c", zoneless)]))
            .unwrap_err(),
        &["without an offset"],
    );
}

#[test]
fn a_field_of_a_null_struct_is_null() {
    let (fields, parts, _) =
        StructArray::from(batch([("other", ints([7, 7])), ("Day", days([1, 1]))])).into_parts();
    let column: ArrayRef = Arc::new(StructArray::new(
        fields,
        parts,
        Some(vec![true, false].into()),
    ));
    assert_eq!(passing(&column, c().field("day").eq("1970-01-02")), [0]);
    assert_eq!(passing(&column, c().field("day").is_null()), [1]);
    assert_eq!(passing(&column, c().is_null()), [1]);
}

#[test]
fn a_predicate_that_does_not_fit_says_why() {
    let rows = batch([
        ("c", days([0])),
        ("at", micros([0])),
        ("aB", ints([0])),
        ("Ab", ints([0])),
    ]);
    let mut deep = c().is_null();
    for _ in 0..150 {
        deep = !c().is_null().and(deep);
    }
    let cases = [
        (Column::new("nope").is_null(), "choose from \"c\", \"at\""),
        (Column::new("ab").is_null(), "no such column"),
        (c().field("x").is_null(), "only structs"),
        (c().eq(5), "cannot be compared with 5; use a date"),
        (c().eq("1970-01-01T00:00Z"), "use a date"),
        (c().eq("1000-02-29"), "not a proleptic date"),
        (
            Column::new("at").eq("1970-01-01"),
            "has no UTC offset; give the filter a `time_zone`",
        ),
        (deep, "levels deep"),
    ];
    for (predicate, explanation) in cases {
        let error = predicate.evaluate(&rows).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidPredicate);
        assert_mentions(error, &[explanation]);
    }
    for text in ["", ".", "1.-5", ".-5", "1e", "x", &"9".repeat(40)] {
        assert!(Literal::number(text).is_err(), "{text}");
    }
}

fn nested(levels: usize) -> Predicate {
    let mut predicate = c().is_null();
    for _ in 1..levels {
        predicate = Predicate::from(true).and(predicate);
    }
    predicate
}

#[test]
fn a_predicate_may_be_200_levels_deep() {
    let rows = batch([("c", ints([0]))]);
    assert!(nested(200).evaluate(&rows).is_ok());
    assert!(nested(201).evaluate(&rows).is_err());
}

#[test]
fn the_error_for_an_unknown_column_lists_at_most_30_others() {
    let unknown = Column::new("s").field("t").is_null();
    for (width, is_cut) in [(29, false), (30, false), (31, true)] {
        let columns = (0..width).map(|number| (format!("c{number}"), ints([0])));
        let wide = RecordBatch::try_from_iter(columns).unwrap();

        let error = unknown.evaluate(&wide).unwrap_err();
        assert_eq!(error.column(), Some("s.t"));
        assert_eq!(error.to_string().ends_with("..."), is_cut);
    }
}

#[test]
fn an_error_that_passes_through_a_predicate_is_wrapped_once() {
    let file = store(
        &batch([("id", ints([1])), ("day", days([HYBRID_DAY]))]),
        unmarked(),
    );
    let builder = open(&file).with_predicate(Column::new("day").lt("2000-01-01"));
    let error = builder.unwrap().build().unwrap_err().to_string();
    assert_eq!(error.matches("External").count(), 1, "{error}");
}
