//! One connection to an MCP server, in whichever era it speaks.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
    ClientRequest, Implementation, ProgressNotificationParam, ProtocolVersion, ServerResult, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    PeerRequestOptions, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use runbooks_record::json::TooManyValues;
use runbooks_record::limits;
use runbooks_record::tools::Mcp;
use tokio::sync::{Mutex, broadcast};
use tokio::time::timeout;

use crate::counted::Counted;
use crate::credentials::Filled;
use crate::process::Server;
use crate::{CallError, Place, Redactor, web};

/// Leaves time for the handshake after a server has ignored `server/discover` for ten seconds.
const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
const PROGRESS_BACKLOG: usize = 256;

type Progress = broadcast::Sender<ProgressNotificationParam>;

pub(crate) struct Connection {
    mcp: Mcp,
    /// Its variables, or its headers.
    settings: Filled,
    redactor: Arc<Redactor>,
    folder: PathBuf,
    hidden: Vec<PathBuf>,
    patience: Duration,
    progress: Progress,
    has_overflowed: Arc<AtomicBool>,
    live: Mutex<Option<Live>>,
}

struct Live {
    service: RunningService<RoleClient, Listener>,
    _server: Option<Server>,
}

impl Connection {
    pub(crate) fn new(
        mcp: &Mcp,
        settings: Filled,
        place: &Place<'_>,
        patience: Duration,
        redactor: Arc<Redactor>,
    ) -> Self {
        let connects = matches!(mcp, Mcp::Command { command, .. } if command.first().is_some_and(|it| ["ssh", "git"].contains(&runbooks_record::file_name(it))));
        Self {
            mcp: mcp.clone(),
            settings,
            redactor,
            folder: place.catalog.into(),
            hidden: [place.hidden, if connects { &[] } else { place.ssh_keys }].concat(),
            patience,
            progress: broadcast::Sender::new(PROGRESS_BACKLOG),
            has_overflowed: Arc::default(),
            live: Mutex::default(),
        }
    }

    pub(crate) async fn tools(&self) -> Result<Vec<Tool>, String> {
        let listed = timeout(CONNECT_PATIENCE, self.peer().await?.list_all_tools()).await;
        listed.map_err(|_| "it did not list its tools in time")?.map_err(|why| why.to_string())
    }

    /// A call is sent once. It is never repeated, since it may have had its effect.
    pub(crate) async fn call<F: Future<Output = ()>>(
        &self,
        params: CallToolRequestParams,
        report: impl Fn(ProgressNotificationParam) -> F,
    ) -> Result<CallToolResult, CallError> {
        let peer = self.peer().await.map_err(CallError::NotMade)?;
        let mut progress = self.progress.subscribe();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options = PeerRequestOptions::with_timeout(self.patience);
        let sent = timeout(self.patience, peer.send_request_with_option(request, options)).await;
        let sent = sent
            .map_err(|_| CallError::NotMade("it is not taking calls".into()))?
            .map_err(|why| CallError::NotMade(why.to_string()))?;
        let token = sent.progress_token.clone();
        let mut reply = std::pin::pin!(sent.await_response());
        let reply = loop {
            tokio::select! {
                biased;
                reply = &mut reply => break reply,
                Ok(note) = progress.recv() => if note.progress_token == token {
                    report(note).await;
                },
            }
        };
        // Notifications are handled in tasks of their own, which the reply can overtake.
        tokio::task::yield_now().await;
        while let Ok(note) = progress.try_recv() {
            if note.progress_token == token {
                report(note).await;
            }
        }
        match reply {
            Ok(ServerResult::CallToolResult(result)) => Ok(result),
            Ok(ServerResult::InputRequiredResult(_)) => Err(CallError::WantsInput),
            Ok(_) => Err(CallError::Lost("its answer is not a tool's result".into())),
            Err(ServiceError::McpError(error)) => Err(CallError::Refused(error)),
            Err(ServiceError::Timeout { timeout }) => {
                Err(CallError::Lost(format!("it did not answer within {timeout:?}")))
            }
            Err(ServiceError::TransportSend(why)) => {
                Err(match why.error.downcast_ref().and_then(turned_away) {
                    Some(why) => CallError::NotMade(why),
                    None => CallError::Lost(why.error.to_string()),
                })
            }
            Err(_) if self.has_overflowed.load(Ordering::SeqCst) => {
                Err(CallError::Lost(TooManyValues.to_string()))
            }
            Err(why) => Err(CallError::Lost(why.to_string())),
        }
    }

