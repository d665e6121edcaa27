//! Which keys a URL stands for.

use super::*;

fn paths(dataset: &Dataset) -> Vec<String> {
    dataset
        .files()
        .iter()
        .map(|file| file.path().display().to_string())
        .collect()
}

#[test]
fn keys_with_percent_signs_spaces_and_other_letters_survive() {
    let lake = Lake::new();
    let key = "at=2020-01-01 00%3A00%3A00/city=São Paulo #1?/a.parquet";
    lake.put(&format!("in/{key}"), legacy_file(1));

    let rows = lake.scan("s3a://lake/in/", ScanOptions::new()).unwrap();
    let text = |name: &str| {
        parquet_rebase::arrow::util::display::array_value_to_string(&rows[name], 0).unwrap()
    };
    assert_eq!(
        [text("at"), text("city")],
        ["2020-01-01 00:00:00", "São Paulo #1?"]
    );
    let url = format!("s3n://lake/in/{key}");
    assert_eq!(paths(&lake.open(&url).unwrap()), [url]);

    lake.convert(&to_corrected()).unwrap();
    assert_eq!(Vec::from_iter(lake.tree("out").keys()), ["_SUCCESS", key]);
}

#[test]
fn markers_and_hidden_folders_are_no_data_and_an_empty_base_counts() {
    let lake = Lake::new();
    for key in [
        "t/p=1/a",
        "t/_temporary/0/a",
        "t-old/a",
        "t/p=2/delta_0000001_0000001/a",
        "t/p=3/delta_0000001_0000001/a",
    ] {
        lake.put(key, legacy_file(1));
    }
    for marker in [
        "t",
        "t/p=1",
        "t/p=1_$folder$",
        "t/p=2/base_0000002",
        "t/p=3/base_0000002_$folder$",
    ] {
        lake.put(marker, "");
    }
    let dataset = lake.open("s3://lake/t").unwrap();
    assert_eq!(paths(&dataset), ["s3://lake/t/p=1/a"]);
    assert_eq!(dataset.warnings().len(), 1);
    assert_mentions(&dataset.warnings()[0], &["superseded", "1 more"]);
}

#[test]
fn a_table_with_a_log_is_refused_from_above_and_from_within() {
    let lake = Lake::new();
    lake.put("db/delta/_delta_log/0.json", "{}")
        .put("db/delta/p=1/a", legacy_file(1));
    lake.put("ice/metadata/v1.metadata.json", "{}")
        .put("ice/data/a", legacy_file(1));
    for url in ["s3://lake/db", "s3://lake/db/delta/p=1"] {
        assert_mentions(
            lake.open(url).unwrap_err(),
            &["s3://lake/db/delta: ", "Delta"],
        );
    }
    for url in ["s3://lake/ice", "s3://lake/ice/data"] {
        assert_mentions(lake.open(url).unwrap_err(), &["s3://lake/ice: ", "Iceberg"]);
    }
}

#[test]
fn an_output_may_not_overlap_its_input_under_another_scheme() {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(1));
    for output in ["s3a://lake/in", "S3N://lake//in/sub/", "s3://lake"] {
        let refusal =
            lake.open("s3://lake/in")
                .unwrap()
                .convert(output, &to_corrected(), |_, _| {});
        assert_mentions(refusal.unwrap_err(), &["the output is the input"]);
    }
}

#[test]
fn a_url_with_a_secret_is_refused_and_not_repeated() {
    for url in [
        "s3n://AKID:hunter2@lake/t",
        "s3n://AKID:12/hunter2@lake/t",
        "wasbs://c@account.blob.core.windows.net/t?sv=1&sig=hunter2",
        "https://lake.example/t?X-Amz-Signature=hunter2",
    ] {
        let error = Dataset::open([url]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOption);
        assert!(
            !format!("{error} {error:?}").contains("hunter2"),
            "{error:?}"
        );
    }
}

#[test]
fn a_file_url_may_be_percent_encoded_or_not() {
    let folder = tempfile::tempdir().unwrap();
    for (name, spelled) in [("a b", "a%20b"), ("a b", "a b"), ("t=1%3A2", "t=1%3A2")] {
        std::fs::write(folder.path().join(name), legacy_file(1)).unwrap();
        let dataset =
            Dataset::open([format!("file://{}/{spelled}", folder.path().display())]).unwrap();
        assert_eq!(dataset.files()[0].path(), folder.path().join(name));
    }
}
