//! The Assignment's tools, as an MCP server. The Gateway judges every call.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use runbooks_record::limits;
use runbooks_supervisor::Finish;
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use crate::client::Client;
use crate::mcp;
use crate::mcp::{Answer, failure, parse, schema, success};
use crate::protocol::{self, Assignment, ListedTool, ToolReply, ToolRequest, Worker};

pub(super) const SERVER: &str = "runbooks";
/// What Claude Code puts before the name of each of our tools.
pub(super) const PREFIX: &str = "mcp__runbooks__";
const FINISH: &str = "finish";

#[derive(Clone)]
pub(super) struct Tools {
    gateway: Client,
    listed: Arc<[Tool]>,
    finished: Arc<Notify>,
}

impl Tools {
    /// `finished` is told when the Gateway has accepted a Runner's result.
    pub(super) fn new(gateway: Client, assignment: &Assignment, finished: Arc<Notify>) -> Self {
        let own = match assignment.worker {
            Worker::Contained { .. } => mcp::step_tools().into(),
            _ => vec![finish_tool(assignment)],
        };
        let listed = own.into_iter().chain(assignment.tools.iter().map(gateway_tool)).collect();
        Self { gateway, listed, finished }
    }

    pub(super) fn into_service(self) -> StreamableHttpService<Self, NeverSessionManager> {
        let config = StreamableHttpServerConfig::default()
            .with_max_request_body_bytes(limits::MESSAGE_BYTES)
            .with_legacy_session_mode(false);
        StreamableHttpService::new(move || Ok(self.clone()), Arc::default(), config)
    }

    async fn answer(&self, name: &str, arguments: JsonObject) -> Answer {
        let lost = |why| format!("The Gateway gave no answer: {why}");
        let as_finish = |arguments| parse::<mcp::Step>(arguments).map(Finish::from);
        let answer = match name {
            "current_step" => self.gateway.get(protocol::STEP).await.map(mcp::briefing),
            "run_step" => {
                self.gateway.post(protocol::STEP, &as_finish(arguments)?).await.map(mcp::briefing)
            }
            FINISH => {
                let reply = self.gateway.post(protocol::RESULT, &as_finish(arguments)?).await;
                if matches!(reply, Ok(ToolReply { is_error: false, .. })) {
                    self.finished.notify_one();
                    // The client is about to be ended, and must not begin another turn.
                    std::future::pending::<()>().await;
                }
                reply.map(result)
            }
            _ => {
                let request = ToolRequest { name: name.into(), arguments: arguments.into() };
                self.gateway.post(protocol::TOOLS, &request).await.map(result)
            }
        };
        answer.map_err(lost)
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.listed.iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = self.answer(&request.name, request.arguments.unwrap_or_default()).await;
        Ok(CallToolResponse::Complete(answer.unwrap_or_else(failure)))
    }
}

fn gateway_tool(tool: &ListedTool) -> Tool {
    let input = tool.input_schema.as_object().cloned().unwrap_or_else(|| schema(json!({}), &[]));
    Tool::new(tool.name.clone(), tool.description.clone(), input)
}

fn finish_tool(assignment: &Assignment) -> Tool {
    let value = |(name, about): (&String, &String)| {
        (name.clone(), json!({ "type": "string", "description": about }))
    };
    let values: Map<String, Value> = assignment.values.iter().map(value).collect();
    let properties = json!({
        "values": { "type": "object", "properties": values, "additionalProperties": false },
        "failed": { "type": "string", "description": "Why you could not do the task." },
    });
    let about = "End your work, with every value that the task asks for or with why it failed. \
                 Call it last, and alone.";
    Tool::new(FINISH, about, schema(properties, &[]))
}

fn result(reply: ToolReply) -> CallToolResult {
    if reply.is_error { failure(reply.text) } else { success(reply.text) }
}
