//! `--server`: the service's API, as the commands use it.

mod follow;
mod replica;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

pub(super) use follow::{resume, run, trigger, undo};
pub(super) use replica::Replica;
use runbooks_catalog::{Peer, Summary, files};
use runbooks_record::{Code, Problem, text};
use runbooks_store::{Filter, Role, Status, random_word};
use runbooks_supervisor::{Decision, Proof, Run};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::cli::{Person, Reach, Service, Store};
use crate::failure::Failure;
use crate::ui;

/// For one request. An abort waits for its command to stop.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long a service that has answered before may be busy or restarting.
const OUTAGE: Duration = Duration::from_secs(60);
const LARGEST_REPLY: usize = 256 << 20;

pub(super) struct Remote {
    peer: Peer,
    authorization: String,
    me: Me,
}

#[derive(Default, Deserialize)]
struct Me {
    name: String,
    roles: Vec<String>,
}

#[derive(Deserialize)]
struct Started {
    run: String,
}

#[derive(Deserialize)]
struct Complaint {
    code: String,
    message: String,
    fix: String,
}

impl Remote {
    /// Signs in, if a service was named. A flag that was typed beats the other one's variable.
    pub(super) fn named(reach: &Reach, store: &Store) -> Result<Option<Self>, Failure> {
        let Some(url) = reach.server.as_ref().filter(|url| !url.is_empty()) else {
            return Ok(None);
        };
        let is_typed =
            |value: &String, variable| std::env::var(variable).ok().as_ref() != Some(value);
        let database = store.database.as_ref().map(|url| is_typed(url, "RUNBOOKS_DATABASE"));
        match (is_typed(url, "RUNBOOKS_SERVER"), database) {
            (_, None) | (true, Some(false)) => {
                Self::sign_in(url, reach.token_file.as_deref()).map(Some)
            }
            (false, Some(true)) => Ok(None),
            _ => Err(Failure::usage(
                "both a server and a database are named",
                "keep one of `--server` (RUNBOOKS_SERVER) and `--database` (RUNBOOKS_DATABASE)",
            )),
        }
    }

    /// Signs in, if `--server` was typed.
    pub(super) fn asked(service: &Service) -> Result<Option<Self>, Failure> {
        service
            .server
            .as_ref()
            .map(|url| Self::sign_in(url, service.token_file.as_deref()))
            .transpose()
    }

