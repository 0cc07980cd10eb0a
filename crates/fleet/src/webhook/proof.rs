//! How a sender shows that it holds a Runner's secret, and which deliveries are the same one.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use jiff::Timestamp;
use ring::hmac;
use runbooks_agent::http::{bearer, is_same};
use runbooks_record::Digest;
use serde::Deserialize;

const TOLERANCE_SECONDS: u64 = 5 * 60;
/// Longer than a sender's retries. After that, the same body is taken to be a new event.
const SAME_BODY_FOR: Duration = Duration::from_secs(10 * 60);
const WRONG: &str = "its signature or token is wrong";

/// Takes the body piece by piece, so that nothing large is held for a stranger.
pub(super) enum Proof {
    /// Standard Webhooks, which signs the id and the time too.
    Standard { mac: hmac::Context, id: String, signatures: String },
    /// It signs only the body, so its delivery id says nothing.
    GitHub { mac: hmac::Context, signature: String },
    /// Already checked.
    Bearer { idempotency_key: Option<String> },
}

/// What a redelivery would share.
pub(super) struct Key {
    pub(super) text: String,
    /// From the start of its run. With none, it lasts for as long as that run is kept.
    pub(super) lifetime: Option<Duration>,
}

impl Key {
    fn lasting(text: String) -> Self {
        Self { text, lifetime: None }
    }
}

impl Proof {
    /// An error is for the operator's eyes, and quotes nothing that was sent.
    pub(super) fn begin(
        headers: &HeaderMap,
        secret: &str,
        now: Timestamp,
    ) -> Result<Self, &'static str> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let mac = |key: &[u8]| hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key));
        if let Some(signatures) = header("webhook-signature") {
            let (id, sent) = header("webhook-id")
                .zip(header("webhook-timestamp"))
                .ok_or("it lacks `webhook-id` or `webhook-timestamp`")?;
            if !sent.parse().is_ok_and(|at| now.as_second().abs_diff(at) <= TOLERANCE_SECONDS) {
                return Err("its `webhook-timestamp` is not within 5 minutes of this node's clock");
            }
            let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
            let key = STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
            let mut mac =
                mac(&key.ok_or("Standard Webhooks needs a secret of `whsec_` and base64")?);
            mac.update(format!("{id}.{sent}.").as_bytes());
            Ok(Self::Standard { mac, id: id.into(), signatures: signatures.into() })
        } else if let Some(signature) = header("x-hub-signature-256") {
            Ok(Self::GitHub { mac: mac(secret.as_bytes()), signature: signature.into() })
        } else {
            match bearer(headers) {
                Some(token) if is_same(token, secret) => {
                    Ok(Self::Bearer { idempotency_key: header("idempotency-key").map(Into::into) })
                }
                Some(_) => Err(WRONG),
                None => Err("it has no signature and no bearer token"),
            }
        }
    }

    pub(super) fn update(&mut self, piece: &[u8]) {
        if let Self::Standard { mac, .. } | Self::GitHub { mac, .. } = self {
            mac.update(piece);
        }
    }

    /// Whether [`Self::finish`] must be given the whole body.
    pub(super) fn reads_body(&self) -> bool {
        matches!(self, Self::Bearer { idempotency_key: None })
    }

    /// The key is made only of what has been proved.
    pub(super) fn finish(self, body: &[u8]) -> Result<Key, &'static str> {
        match self {
            Self::Standard { mac, id, signatures } => {
                let expected = format!("v1,{}", STANDARD.encode(mac.sign()));
                // There are several while the sender changes its secret.
                let is_signed = signatures.split(' ').any(|one| is_same(one, &expected));
                is_signed.then(|| Key::lasting(format!("id {id}"))).ok_or(WRONG)
            }
            Self::GitHub { mac, signature } => {
                let tag = mac.sign();
                let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
                let expected = format!("sha256={hex}");
                is_same(&signature, &expected).then(|| Key::lasting(expected)).ok_or(WRONG)
            }
            Self::Bearer { idempotency_key: Some(key) } => Ok(Key::lasting(format!("id {key}"))),
            Self::Bearer { idempotency_key: None } => Ok(match serde_json::from_slice(body) {
                Ok(AlertGroup { group_key, alerts }) if !alerts.is_empty() => {
                    let alerts =
                        alerts.iter().map(|it| [&it.fingerprint, &it.status, &it.starts_at]);
                    let group = serde_json::json!([group_key, Vec::from_iter(alerts)]);
                    Key::lasting(format!("alerts {group}"))
                }
                _ => Key { text: Digest::of(body).to_string(), lifetime: Some(SAME_BODY_FOR) },
            }),
        }
    }
}

/// What stays the same while Alertmanager repeats itself. Annotations may hold changing values.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AlertGroup {
    group_key: String,
    alerts: BTreeSet<Alert>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct Alert {
    fingerprint: String,
    status: String,
    starts_at: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(headers: &[(&'static str, &str)], secret: &str, at: i64, body: &str) -> bool {
        let headers = headers.iter().map(|(name, is)| (name.parse().unwrap(), is.parse().unwrap()));
        let proof = Proof::begin(&headers.collect(), secret, Timestamp::from_second(at).unwrap());
        proof.is_ok_and(|mut proof| {
            body.as_bytes().chunks(5).for_each(|piece| proof.update(piece));
            proof.finish(&[]).is_ok()
        })
    }

    #[test]
    fn the_standard_webhooks_test_vector_holds_for_five_minutes() {
        let (secret, at) = ("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", 1_614_265_330);
        let body = r#"{"test": 2432232314}"#;
        let headers = [
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            (
                "webhook-signature",
                "v1a,AAAA v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
            ),
        ];
        for (late, holds) in [(0, true), (300, true), (301, false), (-300, true), (-301, false)] {
            assert_eq!(check(&headers, secret, at + late, body), holds, "{late}");
        }
        assert!(!check(&headers, secret, at, "{}"));
        assert!(!check(&headers, "whsec_", at, body));
    }

    #[test]
    fn githubs_test_vector_holds() {
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let (headers, secret) =
            ([("x-hub-signature-256", signature)], "It's a Secret to Everybody");
        assert!(check(&headers, secret, 0, "Hello, World!"));
        assert!(!check(&headers, secret, 0, "Hello, World?"));
        assert!(!check(&headers, "another", 0, "Hello, World!"));
    }
}
