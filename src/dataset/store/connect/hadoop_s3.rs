//! Hadoop's settings for S3, in the terms of our client.

use crate::error::{Error, ErrorKind, Result};

type Pairs = Vec<(String, String)>;

const ALGORITHM: [&str; 2] = [
    "fs.s3a.encryption.algorithm",
    "fs.s3a.server-side-encryption-algorithm",
];
const KEY: [&str; 3] = [
    "fs.s3a.encryption.key",
    "fs.s3a.server-side-encryption.key",
    "fs.s3a.server-side-encryption-key",
];
const CONTEXT: &str = "fs.s3a.encryption.context";
const ENDPOINT: &str = "fs.s3a.endpoint";
const REGION: &str = "fs.s3a.endpoint.region";
const SSL: &str = "fs.s3a.connection.ssl.enabled";
/// Each of the client's keys with Hadoop's names for it, the newest first.
const CREDENTIALS: [(&str, &[&str]); 3] = [
    (
        "aws_access_key_id",
        &[
            "fs.s3a.access.key",
            "fs.s3n.awsAccessKeyId",
            "fs.s3.awsAccessKeyId",
        ],
    ),
    (
        "aws_secret_access_key",
        &[
            "fs.s3a.secret.key",
            "fs.s3n.awsSecretAccessKey",
            "fs.s3.awsSecretAccessKey",
        ],
    ),
    ("aws_session_token", &["fs.s3a.session.token"]),
];

pub(super) fn knows(name: &str) -> bool {
    ALGORITHM.contains(&name)
        || KEY.contains(&name)
        || [CONTEXT, ENDPOINT, REGION, SSL].contains(&name)
        || CREDENTIALS.iter().any(|(_, names)| names.contains(&name))
}

struct Properties<'a> {
    all: &'a [(String, String)],
    bucket: &'a str,
}

impl Properties<'_> {
    /// What is set for this bucket, under any of `names`, wins over what is set for all.
    fn get(&self, names: &[&str]) -> Option<&str> {
        let of_bucket = format!("fs.s3a.bucket.{}.", self.bucket);
        let value_of = |name: &str| {
            let (_, value) = self.all.iter().rfind(|(found, _)| found == name)?;
            Some(value.trim())
        };
        let mut own_names = names.iter().filter_map(|name| name.strip_prefix("fs.s3a."));
        own_names
            .find_map(|rest| value_of(&format!("{of_bucket}{rest}")))
            .or_else(|| names.iter().find_map(|name| value_of(name)))
    }
}

/// The client's own options for what the Hadoop keys among `properties` say about `bucket`.
pub(super) fn translate(properties: &[(String, String)], bucket: &str) -> Result<Pairs> {
    let properties = Properties {
        all: properties,
        bucket,
    };
    let mut options = Vec::new();
    for (key, names) in CREDENTIALS {
        options.extend(properties.get(names).map(|value| (key, value.to_owned())));
    }
    options.extend(of_endpoint(&properties));
    options.extend(of_encryption(&properties)?);
    Ok(options
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect())
}

fn of_endpoint(properties: &Properties) -> Vec<(&'static str, String)> {
    let mut options = Vec::new();
    let endpoint = properties.get(&[ENDPOINT]);
    if let Some(region) = properties.get(&[REGION]).or(endpoint.and_then(region_in)) {
        options.push(("aws_region", region.to_owned()));
    }
    let Some(endpoint) = endpoint else {
        return options;
    };
    // Amazon's usual endpoints follow from the region.
    if endpoint.starts_with("s3")
        && endpoint.ends_with(".amazonaws.com")
        && !endpoint.contains("fips")
    {
        return options;
    }
    let url = match properties.get(&[SSL]) {
        _ if endpoint.contains("://") => endpoint.to_owned(),
        Some("false") => format!("http://{endpoint}"),
        _ => format!("https://{endpoint}"),
    };
    if url.starts_with("http://") {
        options.push(("aws_allow_http", "true".to_owned()));
    }
    options.push(("aws_endpoint", url));
    options
}

/// The region in one of Amazon's endpoints, as in `s3.eu-west-1.amazonaws.com` or the older `s3-eu-west-1.amazonaws.com`.
fn region_in(endpoint: &str) -> Option<&str> {
    let (host, _) = endpoint.split_once(".amazonaws.com")?;
    let mut labels = host
        .rsplit(['.', '/'])
        .map(|label| label.strip_prefix("s3-").unwrap_or(label));
    labels.find(|label| {
        let parts: Vec<&str> = label.split('-').collect();
        matches!(parts[..], [area, _, .., number] if area.len() == 2 && number.parse::<u8>().is_ok())
    })
}

fn of_encryption(properties: &Properties) -> Result<Vec<(&'static str, String)>> {
    let Some(algorithm) = properties.get(&ALGORITHM) else {
        return Ok(Vec::new());
    };
    if properties.get(&[CONTEXT]).is_some() {
        return Err(unsupported(CONTEXT));
    }
    let (kind, option_of_key) = match algorithm.to_ascii_uppercase().as_str() {
        "AES256" => ("AES256", None),
        "SSE-KMS" => ("aws:kms", Some("aws_sse_kms_key_id")),
        "DSSE-KMS" => ("aws:kms:dsse", Some("aws_sse_kms_key_id")),
        "SSE-C" => ("sse-c", Some("aws_sse_customer_key_base64")),
        name @ ("CSE-KMS" | "CSE-CUSTOM") => {
            return Err(unsupported(&format!("client-side encryption ({name})")));
        }
        // The value is not repeated, as it may be the key in the wrong place.
        _ => return Err(unsupported(&format!("this value of {}", ALGORITHM[0]))),
    };
    let mut options = vec![("aws_server_side_encryption", kind.to_owned())];
    options.extend(option_of_key.zip(properties.get(&KEY).map(str::to_owned)));
    Ok(options)
}

fn unsupported(what: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("Hadoop's settings ask for {what}, which our client for S3 does not have"),
    )
    .with_advice("use AES256, SSE-KMS, DSSE-KMS or SSE-C, or copy the table out with Hadoop")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The forms are those of Amazon's list of S3 endpoints, and of its guide to PrivateLink.
    #[test]
    fn an_endpoint_of_amazon_tells_its_region() {
        for (endpoint, region) in [
            ("s3.eu-central-1.amazonaws.com", Some("eu-central-1")),
            ("s3-us-west-2.amazonaws.com", Some("us-west-2")),
            (
                "https://s3.dualstack.ap-southeast-2.amazonaws.com",
                Some("ap-southeast-2"),
            ),
            ("s3-fips.us-gov-west-1.amazonaws.com", Some("us-gov-west-1")),
            ("s3.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
            (
                "https://bucket.vpce-1a2b3c4d-5e6f.s3.us-east-2.vpce.amazonaws.com",
                Some("us-east-2"),
            ),
            ("s3.amazonaws.com", None),
            ("s3-external-1.amazonaws.com", None),
            ("s3.my-rack-1.example.com", None),
        ] {
            assert_eq!(region_in(endpoint), region, "{endpoint}");
        }
    }
}
