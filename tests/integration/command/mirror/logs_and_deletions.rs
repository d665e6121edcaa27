//! Nothing is changed behind a log, and nothing is removed that the mirror did not write.

use parquet_rebase::parquet::arrow::ArrowWriter;
use parquet_rebase::parquet::file::metadata::ParquetMetaDataReader;
use parquet_rebase::parquet::file::properties::WriterProperties;

use super::*;

#[cfg(unix)]
#[test]
fn a_log_owns_all_below_its_table_by_any_path() {
    for log in [
        "_delta_log/0.json",
        ".hoodie/x",
        "metadata/1.metadata.json",
        "_spark_metadata/0",
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .put(&format!("t/{log}"), "{}")
            .put("t/2019/Xq/a", legacy_row(1));
        sandbox.put("in/Xq/a", legacy_row(2));
        std::fs::create_dir(sandbox.path("out")).unwrap();
        std::os::unix::fs::symlink("t/2019", sandbox.path("link")).unwrap();
        std::os::unix::fs::symlink("../t/2019/Xq", sandbox.path("out/Xq")).unwrap();
        let before = sandbox.tree("t");
        for line in [
            "convert t/2019/Xq/a --in-place --no-backup",
            "convert t/2019 --in-place --no-backup",
            "convert link/Xq --in-place --no-backup",
            "convert in/Xq/a t/2019/Xq/a --overwrite",
            "convert in link --overwrite",
            "convert in out --overwrite",
            "convert in t/new",
            "convert in --in-place --backup t/saved",
            "convert out elsewhere",
        ] {
            sandbox.run(&format!("{line} --to corrected")).exits(1, &[]);
            assert_eq!(sandbox.tree("t"), before, "{log}: {line}");
        }
        let mut from_inside = sandbox.command(BINARY);
        from_inside.current_dir(sandbox.path("t/2019/Xq"));
        Ran::of(from_inside.args("convert a --in-place --no-backup --to corrected".split(' ')))
            .exits(1, &["whose log"]);
    }
}

#[test]
fn a_partition_finds_the_table_above_it() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/p=1/a", legacy_row(1))
        .put("t/_metadata", "summary");
    for line in [
        "t/p=1 --backup t/p=1.bak",
        "t/p=1 --backup t/_saved",
        "t/p=1/a --backup t/saved",
    ] {
        sandbox
            .run(&format!("convert {line} --in-place --to corrected"))
            .exits(1, &["overlaps the"]);
    }
    let mut from_inside = sandbox.command(BINARY);
    from_inside.current_dir(sandbox.path("t/p=1"));
    Ran::of(from_inside.args("convert . --in-place --no-backup --to corrected".split(' ')))
        .succeeds();
    assert!(!sandbox.path("t/_metadata").exists());
}

#[test]
fn sync_removes_only_what_its_stamp_proves_to_be_an_output() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a", legacy_row(1));
    sandbox.run("convert in out --to corrected").succeeds();
    let footer = ParquetMetaDataReader::new()
        .parse_and_finish(&sandbox.get("out/a"))
        .unwrap();
    let keys = footer.file_metadata().key_value_metadata().unwrap().clone();

    // Arrow's writers put a table's keys into the footer, and into their own schema there.
    let rows = batch([("id", ints([7]))]);
    let in_schema = keys
        .iter()
        .map(|pair| (pair.key.clone(), pair.value.clone().unwrap_or_default()));
    let schema = rows
        .schema()
        .as_ref()
        .clone()
        .with_metadata(std::collections::HashMap::from_iter(in_schema));
    let with_keys = || WriterProperties::builder().set_key_value_metadata(Some(keys.clone()));
    let mut by_arrow =
        ArrowWriter::try_new(Vec::new(), schema.into(), Some(with_keys().build())).unwrap();
    by_arrow.write(&rows).unwrap();
    let strays = [
        by_arrow.into_inner().unwrap().into(),
        store(
            &rows,
            with_keys().set_created_by("parquet-mr version 1.13.1".to_owned()),
        ),
        Bytes::from(std::fs::read("testdata/release-0.1.0-corrected-micros.parquet").unwrap()),
    ];
    for stray in strays {
        sandbox.put("out/stray", &stray);
        sandbox
            .run("convert in out --to corrected --sync")
            .exits(1, &["out/stray", "never removed"]);
        assert_eq!(sandbox.get("out/stray"), stray);
    }
}

#[test]
fn an_avro_decimal_that_arrow_cannot_hold_fails_only_if_it_is_read() {
    let wide = r#"{"type":"bytes","logicalType":"decimal","precision":77,"scale":38}"#;
    let day = r#"{"name":"day","type":{"type":"int","logicalType":"date"}}"#;
    let schema =
        format!(r#"{{"type":"record","name":"r","fields":[{day},{{"name":"n","type":{wide}}}]}}"#);
    let varint = |number: i64| {
        let mut rest = ((number << 1) ^ (number >> 63)) as u64;
        let mut bytes = Vec::new();
        while rest > 0x7f {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        [bytes, vec![rest as u8]].concat()
    };
    let sized = |bytes: &[u8]| [&varint(bytes.len() as i64), bytes].concat();
    let record = [varint(HYBRID_DAY.into()), sized(b"\x01\x02")].concat();
    let sync = vec![7; 16];
    let header = [
        b"Obj\x01".to_vec(),
        varint(1),
        sized(b"avro.schema"),
        sized(schema.as_bytes()),
        varint(0),
    ];
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/a",
        [
            header.concat(),
            sync.clone(),
            varint(1),
            sized(&record),
            sync,
        ]
        .concat(),
    );

    sandbox
        .run("convert t --in-place --no-backup --to corrected --datetime-rebase-mode legacy --ignore-table-definitions")
        .succeeds();
    assert_eq!(
        sandbox.run("cat t --columns day --format csv").succeeds(),
        "day\n0001-01-01\n"
    );
    assert!(String::from_utf8_lossy(&sandbox.get("t/a")).contains("77"));
    sandbox
        .run("cat t")
        .exits(1, &["column \"n\"", "76 digits"]);
}

#[cfg(unix)]
#[test]
fn a_log_owns_what_its_links_lead_to_but_not_its_neighbours() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/.hoodie/x", "{}")
        .put("apart/a", legacy_row(1));
    std::os::unix::fs::symlink("../apart", sandbox.path("t/link")).unwrap();
    sandbox
        .run("convert t/link --in-place --no-backup --to corrected")
        .exits(1, &["whose log"]);
    sandbox
        .run("convert t/../apart --in-place --no-backup --to corrected")
        .exits(0, &["converted 1 file"]);
}
