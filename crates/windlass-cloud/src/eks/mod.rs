//! Tokens for Amazon EKS. One is a signed request to STS to name its signer, which the cluster sends on.

mod credentials;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqsign_aws_v4::Credential as Keys;
use ring::digest::{SHA256, digest};
use windlass_core::cluster::AwsAuth;

use self::credentials::Sts;
use crate::host::hmac;
use crate::{Error, Token};

/// EKS takes a token for 15 minutes from its date, whatever `X-Amz-Expires` says.
const LIFETIME: SignedDuration = SignedDuration::from_mins(14);
const KEYS_MARGIN: SignedDuration = SignedDuration::from_mins(1);
const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const SIGNED_HEADERS: &str = "host;x-k8s-aws-id";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub async fn token(aws: &AwsAuth) -> Result<Token, Error> {
    if aws.cluster_name.is_empty() {
        return Err(Error::Invalid("the Secret has no clusterName".into()));
    }
    let (sts, keys) = credentials::find(aws).await?;
    let now = Timestamp::now();
    let keys_end = keys.expires_in.and_then(|end| Timestamp::from_second(end.as_second()).ok());
    let expires_at = keys_end.map_or(now + LIFETIME, |end| (end - KEYS_MARGIN).min(now + LIFETIME));
    let token = format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(presign(&sts, &keys, &aws.cluster_name, now)));
    Ok(Token { value: token.into(), expires_at })
}

/// Signature Version 4, in the query. The library's own leaves the body unsigned, which only S3 accepts.
fn presign(sts: &Sts, keys: &Keys, cluster: &str, now: Timestamp) -> String {
    let hash = |text: &str| hex::encode(digest(&SHA256, text.as_bytes()));
    let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
    let scope = format!("{}/{}/sts/aws4_request", now.strftime("%Y%m%d"), sts.region);
    let credential = format!("{}/{scope}", keys.access_key_id);
    let sorted = [
        ("Action", Some("GetCallerIdentity")),
        ("Version", Some("2011-06-15")),
        ("X-Amz-Algorithm", Some(ALGORITHM)),
        ("X-Amz-Credential", Some(&credential)),
        ("X-Amz-Date", Some(&time)),
        ("X-Amz-Expires", Some("60")),
        ("X-Amz-Security-Token", keys.session_token.as_deref()),
        ("X-Amz-SignedHeaders", Some(SIGNED_HEADERS)),
    ];
    let pair = |(name, value): (&str, Option<&str>)| Some(format!("{name}={}", utf8_percent_encode(value?, RESERVED)));
    let query = sorted.into_iter().filter_map(pair).collect::<Vec<_>>().join("&");
    let host = sts.url.split_once("://").map_or("", |(_, host)| host);
    let request = format!("GET\n/\n{query}\nhost:{host}\nx-k8s-aws-id:{cluster}\n\n{SIGNED_HEADERS}\n{}", hash(""));
    let to_sign = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hash(&request));
    let secret = format!("AWS4{}", keys.secret_access_key).into_bytes();
    let signature =
        scope.split('/').chain([&*to_sign]).fold(secret, |key, part| hmac(&key, part.as_bytes()).as_ref().to_vec());
    format!("{}/?{query}&X-Amz-Signature={}", sts.url, hex::encode(signature))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signature is the one that `aws eks get-token` 1.45 made of the same keys, in the same second.
    #[test]
    fn a_token_is_signed_as_the_aws_cli_signs_it() {
        let keys = Keys {
            access_key_id: "AKIDMADEUP".into(),
            secret_access_key: "made/up+secret".into(),
            session_token: Some("made/up+session=".into()),
            expires_in: None,
        };
        let sts = Sts { url: "http://127.0.0.1:4566".into(), region: "eu-west-1".into() };
        let url = presign(&sts, &keys, "east", "2026-12-25T17:13:03Z".parse().unwrap());
        assert!(url.starts_with("http://127.0.0.1:4566/?Action=GetCallerIdentity&"), "{url}");
        assert!(url.ends_with("=7eef5e0ce5434258cac9c64b4d57438ddc5eff76161da0713c7087ec985a62a4"), "{url}");
    }
}