    /// Connects, if the server has never been reached or has since gone away.
    async fn peer(&self) -> Result<Peer<RoleClient>, String> {
        let reach = async {
            let mut slot = self.live.lock().await;
            let live = match slot.take().filter(|live| !live.service.is_transport_closed()) {
                Some(live) => live,
                None => self.connect_in_either_era().await?,
            };
            Ok(slot.insert(live).service.peer().clone())
        };
        timeout(CONNECT_PATIENCE, reach).await.map_err(|_| "it did not answer in time")?
    }

    async fn connect_in_either_era(&self) -> Result<Live, String> {
        let either_era = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        match self.connect(either_era).await {
            // Servers on an older Python SDK exit when they are asked `server/discover`.
            Err(_) if matches!(self.mcp, Mcp::Command { .. }) => {
                self.connect(ClientLifecycleMode::Initialize).await
            }
            connected => connected,
        }
    }

    async fn connect(&self, lifecycle: ClientLifecycleMode) -> Result<Live, String> {
        let listener = Listener(self.progress.clone());
        match &self.mcp {
            Mcp::Command { command, .. } => {
                let started = Server::start(
                    command,
                    &self.settings,
                    &self.folder,
                    &self.hidden,
                    self.redactor.clone(),
                );
                let program = command.first().map_or("", String::as_str);
                let (server, from, to) =
                    started.map_err(|why| format!("cannot start `{program}`: {why}"))?;
                self.has_overflowed.store(false, Ordering::SeqCst);
                let from = Counted::new(from, self.has_overflowed.clone());
                let pipes =
                    AsyncRwTransport::new(from, to).with_max_line_length(limits::MESSAGE_BYTES);
                match listener.serve_with_lifecycle(pipes, lifecycle).await {
                    Ok(service) => Ok(Live { service, _server: Some(server) }),
                    Err(why) => Err(match server.last_words().await {
                        Some(words) => format!("{}, having said: {words}", plainly(why)),
                        None => plainly(why),
                    }),
                }
            }
            Mcp::Url { url, .. } => {
                let service =
                    listener.serve_with_lifecycle(http(url, &self.settings)?, lifecycle).await;
                Ok(Live { service: service.map_err(plainly)?, _server: None })
            }
        }
    }
}

/// Why a call never reached its tool, if the failure shows that it did not.
fn turned_away(why: &StreamableHttpError<reqwest::Error>) -> Option<String> {
    let refusal = |status| Some(format!("HTTP {status}: its credential was not accepted"));
    match why {
        StreamableHttpError::AuthRequired(_) => refusal(401),
        StreamableHttpError::InsufficientScope(_) => refusal(403),
        StreamableHttpError::HttpStatus(error) if error.status == 429 => {
            Some("HTTP 429: its rate limit was reached".into())
        }
        StreamableHttpError::Client(error) if error.is_connect() => {
            Some(format!("it cannot be reached: {}", web::cause(error)))
        }
        // The library keeps the status of these only in its text.
        StreamableHttpError::UnexpectedServerResponse(text) => [401, 403]
            .into_iter()
            .find(|status| text.starts_with(&format!("HTTP {status}")))
            .and_then(refusal),
        _ => None,
    }
}

/// Without the names of the library's types, which it puts in a transport's errors.
fn plainly(why: ClientInitializeError) -> String {
    match why {
        ClientInitializeError::TransportError { error, .. } => error.error.to_string(),
        other => other.to_string(),
    }
}

fn http(
    url: &str,
    headers: &Filled,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let client = web::client_for_writes().default_headers(web::headers(headers)?);
    let client = client.build().map_err(|why| web::cause(&why))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    config.max_sse_event_size = limits::MESSAGE_BYTES;
    config.max_json_response_size = limits::MESSAGE_BYTES;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// A client with no capabilities, so that no server may ask it for input.
struct Listener(Progress);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("runbooks", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), identity)
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    async fn on_progress(
        &self,
        note: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(note);
    }
}
