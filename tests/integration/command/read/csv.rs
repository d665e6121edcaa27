//! Rows for a spreadsheet.

use parquet_rebase::arrow::array::StringArray;

use super::*;

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let texts = [
        Some("=1+1"),
        Some(" @x"),
        Some("-2"),
        Some("a;\"b\"\n"),
        Some(""),
        None,
    ];
    let rows = batch([
        (
            "+text",
            std::sync::Arc::new(StringArray::from(texts.to_vec())) as _,
        ),
        ("number", ints(-1..5)),
    ]);
    let sandbox = Sandbox::new();
    sandbox.put("f", store(&rows, unmarked()));
    let guarded = "'+text,number\n'=1+1,-1\n' @x,0\n'-2,1\n\"a;\"\"b\"\"\n\",2\n\"\",3\n,4\n";
    assert_eq!(sandbox.run("cat f --format csv").succeeds(), guarded);
    assert_eq!(
        sandbox.run("cat f --format csv --raw-cells").succeeds(),
        guarded.replace('\'', "")
    );
    assert!(
        sandbox
            .run("cat f --format csv --columns +text")
            .succeeds()
            .ends_with("\n\"\"\n\"\"\n")
    );
}

#[test]
fn instants_are_wall_clocks_and_their_zone_goes_to_stderr() {
    let sandbox = Sandbox::new();
    sandbox.put("f", store(&batch([("at", micros([0]))]), unmarked()));
    let ran = sandbox.run("cat f --format csv").exits(0, &["Asia/Tokyo"]);
    assert_eq!(ran.stdout, "at\n1970-01-01 09:00:00\n");
    sandbox
        .run("convert f out.CSV --to corrected")
        .exits(1, &["out.CSV", "--format csv"]);
}
