//! One request from a Sandbox: judged, fetched, passed back and noted.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use reqwest::Url;
use runbooks_record::tools::{Download, Ecosystem};
use runbooks_record::{limits, text};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Downloads, Registry, Wanted, cargo, npm, pypi};
use crate::{JsonObject, web};

pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
/// The short form of what npm knows of a package.
const ABBREVIATED: &str = "application/vnd.npm.install-v1+json";

type Answer = Response<UnsyncBoxBody<Bytes, io::Error>>;
type Refusal = (StatusCode, String);

/// It is noted when this is dropped, however it ends.
struct Transfer {
    downloads: Arc<Downloads>,
    note: Download,
    hash: Sha256,
}

pub(super) async fn answer(downloads: Arc<Downloads>, request: Request<Incoming>) -> Answer {
    let asked = text::excerpt_of(&format!("{} {}", request.method(), request.uri()), 200);
    let note = Download { asked, error: Some("it was cut short".into()), ..Download::default() };
    let mut transfer = Transfer { downloads, note, hash: Sha256::new() };
    let (status, why) = match transfer.begin(&request).await {
        Ok(Source::Made(kind, text)) => match transfer.count(text.as_bytes()) {
            Ok(()) => {
                transfer.finish();
                return whole_answer(StatusCode::OK, kind, text);
            }
            Err(why) => (StatusCode::FORBIDDEN, why),
        },
        Ok(Source::Fetched(response)) => return transfer.pass_on(response),
        Err(refusal) => refusal,
    };
    transfer.note.error = Some(why.clone());
    // npm shows this field, and pip and Cargo the status.
    whole_answer(
        status,
        "application/json",
        json!({"error": format!("runbooks: {why}")}).to_string(),
    )
}

enum Source {
    Fetched(reqwest::Response),
    /// With its content type.
    Made(&'static str, String),
}

impl Transfer {
    async fn begin(&mut self, request: &Request<Incoming>) -> Result<Source, Refusal> {
        let (downloads, path) = (self.downloads.clone(), request.uri().path());
        let (forbidden, failed) =
            (|why| (StatusCode::FORBIDDEN, why), |why| (StatusCode::BAD_GATEWAY, why));
        let (ecosystem, rest) =
            match (path.strip_prefix(pypi::PREFIX), path.strip_prefix(cargo::PREFIX)) {
                (Some(rest), _) => (Ecosystem::Pypi, rest),
                (_, Some(rest)) => (Ecosystem::Cargo, rest),
                _ => (Ecosystem::Npm, path),
            };
        let registry = downloads.registry(ecosystem);
        self.admit(registry.map_or(limits::DOWNLOADS.0, |registry| registry.most))
            .await
            .map_err(forbidden)?;
        let registry = registry
            .ok_or_else(|| forbidden(format!("this step holds no {ecosystem} registry")))?;
        let wanted = match ecosystem {
            _ if request.method() != Method::GET => None,
            Ecosystem::Npm => npm::wanted(registry, rest),
            Ecosystem::Pypi => pypi::wanted(&downloads, registry, rest),
            Ecosystem::Cargo if rest == cargo::SETTINGS => {
                return Ok(Source::Made("application/json", cargo::settings().to_string()));
            }
            Ecosystem::Cargo => cargo::wanted(&downloads, registry, rest).await.map_err(failed)?,
        };
        let Wanted { package, file, url } = wanted.ok_or_else(|| {
            forbidden("only a package's index and its files can be downloaded".into())
        })?;
        self.note.asked =
            format!("{ecosystem} {package} {}", file.as_deref().unwrap_or("(its index)"));
        registry
            .check
            .judge(&JsonObject::from_iter([("package".into(), package.clone().into())]))
            .map_err(forbidden)?;

        let is_page = ecosystem == Ecosystem::Pypi && file.is_none();
        let is_brief = request
            .headers()
            .get(ACCEPT)
            .is_some_and(|it| it.as_bytes().starts_with(ABBREVIATED.as_bytes()));
        let form = is_page
            .then_some(pypi::FORM)
            .or(is_brief.then_some("application/vnd.npm.install-v1+json, application/json;q=0.8"));
        let response = get(registry, url, form).await.map_err(failed)?;
        // The body of an error could quote our credential.
        if !response.status().is_success() {
            return Err((
                response.status(),
                format!("{} answered {}", registry.base, response.status()),
            ));
        } else if !is_page {
            return Ok(Source::Fetched(response));
        }
        let (address, page) = (response.url().clone(), whole(response).await.map_err(failed)?);
        Ok(Source::Made(
            pypi::FORM,
            pypi::relink(&downloads, &package, &address, &String::from_utf8_lossy(&page)),
        ))
    }

