//! The model. An agent speaks the Messages API, whatever the provider does, and the key is added here.

mod chat;
mod reply;
mod usage;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Response, Url};
use runbooks_record::Problem;
use runbooks_record::policy::{self, ModelPlace, Price, Protocol};
use runbooks_record::tools::{Scheme, Setting, Settings};
use serde_json::{Value, json};
use tokio::time::timeout;
use zeroize::Zeroizing;

pub use self::reply::ModelReply;
pub use self::usage::Usage;
use crate::{Credentials, JsonObject, Redactor, credentials, web};

const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
const DEFAULT_BASE: &str = "https://api.anthropic.com";
const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// A reply that is not streamed starts only when it is complete.
const REPLY_PATIENCE: Duration = Duration::from_secs(600);
/// A shorter key is a placeholder for a local server, and masking it would garble ordinary text.
pub const SHORTEST_KEY: usize = 8;

pub struct Model {
    protocol: Protocol,
    base: Url,
    /// What the provider calls it. Without one, the question says.
    id: Option<String>,
    pub max_tokens: Option<u32>,
    pub price: Option<Price>,
    client: Client,
    headers: HeaderMap,
    redactor: Arc<Redactor>,
    /// OpenAI's later models refuse `max_tokens`, and many other servers know nothing else.
    wants_completion_tokens: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Messages,
    CountTokens,
}

impl Model {
    /// For an agent whose model the policy does not define.
    pub fn from_variables(get: impl Fn(&str) -> Option<String>) -> Result<Self, Problem> {
        let get = |name| get(name).map(Zeroizing::new).filter(|value| !value.trim().is_empty());
        let key = get(KEY_VARIABLE).ok_or_else(|| {
            Problem::new("ANTHROPIC_API_KEY is not set", "set it; only the Gateway reads it")
        })?;
        let given = get("ANTHROPIC_BASE_URL");
        let base = given.as_ref().map_or(DEFAULT_BASE, |base| base.trim());
        let is_plain = |url: Url| matches!(url.scheme(), "http" | "https");
        if !Url::parse(base).is_ok_and(is_plain) || base.contains(['@', '?', '#']) {
            let fix = "write it as https://HOST, with no credential or query";
            return Err(Problem::new("ANTHROPIC_BASE_URL is not an HTTP URL", fix));
        }
        let defined = policy::Model {
            place: ModelPlace {
                protocol: Protocol::Anthropic,
                url: base.into(),
                model: String::new(),
            },
            key: Some(KEY_VARIABLE.into()),
            headers: Settings::new(),
            max_tokens: None,
            price: None,
        };
        let model =
            Self::new(&defined, &[(KEY_VARIABLE.into(), key.trim().to_owned().into())].into());
        model.map_err(|why| Problem::new(why.message, "check ANTHROPIC_API_KEY"))
    }

    /// `secrets` has those that the definition names.
    pub fn new(defined: &policy::Model, secrets: &Credentials) -> Result<Self, Problem> {
        let ModelPlace { protocol, url, model } = defined.place.clone();
        let unfit = |why| Problem::new(why, "check `models` in the policy");
        let base = Url::parse(&url).map_err(|why| unfit(format!("`url` is not a URL: {why}")))?;
        let mut usual =
            Settings::from([("content-type".into(), Setting::Text("application/json".into()))]);
        let key = |scheme| defined.key.clone().map(|secret| Setting::Secret { secret, scheme });
        match protocol {
            Protocol::Anthropic => {
                usual.insert("anthropic-version".into(), Setting::Text("2023-06-01".into()));
                usual.extend(key(None).map(|key| ("x-api-key".into(), key)));
            }
            Protocol::OpenAi => {
                usual.extend(key(Some(Scheme::Bearer)).map(|key| ("authorization".into(), key)));
            }
        }
        let mut headers = HeaderMap::new();
        for settings in [&usual, &defined.headers] {
            headers.extend(web::headers(&credentials::fill(settings, secrets)?).map_err(unfit)?);
        }
        let masked =
            secrets.values().map(|value| value.as_str()).filter(|it| it.len() >= SHORTEST_KEY);
        let client = web::client().connect_timeout(CONNECT_PATIENCE).build().map_err(|why| {
            Problem::new(web::cause(&why), "check that the system has CA certificates")
        })?;
        Ok(Self {
            protocol,
            base,
            id: Some(model).filter(|id| !id.is_empty()),
            max_tokens: defined.max_tokens,
            price: defined.price,
            client,
            headers,
            redactor: Redactor::new(masked).map_err(unfit)?.into(),
            wants_completion_tokens: AtomicBool::new(false),
        })
    }

