//! The tools that the model is offered, and the answers to its calls.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use runbooks_gateway::undelimit;
use runbooks_record::text;
use runbooks_supervisor::Finish;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::stream::Reply;
use super::{bash, files, names, say};
use crate::WORK;
use crate::client::Client;
use crate::protocol::{self, Assignment, ListedTool, OwnCall, OwnResult, ToolReply, ToolRequest};

const OWN: [&str; 5] = ["bash", "read_file", "write_file", "skill", FINISH];
const FINISH: &str = "finish";
const CALLS_AT_ONCE: usize = 16;

pub(super) struct Toolbox<'a> {
    client: &'a Client,
    assignment: &'a Assignment,
    /// The Gateway's tools, by what the model calls them.
    remote: BTreeMap<String, &'a ListedTool>,
}

#[derive(Default)]
pub(super) struct Turn {
    /// One for each call, in the order of the calls.
    pub(super) results: Vec<Value>,
    pub(super) finish: Option<Finish>,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "input", rename_all = "snake_case", deny_unknown_fields)]
enum Own {
    Bash { command: String, timeout: Option<u64> },
    ReadFile { path: String, offset: Option<u64> },
    WriteFile { path: String, content: String },
    Skill { name: String },
    Finish { values: Option<BTreeMap<String, String>>, failed: Option<String> },
}

enum Answer {
    Text(String),
    Finish(Finish),
}

impl<'a> Toolbox<'a> {
    pub(super) fn new(client: &'a Client, assignment: &'a Assignment) -> Self {
        let listed: Vec<&str> = assignment.tools.iter().map(|tool| tool.name.as_str()).collect();
        let remote = names::legal(&listed, &OWN).into_iter().zip(&assignment.tools).collect();
        Self { client, assignment, remote }
    }

    pub(super) fn definitions(&self) -> Vec<Value> {
        let remote = self.remote.iter().map(|(name, tool)| {
            json!({"name": name, "description": tool.description, "input_schema": tool.input_schema})
        });
        own_definitions(self.assignment).into_iter().chain(remote).collect()
    }

    /// Makes the reply's calls, side by side.
    pub(super) async fn answer(&self, reply: &Reply) -> Turn {
        let calls: Vec<&Value> = reply.blocks("tool_use").collect();
        let answers = calls.iter().map(|call| self.call(call, reply));
        let answers: Vec<_> = stream::iter(answers).buffered(CALLS_AT_ONCE).collect().await;
        let mut turn = Turn::default();
        for (call, answer) in calls.iter().zip(answers) {
            let answer = answer.and_then(|answer| match answer {
                Answer::Text(text) => Ok(text),
                // The model would be vouching for results that it has not seen.
                Answer::Finish(_) if calls.len() > 1 => {
                    Err("Call `finish` alone, once you have read your other results.".into())
                }
                Answer::Finish(finish) => {
                    turn.finish = Some(finish);
                    Ok("Handed in.".into())
                }
            });
            if let Err(why) = &answer {
                let first_line = why
                    .lines()
                    .find(|line| !line.starts_with("<untrusted-data"))
                    .unwrap_or_default();
                say(format_args!("✗ {}: {}", name_of(call), text::excerpt_of(first_line, 200)));
            }
            let is_error = answer.is_err();
            let (Ok(text) | Err(text)) = answer;
            turn.results.push(json!({
                "type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": is_error,
            }));
        }
        turn
    }

    async fn call(&self, call: &Value, reply: &Reply) -> Result<Answer, String> {
        let (name, input) = (name_of(call), &call["input"]);
        if let Some(why) = call["id"].as_str().and_then(|id| reply.bad_inputs.get(id)) {
            return Err(format!("Nothing was run: the input is not a JSON object ({why})."));
        }
        if !OWN.contains(&name) {
            // One that was never offered goes there too, so that its denial is on record.
            let name = self.remote.get(name).map_or(name, |tool| &tool.name).into();
            let request = ToolRequest { name, arguments: input.clone() };
            return self.ask(protocol::TOOLS, &request).await.map(Answer::Text);
        }
        let own = serde_json::from_value(json!({"name": name, "input": input}));
        let bad = |why: serde_json::Error| text::excerpt_of(&why.to_string(), 200);
        self.own(own.map_err(|why| format!("Nothing was run: {}.", bad(why)))?).await
    }