    /// While the policy may have changed, it waits for the driver to look.
    async fn admit(&self, most: u64) -> Result<(), String> {
        while self.downloads.state().refusal.is_none() && !(self.downloads.is_upheld)() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let mut state = self.downloads.state();
        state.spent.0 += 1;
        let spent = (state.spent.0 > most)
            .then(|| format!("the run is past the limit of {most} downloads"));
        state.refusal.clone().or(spent).map_or(Ok(()), Err)
    }

    fn count(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.hash.update(bytes);
        self.note.bytes += bytes.len() as u64;
        let mut state = self.downloads.state();
        state.spent.1 += bytes.len() as u64;
        if state.spent.1 > limits::DOWNLOADS.1 {
            state
                .refusal
                .get_or_insert_with(|| "the run is past the limit of 4 GiB of downloads".into());
        }
        state.refusal.clone().map_or(Ok(()), Err)
    }

    fn finish(&mut self) {
        (self.note.hash, self.note.error) =
            (Some(<[u8; 32]>::from(self.hash.clone().finalize()).into()), None);
    }

    fn pass_on(self, response: reqwest::Response) -> Answer {
        let kind = response.headers().get(CONTENT_TYPE).cloned();
        let next = async |(mut transfer, mut response): (Self, reqwest::Response)| {
            let chunk = response.chunk().await.map_err(|why| web::cause(&why));
            match chunk.and_then(|chunk| {
                transfer.count(chunk.as_deref().unwrap_or_default()).map(|()| chunk)
            }) {
                Ok(Some(chunk)) => return Ok(Some((Frame::data(chunk), (transfer, response)))),
                Ok(None) => transfer.finish(),
                Err(why) => return Err(io::Error::other(transfer.note.error.insert(why).clone())),
            }
            Ok(None)
        };
        let mut answer = Response::new(
            StreamBody::new(stream::try_unfold((self, response), next)).boxed_unsync(),
        );
        answer.headers_mut().extend(kind.map(|kind| (CONTENT_TYPE, kind)));
        answer
    }
}

impl Drop for Transfer {
    /// Past twice the limit, refusals would only fill the journal.
    fn drop(&mut self) {
        let mut state = self.downloads.state();
        if state.spent.0 <= 2 * limits::DOWNLOADS.0 {
            state.unrecorded.push(std::mem::take(&mut self.note));
        }
    }
}

/// Registries hand files on to other hosts, which are sent no credential.
pub(super) async fn get(
    registry: &Registry,
    mut url: Url,
    form: Option<&str>,
) -> Result<reqwest::Response, String> {
    for _ in 0..=MOST_REDIRECTS {
        let mut request = registry.client.get(url.clone()).header(ACCEPT, form.unwrap_or("*/*"));
        if url.origin() == registry.base.origin() {
            request = request.headers(registry.headers.clone());
        }
        let unreachable = |why| {
            format!("cannot reach {}: {}", url.origin().ascii_serialization(), web::cause(&why))
        };
        let response =
            request.send().await.map_err(|why| registry.redactor.text(&unreachable(why)))?;
        match web::header(&response, "location").filter(|_| response.status().is_redirection()) {
            Some(next) => url = url.join(next).map_err(|_| "it redirected to no address")?,
            None => return Ok(response),
        }
    }
    Err(format!("{} redirected more than {MOST_REDIRECTS} times", registry.base))
}

pub(super) async fn whole(mut response: reqwest::Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|why| web::cause(&why))? {
        body.extend_from_slice(&chunk);
        if body.len() > limits::INDEX_BYTES {
            return Err("the index is past the limit of 64 MiB".into());
        }
    }
    Ok(body)
}

fn whole_answer(status: StatusCode, kind: &'static str, text: String) -> Answer {
    let mut answer =
        Response::new(Full::new(text.into()).map_err(|never| match never {}).boxed_unsync());
    *answer.status_mut() = status;
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    answer
}
