//! Fetching one file, within a time and a size.

mod peer;
mod proxy;

use std::error::Error;
use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

pub use peer::Peer;
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::redirect::Policy;

/// Why a fetch gave no file.
#[derive(Debug)]
pub(crate) enum Miss {
    /// The host says that there is no such file.
    Absent,
    TooLarge,
    Unreachable(String),
}

pub(crate) fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

fn settings() -> ClientBuilder {
    #[expect(deprecated, reason = "it lacks only post-quantum secrecy, and builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .no_proxy()
        .referer(false)
        .user_agent(concat!("runbooks/", env!("CARGO_PKG_VERSION")))
}

/// Uses the system's roots and the usual proxy variables.
pub(crate) fn get(url: &str, most: usize, patience: Duration) -> Result<Vec<u8>, Miss> {
    // A redirect must not take a secure fetch onto plain HTTP.
    let settings = settings().https_only(url.starts_with("https://")).redirect(Policy::limited(5));
    let client =
        proxy::follow(settings, url).map_err(Miss::Unreachable)?.build().map_err(unreachable)?;
    let response = client.get(url).timeout(patience).send().map_err(unreachable)?;
    match response.status().as_u16() {
        404 | 410 => Err(Miss::Absent),
        status @ 300.. => Err(Miss::Unreachable(format!("http status: {status}"))),
        _ => read(response, most),
    }
}

/// The limit is on what comes out of any decompression, not on what goes in.
fn read(response: Response, most: usize) -> Result<Vec<u8>, Miss> {
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Err(Miss::TooLarge);
    }
    let mut bytes = Vec::new();
    response.take(most as u64 + 1).read_to_end(&mut bytes).map_err(unreachable)?;
    if bytes.len() > most { Err(Miss::TooLarge) } else { Ok(bytes) }
}

/// The innermost cause, since the others name the URL, which may hold a password.
fn unreachable(why: impl Error) -> Miss {
    Miss::Unreachable(cause(why))
}

fn cause(why: impl Error) -> String {
    let causes = std::iter::successors(Some(&why as &dyn Error), |&why| why.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    cause.replace("operation timed out", "timeout")
}

/// A URL with any password taken out, for messages.
pub(crate) fn shown(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
