//! One message a line. rmcp's own transport leaves a line that it cannot parse unanswered.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use runbooks_record::limits;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::Handler;

#[derive(Clone)]
struct Lines(Arc<Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>);

pub(super) async fn serve(handler: Handler) -> io::Result<()> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::Builder::new().spawn(move || read(&sender))?;
    let lines = Lines(Arc::new(receiver.into()));
    loop {
        match handler.clone().serve(lines.clone()).await {
            Ok(service) => return service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // The client may open again, properly. Each try uses up a message.
            Err(_) => {}
        }
    }
}

fn read(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(limits::MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let parsed = if line.len() > limits::MESSAGE_BYTES && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
            Err((None, ErrorData::invalid_request("the message is past the limit of 32 MiB", None)))
        } else if let Err(why) = runbooks_record::json::check_size(&line) {
            Err((None, ErrorData::invalid_request(why.to_string(), None)))
        } else {
            parse(&line)
        };
        match parsed {
            Ok(message) => messages.blocking_send(message).map_err(io::Error::other)?,
            Err((id, error)) => write(&json!({"jsonrpc": "2.0", "id": id, "error": error}))?,
        }
    }
}

fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, (Option<RequestId>, ErrorData)> {
    serde_json::from_slice(line).map_err(|_| match serde_json::from_slice::<Value>(line) {
        Ok(json) => (
            RequestId::deserialize(&json["id"]).ok(),
            ErrorData::invalid_request("that is not a JSON-RPC message", None),
        ),
        Err(why) => (None, ErrorData::parse_error(format!("that is not JSON: {why}"), None)),
    })
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line).and_then(|()| stdout.flush())
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let writing = tokio::task::spawn_blocking(move || write(&message));
        async { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
