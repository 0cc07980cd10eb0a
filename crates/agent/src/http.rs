//! Serving HTTP to peers that may open too many connections, or send or read too slowly.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, Request, header};
use axum::serve::Listener;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use runbooks_record::Digest;
use subtle::ConstantTimeEq;
use tokio::task::{AbortHandle, JoinSet};

/// Serves until it is dropped, which closes every connection. One that sends no whole head within
/// `patience` is closed. Past `most` of them, the oldest that is not waiting for us makes way.
pub async fn serve(
    mut listener: impl Listener,
    router: Router,
    most: usize,
    patience: Option<Duration>,
) {
    let (mut connections, mut by_age) = (JoinSet::new(), Vec::<Connection>::new());
    loop {
        let (stream, _) = listener.accept().await;
        while connections.try_join_next().is_some() {}
        by_age.retain(|connection| !connection.task.is_finished());
        if connections.len() >= most {
            let idle = by_age.iter().find(|connection| !connection.waits_for_us());
            idle.iter().for_each(|connection| connection.task.abort());
            connections.join_next().await;
        }
        let (routes, held) = (TowerToHyperService::new(router.clone()), Arc::new(()));
        let (holders, is_stalled) = (Arc::downgrade(&held), Arc::<AtomicBool>::default());
        let shared = is_stalled.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let request = request.map(|body| Watched { body, is_stalled: shared.clone() });
            let (answer, held) = (routes.call(request), held.clone());
            async move { (answer.await, held).0 }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(patience);
        let task = connections.spawn(http.serve_connection(TokioIo::new(stream), service));
        by_age.push(Connection { task, holders, is_stalled });
    }
}

struct Connection {
    task: AbortHandle,
    /// The connection is one, and a request in hand another.
    holders: Weak<()>,
    is_stalled: Arc<AtomicBool>,
}

impl Connection {
    fn waits_for_us(&self) -> bool {
        self.holders.strong_count() > 1 && !self.is_stalled.load(Ordering::Relaxed)
    }
}

/// A body that says when it is being waited for.
struct Watched {
    body: Incoming,
    is_stalled: Arc<AtomicBool>,
}

impl Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self.is_stalled.store(polled.is_pending(), Ordering::Relaxed);
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// The token of `Authorization: Bearer`.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Compares secrets. They are hashed first, so that the time taken does not even tell a length.
pub fn is_same(given: &str, expected: &str) -> bool {
    let [given, expected] = [given, expected].map(|text| Digest::of(text).hex());
    given.as_bytes().ct_eq(expected.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use axum::routing::post;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    #[tokio::test]
    async fn a_stalled_body_makes_way() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let router = Router::new().route("/", post(async |body: Bytes| body));
        tokio::spawn(serve(listener, router, 1, None));
        let send = async |rest: &str| {
            let (mut stream, mut start) = (TcpStream::connect(address).await.unwrap(), [0; 12]);
            let request = format!("POST / HTTP/1.1\r\ncontent-length: 2\r\n{rest}");
            stream.write_all(request.as_bytes()).await.unwrap();
            stream.read_exact(&mut start).await.unwrap();
            (start, stream)
        };
        // This answer shows that the request is in hand, and its body is being waited for.
        let (start, _stalled) = send("expect: 100-continue\r\n\r\n").await;
        assert_eq!(&start, b"HTTP/1.1 100");
        let next = tokio::time::timeout(Duration::from_secs(60), send("\r\nok"));
        assert_eq!(&next.await.unwrap().0, b"HTTP/1.1 200");
    }
}