    fn sign_in(url: &str, token_file: Option<&Path>) -> Result<Self, Failure> {
        let peer = Peer::at(url, PATIENCE)?;
        let file = token_file
            .map(|file| format!(" --token-file {}", text::shell_word(&file.to_string_lossy())));
        ui::SERVICE_FLAGS.get_or_init(|| {
            format!(" --server {}{}", text::shell_word(peer.url()), file.unwrap_or_default())
        });
        let token = match token_file {
            Some(file) => text::decode(&files::read(file)?)?,
            None => std::env::var("RUNBOOKS_TOKEN").unwrap_or_default(),
        };
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::usage(
                "`--server` needs a token",
                "put only what `runbooks token create` printed in RUNBOOKS_TOKEN, or in a file for `--token-file`",
            ));
        }
        let remote = Self { peer, authorization: format!("Bearer {token}"), me: Me::default() };
        let me = remote.read(remote.ask("/me", None, None, Duration::ZERO)?)?;
        Ok(Self { me, ..remote })
    }

    /// The token says who they are, so `--as` can only agree with it.
    pub(super) fn name(&self, person: &Person) -> Result<String, Failure> {
        match &person.name {
            Some(claimed) if *claimed != self.me.name => Err(Failure::usage(
                format!("this token is {}'s, and you gave `--as {claimed}`", self.me.name),
                "leave `--as` out, or use your own token",
            )),
            _ => Ok(self.me.name.clone()),
        }
    }

    fn has(&self, role: Role) -> bool {
        self.me.roles.iter().any(|word| word == role.word())
    }

    pub(super) fn list(
        &self,
        Filter { parent, runner, since, until, .. }: Filter<'_>,
    ) -> Result<Vec<Status>, Failure> {
        #[derive(Deserialize)]
        struct Listed {
            runs: Vec<Status>,
            next: Option<String>,
        }
        let (mut runs, mut after) = (Vec::new(), String::new());
        let [since, until] = [since, until].map(|at| at.map(|at| at.to_string()));
        let given = [
            ("parent", parent),
            ("runner", runner),
            ("since", since.as_deref()),
            ("until", until.as_deref()),
        ];
        let wanted = String::from_iter(
            given
                .iter()
                .filter_map(|(name, value)| Some(format!("&{name}={}", escaped((*value)?)))),
        );
        loop {
            let page: Listed =
                self.get(&format!("/runs?children=true{wanted}&limit=1000{after}"))?;
            runs.extend(page.runs);
            let Some(next) = page.next else { return Ok(runs) };
            after = format!("&after={}", escaped(&next));
        }
    }

    pub(super) fn url(&self) -> &str {
        self.peer.url()
    }

    /// With whether all are only near matches.
    pub(super) fn offered(&self, query: &str) -> Result<(Vec<Summary>, bool), Failure> {
        #[derive(Deserialize)]
        struct Listed {
            runbooks: Vec<Summary>,
            near: bool,
        }
        self.get(&format!("/runbooks?q={}", escaped(query)))
            .map(|Listed { runbooks, near }| (runbooks, near))
    }

    /// Why no live node can take the run, if it needs one.
    pub(super) fn no_node(&self, run: &Run) -> Result<Option<String>, Failure> {
        if run.start().asked.offered.is_none() {
            return Ok(None);
        }
        let report: Value = self.get(&format!("/runs/{}", escaped(&run.start().run)))?;
        Ok(report["no_node"].as_str().map(String::from))
    }

    /// Asks for a run at `path`, and gives its id or why it was refused. After a failure, it may
    /// have started.
    pub(super) fn start(
        &self,
        path: &str,
        mut body: Value,
        params: &[(String, String)],
    ) -> Result<Result<String, Vec<Problem>>, Failure> {
        #[derive(Deserialize)]
        struct Causes {
            refusals: Vec<Complaint>,
        }
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        params.iter().for_each(|(name, value)| lists.entry(name).or_default().push(value));
        body["params"] = json!(lists);
        // With a key, asking again after a lost reply starts no second run.
        let reply = self.ask(path, Some(&body), Some(&random_word(26)?), OUTAGE)?;
        if let Ok(Causes { refusals }) = serde_json::from_slice(&reply.1) {
            return Ok(Err(refusals.into_iter().map(Into::into).collect()));
        }
        match (reply.0, self.read::<Started>(reply)) {
            (_, Ok(Started { run })) => Ok(Ok(run)),
            (500.., Err(failure)) => Err(failure),
            (_, Err(failure)) => Ok(Err(vec![failure.problem])),
        }
    }

    pub(super) fn decide(&self, run: &str, decision: &Decision) -> Result<(), Failure> {
        let mut body = json!(decision.answer);
        body["gate"] = json!(decision.gate);
        if let Proof::Signature(signature) = &decision.proof {
            body["signature"] = json!(signature);
        }
        self.post(&format!("/runs/{}/decisions", escaped(run)), &body).map(|IgnoredAny| ())
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.read(self.ask(path, None, None, OUTAGE)?)
    }

    pub(super) fn download(&self, path: &str) -> Result<Vec<u8>, Failure> {
        match self.ask(path, None, None, OUTAGE)? {
            (200, content) => Ok(content),
            refusal => self.read(refusal),
        }
    }

    /// It is sent once, since a lost reply may hide that it was done.
    pub(super) fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Failure> {
        self.read(self.ask(path, Some(body), None, Duration::ZERO)?)
    }

    /// Asks again for as long as `outage`, while there is no answer or the service is busy.
    fn ask(
        &self,
        path: &str,
        body: Option<&Value>,
        key: Option<&str>,
        outage: Duration,
    ) -> Result<(u16, Vec<u8>), Failure> {
        let mut headers = vec![("authorization", self.authorization.as_str())];
        headers.extend(body.map(|_| ("content-type", "application/json")));
        headers.extend(key.map(|key| ("idempotency-key", key)));
        let (path, body, began) =
            (format!("/api/v1{path}"), body.map(Value::to_string), Instant::now());
        loop {
            let reply = self.peer.ask(&path, &headers, body.as_deref(), LARGEST_REPLY);
            if !matches!(reply, Err(_) | Ok((429 | 502..=504, _))) || began.elapsed() >= outage {
                return reply.map_err(|why| {
                    let message = format!("{} gave no answer: {why}", self.peer.url());
                    Failure::new(
                        Code::Server,
                        message,
                        "check `--server`, and that `runbooks serve` is running there",
                    )
                });
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    fn read<T: DeserializeOwned>(&self, (status, reply): (u16, Vec<u8>)) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Failed {
            error: Complaint,
        }
        let read = match status {
            200..300 => serde_json::from_slice(&reply).map(Ok),
            _ => serde_json::from_slice(&reply).map(|Failed { error }| Err(error.into())),
        };
        read.unwrap_or_else(|why| {
            let message =
                format!("{} answered {status}, and not as expected: {why}", self.peer.url());
            Err(Failure::new(
                Code::Server,
                message,
                "check `--server`, and use the service's version of runbooks",
            ))
        })
    }
}

/// As one segment of a path, or one value of a query.
pub(super) fn escaped(word: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    word.bytes().map(escape).collect()
}

impl From<Complaint> for Problem {
    fn from(Complaint { code, message, fix }: Complaint) -> Self {
        // Codes are constants everywhere else, and a command meets only a few of these.
        Code::named(code.leak()).because(message, fix)
    }
}
