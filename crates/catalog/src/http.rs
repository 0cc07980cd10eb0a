//! Fetching one file, within a time and a size.

mod peer;
mod proxy;

use std::io::Read;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

pub use peer::Peer;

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

fn settings(patience: Duration) -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "it lacks only post-quantum secrecy, and builds far faster")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(patience))
        .user_agent(concat!("runbooks/", env!("CARGO_PKG_VERSION")))
}

/// Uses the system's roots and the usual proxy variables.
pub(crate) fn get(url: &str, most: usize, patience: Duration) -> Result<Vec<u8>, Miss> {
    let config = settings(patience)
        // A redirect must not take a secure fetch onto plain HTTP.
        .https_only(url.starts_with("https://"))
        .max_redirects(5)
        .proxy(proxy::for_url(url).map_err(Miss::Unreachable)?);
    let mut response = config.build().new_agent().get(url).call().map_err(|error| match error {
        ureq::Error::StatusCode(404 | 410) => Miss::Absent,
        error => Miss::Unreachable(error.to_string()),
    })?;
    if response.body().content_length().is_some_and(|length| length > most as u64) {
        return Err(Miss::TooLarge);
    }
    let mut bytes = Vec::new();
    // The limit is on what comes out of any decompression, not on what goes in.
    let read = response.body_mut().as_reader().take(most as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|why| Miss::Unreachable(why.to_string()))?;
    if bytes.len() > most { Err(Miss::TooLarge) } else { Ok(bytes) }
}

/// A URL with any password taken out, for messages.
pub(crate) fn shown(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