    /// `beta` is the `anthropic-beta` header. No question that is answered is asked twice.
    pub async fn send(
        &self,
        endpoint: Endpoint,
        beta: Option<&str>,
        mut question: JsonObject,
    ) -> Result<ModelReply, String> {
        question.extend(self.id.as_deref().map(|id| ("model".into(), id.into())));
        let question = Value::from(question);
        let path = match (self.protocol, endpoint) {
            (Protocol::Anthropic, Endpoint::Messages) => "messages",
            (Protocol::Anthropic, Endpoint::CountTokens) => "messages/count_tokens",
            (Protocol::OpenAi, Endpoint::Messages) => return self.chat(&question).await,
            // That protocol has no way to ask.
            (Protocol::OpenAi, Endpoint::CountTokens) => {
                let counted = json!({"input_tokens": usage::estimate(question.to_string().len())});
                return Ok(ModelReply::of_json(200, &counted, self.redactor.clone()));
            }
        };
        let response = self.post(path, beta, question.to_string()).await?;
        Ok(ModelReply::of_messages(response, self.redactor.clone()))
    }

    async fn chat(&self, question: &Value) -> Result<ModelReply, String> {
        loop {
            let has_switched = self.wants_completion_tokens.load(Ordering::Relaxed);
            let limit = if has_switched { chat::NEWER_LIMIT } else { "max_tokens" };
            let request = chat::request(question, limit).to_string();
            let completion = chat::Completion::for_question(question, request.len());
            let response = self.post("chat/completions", None, request).await?;
            let mut reply = ModelReply::of_chat(response, completion, self.redactor.clone()).await;
            if has_switched || reply.status != 400 {
                return Ok(reply);
            }
            let refusal: Value = serde_json::from_slice(&reply.next().await?.unwrap_or_default())
                .unwrap_or_default();
            if !refusal["error"]["message"]
                .as_str()
                .is_some_and(|it| it.contains(chat::NEWER_LIMIT))
            {
                return Ok(ModelReply::of_json(400, &refusal, self.redactor.clone()));
            }
            self.wants_completion_tokens.store(true, Ordering::Relaxed);
        }
    }

    async fn post(&self, path: &str, beta: Option<&str>, body: String) -> Result<Response, String> {
        let mut request = self.client.post(self.address(path)).headers(self.headers.clone());
        if let Some(beta) = beta {
            request = request.header("anthropic-beta", beta);
        }
        let sent = timeout(REPLY_PATIENCE, request.body(body).send()).await;
        sent.map_err(|_| "the model did not answer within 10 minutes")?.map_err(|why| {
            self.redactor.text(&format!("cannot reach {}: {}", self.base, web::cause(&why)))
        })
    }

    /// Anthropic's base URLs stop short of the version, and OpenAI's end with it.
    fn address(&self, path: &str) -> Url {
        let start = self.base.path().trim_end_matches('/');
        let has_version = match self.protocol {
            Protocol::Anthropic => start.ends_with("/v1"),
            Protocol::OpenAi => !start.is_empty(),
        };
        let mut address = self.base.clone();
        address.set_path(&format!("{start}{}/{path}", if has_version { "" } else { "/v1" }));
        address
    }
}

#[cfg(test)]
mod tests;
