//! What every HTTP client here has in common.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Response};
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;

use crate::credentials::Filled;

/// No client can be built before this, even one that speaks no TLS.
pub fn choose_cryptography() {
    #[expect(deprecated, reason = "it lacks only post-quantum secrecy, and builds far faster")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if there is one already.
    let _ = provider.install_default();
}

/// A request goes once, to the address that it was given.
pub fn client() -> ClientBuilder {
    choose_cryptography();
    // Reading the system's roots takes longer than a short run does.
    static TLS: LazyLock<Option<ClientConfig>> =
        LazyLock::new(|| ClientConfig::with_platform_verifier().ok());
    TLS.clone()
        .into_iter()
        .fold(Client::builder(), ClientBuilder::tls_backend_preconfigured)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("runbooks/", env!("CARGO_PKG_VERSION")))
}

/// On a connection that has gone stale, a call that was never made would look like a lost one.
pub(crate) fn client_for_writes() -> ClientBuilder {
    client().pool_max_idle_per_host(0)
}

pub(crate) fn headers(settings: &Filled) -> Result<HeaderMap, String> {
    let header = |name: &str, value: &str| {
        let mut value = HeaderValue::from_str(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    let unfit = |name| format!("the value for the header `{name}` holds a control character");
    settings.iter().map(|(name, value)| header(name, value).ok_or_else(|| unfit(name))).collect()
}

pub(crate) fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// The wait that a `Retry-After` header asks for, as seconds or as a date.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(until(DateTimeParser::new().parse_timestamp(header).ok()?, now)),
    }
}

pub(crate) fn until(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_until(then).try_into().unwrap_or_default()
}

/// The innermost cause, as reqwest itself says only that sending failed.
pub fn cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