    async fn own(&self, call: Own) -> Result<Answer, String> {
        let text = match call {
            Own::Bash { command, timeout } => {
                self.journalled(command.clone(), bash::run(&command, timeout)).await
            }
            Own::ReadFile { path, offset } => {
                self.journalled(format!("read_file {path}"), async {
                    files::read(&path, offset.unwrap_or(0))
                })
                .await
            }
            Own::WriteFile { path, content } => {
                self.journalled(format!("write_file {path}"), async {
                    files::write(&path, &content)
                })
                .await
            }
            Own::Skill { name } if self.assignment.skills.contains_key(&name) => {
                self.journalled(format!("skill {name}"), async { files::skill(&name) }).await
            }
            Own::Skill { name } => Err(format!("There is no skill `{}`.", text::excerpt(&name))),
            Own::Finish { values, failed } => {
                let failed = failed.filter(|why| !why.trim().is_empty());
                return Ok(Answer::Finish(Finish { values: values.unwrap_or_default(), failed }));
            }
        };
        text.map(Answer::Text)
    }

    /// Nothing is done until the supervisor has permitted it.
    async fn journalled(
        &self,
        text: String,
        call: impl Future<Output = Result<String, String>>,
    ) -> Result<String, String> {
        let id = self.ask(protocol::OWN_CALLS, &OwnCall { text }).await?;
        let result = call.await;
        let reply = result.as_deref().map(undelimit).map_err(|why| undelimit(why)).into();
        self.ask(protocol::OWN_RESULTS, &OwnResult { id, reply }).await?;
        result
    }

    async fn ask(&self, path: &str, body: &impl serde::Serialize) -> Result<String, String> {
        let reply: ToolReply = self.client.post(path, body).await.map_err(|why| why.to_string())?;
        if reply.is_error { Err(reply.text) } else { Ok(reply.text) }
    }
}

fn name_of(call: &Value) -> &str {
    call["name"].as_str().unwrap_or_default()
}

fn own_definitions(assignment: &Assignment) -> Vec<Value> {
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let tool = |name: &str, description: &str, properties, required| json!({"name": name, "description": description, "input_schema": object(properties, required)});
    let string = |description: &str| json!({"type": "string", "description": description});
    let integer = |description: &str| json!({"type": "integer", "description": description});
    let path = string(&format!("Absolute, or relative to {WORK}."));
    let seconds =
        format!("Seconds: {} unless given, at most {}.", bash::USUAL_SECONDS, bash::MOST_SECONDS);
    let values: Map<_, _> =
        assignment.values.iter().map(|(name, about)| (name.clone(), string(about))).collect();
    let mut tools = vec![
        tool(
            "bash",
            &format!(
                "Runs a command in a new shell in {WORK}, with no network and no input. Long output \
                 keeps its start and end. Whatever it leaves in the background is ended."
            ),
            json!({"command": string("The script."), "timeout": integer(&seconds)}),
            &["command"][..],
        ),
        tool(
            "read_file",
            "Reads a text file, a page at a time.",
            json!({"path": path, "offset": integer("The byte to start at.")}),
            &["path"],
        ),
        tool(
            "write_file",
            "Writes a text file whole, making its folders.",
            json!({"path": path, "content": string("All of the file.")}),
            &["path", "content"],
        ),
        tool(
            FINISH,
            "Ends your work on this step. Call it alone, after you have read your other results.",
            json!({
                "values": object(values.into(), &[]),
                "failed": string("Why you could not do the task. Leave it out if you did it."),
            }),
            &[],
        ),
    ];
    if !assignment.skills.is_empty() {
        let list: Vec<_> =
            assignment.skills.iter().map(|(name, about)| format!("- {name}: {about}")).collect();
        let names: Vec<_> = assignment.skills.keys().collect();
        tools.push(tool(
            "skill",
            &format!("Reads a skill. Do so before work that it covers.\n{}", list.join("\n")),
            json!({"name": {"type": "string", "enum": names}}),
            &["name"],
        ));
    }
    tools
}
