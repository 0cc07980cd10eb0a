//! Asking one server many things, with a credential.

use std::io::Read;
use std::time::Duration;

use ureq::http::Uri;

use super::{proxy, settings};
use crate::Problem;

pub struct Peer {
    /// With no `/` at the end.
    url: String,
    agent: ureq::Agent,
}

impl Peer {
    /// Refuses an address on the way to which a credential could be read.
    pub fn at(url: &str, patience: Duration) -> Result<Self, Problem> {
        let usage = |message, fix| Problem::new("usage", message, fix);
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|_| super::is_url(url) && !url.contains(['@', '?', '#']));
        let host = uri.as_ref().and_then(Uri::host).ok_or_else(|| {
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
        let proxy = if is_loopback { Ok(None) } else { proxy::for_url(url) };
        let proxy = proxy.map_err(|why| Problem::new("unreachable", why, "mend or unset it"))?;
        // The credential is for this server alone, so a redirect is not followed.
        let settings = settings(patience).proxy(proxy).max_redirects(0).http_status_as_error(false);
        Ok(Self { url: url.trim_end_matches('/').into(), agent: settings.build().new_agent() })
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
        let request = ureq::http::Request::builder().uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let sent = match body {
            Some(body) => request.method("POST").body(body).map(|request| self.agent.run(request)),
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let mut response = sent.map_err(|why| why.to_string())?.map_err(|why| why.to_string())?;
        let mut bytes = Vec::new();
        let read = response.body_mut().as_reader().take(most as u64 + 1).read_to_end(&mut bytes);
        if read.map_err(|why| why.to_string())? > most {
            return Err(format!("its reply is over the limit of {most} bytes"));
        }
        Ok((response.status().as_u16(), bytes))
    }
}
