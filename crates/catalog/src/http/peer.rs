//! Asking one server many things, with a credential.

use std::time::Duration;

use reqwest::Url;
use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use runbooks_record::{Code, Problem};

use super::{Miss, proxy, read, settings, unreachable};

pub struct Peer {
    /// With no `/` at the end.
    url: String,
    client: Client,
    patience: Duration,
}

impl Peer {
    /// Refuses an address on the way to which a credential could be read.
    pub fn at(url: &str, patience: Duration) -> Result<Self, Problem> {
        let usage = |message, fix| Code::Usage.because(message, fix);
        let uri = url
            .parse::<Url>()
            .ok()
            .filter(|_| super::is_url(url) && !url.contains(['@', '?', '#']));
        let host = uri.as_ref().and_then(Url::host_str).ok_or_else(|| {
            usage(
                "that is not the address of a service",
                "write https://HOST[:PORT], with no password or query",
            )
        })?;
        let is_loopback = super::is_loopback(host);
        if !is_loopback && !url.starts_with("https://") {
            let message = "plain http would show your token to the network";
            return Err(usage(message, "use https://, or a tunnel to http://127.0.0.1"));
        }
        // The credential is for this server alone, so a redirect is not followed.
        let settings = settings().redirect(Policy::none());
        // So that a machine with no roots can still reach its own service.
        let settings =
            if url.starts_with("https://") { settings } else { settings.tls_certs_only([]) };
        let settings = if is_loopback { Ok(settings) } else { proxy::follow(settings, url) };
        let client = settings.and_then(|settings| settings.build().map_err(super::cause));
        let client = client.map_err(|why| {
            Code::Unreachable
                .because(why, "check the proxy variables and the system's certificates")
        })?;
        Ok(Self { url: url.trim_end_matches('/').into(), client, patience })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A POST if there is a `body`, else a GET. Gives the status and the reply, or why none came.
    pub fn ask(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&str>,
        most: usize,
    ) -> Result<(u16, Vec<u8>), String> {
        let url = format!("{}{path}", self.url);
        let request = match body {
            Some(body) => self.client.post(url).body(body.to_owned()),
            None => self.client.get(url),
        };
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let sent = request.timeout(self.patience).send().map_err(unreachable);
        sent.and_then(|reply| Ok((reply.status().as_u16(), read(reply, most)?))).map_err(|miss| {
            match miss {
                Miss::Unreachable(why) => why,
                _ => format!("its reply is over the limit of {most} bytes"),
            }
        })
    }
}
