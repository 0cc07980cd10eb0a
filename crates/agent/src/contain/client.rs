//! `supervise --contain`: the operator's own agent, in a Sandbox for a whole run.

use runbooks_guest::protocol::{Assignment, ListedTool, RUN_COMMAND, Worker};
use runbooks_record::Problem;
use runbooks_record::runner::SandboxProfile;
use runbooks_runtime::{AgentProcess, Environment, Given, Harness};
use runbooks_supervisor::{Finish, Run};
use serde_json::json;

use super::{Cell, Contents};
use crate::client_files::ClientFiles;
use crate::door::{self, Behind};
use crate::launch::ClientCommand;

/// The command that the operator gave, found on this machine.
pub struct Client {
    files: ClientFiles,
    agent: ClientCommand,
}

impl Client {
    pub fn find(program: &str, arguments: &[String], env: &Environment) -> Result<Self, Problem> {
        let agent = ClientCommand::recognise(program, arguments)?;
        // Any other program may have no use for a model.
        if agent.is_claude() {
            runbooks_runtime::model_of_variables(env)?;
        }
        Ok(Self { files: super::locate(program, env)?, agent })
    }
}

impl Harness for Client {
    fn name(&self) -> &str {
        self.agent.program()
    }

    fn start(&self, run: &Run, given: Given) -> Result<Box<dyn AgentProcess>, String> {
        let Given { desk, gateway, model, provisions } = given;
        let opening = runbooks_runtime::opening(run.start()).map_err(|why| why.to_string())?.text;
        let mut tools = door::listed_tools(&gateway);
        tools.push(ListedTool {
            name: RUN_COMMAND.into(),
            description: "In a step that is yours to do: has the supervisor judge a bash command, and run it outside your Sandbox with the step's rights.".into(),
            input_schema: json!({
                "type": "object",
                "properties": { "command": { "type": "string" } },
                "required": ["command"],
            }),
        });
        let ((arguments, opening), is_claude) =
            (self.agent.contained(opening), self.agent.is_claude());
        let assignment = Assignment {
            worker: Worker::Contained { program: self.files.program.clone(), arguments, is_claude },
            system: String::new(),
            task: opening,
            tools,
            skills: Default::default(),
            values: Default::default(),
        };
        // Not the run's own folder, since steps must not run what the agent has written.
        let work = tempfile::Builder::new()
            .prefix("runbooks-")
            .tempdir()
            .map_err(|why| why.to_string())?;
        let contents = Contents {
            profile: &SandboxProfile::built_in(),
            skills: &[],
            mounts: &self.files.mounts,
            work: work.path(),
            provisions: &provisions,
        };
        let behind = Behind { desk, gateway, model, assignment };
        let cell =
            Cell::start(behind, &contents, |_, failed| Finish { failed, ..Finish::default() });
        let mut cell = cell.map_err(|why| why.to_string())?;
        cell.work = Some(work);
        Ok(Box::new(cell))
    }
}
